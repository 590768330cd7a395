"""Classrooms as YAML, in the config file's own shape."""

import io
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field
from ruamel.yaml import YAML

from bot import own_classrooms
from bot.config_file import ConfigFile
from bot.own_classrooms import Editor
from bot.web.desk import OPERATOR, Desk
from orchestration.classrooms import Classroom
from orchestration.definitions import Definition
from storage.database import Transaction

EDITOR = Editor(OPERATOR.id, admin=True, operator=True)


class _Imported(Definition):
    # Allowed, since a whole file is often pasted, but only the config file sets it.
    default_classroom: str | None = None
    classrooms: Annotated[dict[str, Classroom], Field(min_length=1)]


def definition_of(classroom: Classroom) -> dict[str, Any]:
    return classroom.model_dump(mode="json", exclude_defaults=True)


def as_yaml(name: str, classroom: Classroom) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.dump({"classrooms": {name: definition_of(classroom)}}, text)
    return text.getvalue()


async def import_yaml(desk: Desk, text: str, *, replace: bool) -> list[str]:
    """All of them or none. With `replace`, a stored classroom of the same name gives way."""
    config = desk.homeroom.config
    imported = ConfigFile(Path("The YAML"), text.encode(errors="replace")).validate(_Imported).classrooms

    def save(transaction: Transaction, name: str, above: tuple[str, ...]) -> None:
        for agent in imported[name].agents:  # Those that it contains must be there first.
            if (inner := agent.classroom) in waiting and inner not in (*above, name):
                save(transaction, inner, (*above, name))
        row = own_classrooms.stored_row(transaction, config, name) if replace else None
        own_classrooms.save(transaction, config, EDITOR, name, definition_of(imported[name]), row.version if row else 0)
        waiting.remove(name)

    def save_all(transaction: Transaction) -> None:
        waiting[:] = imported
        while waiting:
            save(transaction, waiting[0], ())

    waiting: list[str] = []
    await desk.homeroom.database.write(save_all, urgent=True)
    return list(imported)


async def version_of(desk: Desk, name: str) -> int:
    """0 for a classroom that is not stored in the database."""
    row = await desk.homeroom.database.read(partial(own_classrooms.stored_row, config=desk.homeroom.config, name=name))
    return row.version if row else 0
