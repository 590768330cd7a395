"""Format 2: a stored classroom has only its own mode's keys. The others never had an effect, and are now refused."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"

# The modes that had each key at format 2.
_CLASSROOM_KEYS = {
    **dict.fromkeys(("outcome", "order", "summarize_every"), ("debate", "auto")),
    **dict.fromkeys(("read_back", "min_confidence"), ("coordinator",)),
    "max_rounds": ("debate", "auto", "review", "coordinator"),
    "stop_early": ("debate", "auto", "review"),
    "parallel": ("pipeline", "coordinator", "review"),
}
_AGENT_KEYS = {
    **dict.fromkeys(("can_speak", "can_interrupt", "max_consecutive", "subscribe"), ("debate",)),
    **dict.fromkeys(("after", "approval"), ("pipeline",)),
    "output": ("pipeline", "review"),
    "skills": ("coordinator",),
}


def upgrade() -> None:
    classrooms, connection = sa.table("classrooms", sa.column("name"), sa.column("definition", sa.JSON)), op.get_bind()
    for name, definition in connection.execute(sa.select(classrooms)).all():
        mode = definition.get("mode", "debate")
        agents = [_own(agent, _AGENT_KEYS, mode) for agent in definition.get("agents", [])]
        kept = _own(definition, _CLASSROOM_KEYS, mode) | {"agents": agents}
        connection.execute(classrooms.update().where(classrooms.c.name == name).values(definition=kept))


def _own(given: dict[str, Any], modes_of: dict[str, Any], mode: str) -> dict[str, Any]:
    return {key: value for key, value in given.items() if mode in modes_of.get(key, [mode])}
