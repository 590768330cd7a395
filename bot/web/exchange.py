"""Classrooms as YAML, in the config file's own shape."""

import asyncio
import io
from functools import partial
from pathlib import Path
from typing import Annotated

from pydantic import Field
from ruamel.yaml import YAML

from bot.app import own_classrooms
from bot.app.config_file import ConfigFile
from bot.app.own_classrooms import Editor
from bot.web.operator import OPERATOR, Operator
from orchestration.base.definitions import Definition
from orchestration.classrooms.classroom import Classroom
from orchestration.modes.registry import Defined, as_written
from storage.database import Transaction
from storage.tables import ClassroomRow

EDITOR = Editor(OPERATOR.id, OPERATOR.name, admin=True, operator=True)


class _Imported(Definition):
    # Allowed, since a whole file is often pasted, but only the config file sets it.
    default_classroom: str | None = None
    classrooms: Annotated[dict[str, Defined], Field(min_length=1)]


def as_yaml(name: str, classroom: Classroom) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.dump({"classrooms": {name: as_written(classroom)}}, text)
    return text.getvalue()


def _read(text: str) -> dict[str, Classroom]:
    return ConfigFile(Path("The YAML"), text.encode(errors="replace")).validate(_Imported).classrooms


async def import_yaml(operator: Operator, text: str, *, replace: bool) -> list[str]:
    """All of them or none. With `replace`, a stored classroom of the same name gives way."""
    config = operator.homeroom.config
    imported = await asyncio.to_thread(_read, text)

    def save(transaction: Transaction, name: str, above: tuple[str, ...]) -> None:
        for agent in imported[name].agents:  # Those that it contains must be there first.
            if agent.classroom in waiting and agent.classroom not in (*above, name):
                save(transaction, agent.classroom, (*above, name))
        row = own_classrooms.stored_row(transaction, config, name) if replace else None
        own_classrooms.save(transaction, config, EDITOR, name, as_written(imported[name]), row.version if row else 0)
        waiting.remove(name)

    def save_all(transaction: Transaction) -> None:
        waiting[:] = imported
        while waiting:
            save(transaction, waiting[0], ())

    waiting: list[str] = []
    await operator.homeroom.database.write(save_all, urgent=True)
    return list(imported)


async def find(operator: Operator, name: str) -> ClassroomRow:
    return await operator.homeroom.database.read(
        partial(own_classrooms.find, config=operator.homeroom.config, typed=name)
    )
