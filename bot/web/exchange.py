"""Classrooms as YAML, in the config file's own shape, and the downloads that pages and API share."""

import io
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import Response
from pydantic import Field
from ruamel.yaml import YAML

from bot import own_classrooms
from bot.config_file import ConfigFile
from bot.narration.document import document
from bot.own_classrooms import Editor
from bot.web.desk import OPERATOR, Desk
from orchestration import report
from orchestration.classrooms import Classroom
from orchestration.definitions import Definition
from orchestration.sessions import Session
from storage.database import Transaction
from storage.tables import FileRow

EDITOR = Editor(OPERATOR.id, admin=True, operator=True)
# Anything else, SVG included, could run in the page that opened it.
PICTURES = {".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg"}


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


async def exported(desk: Desk, session: Session, file_format: Literal["md", "json"]) -> Response:
    usage = await desk.homeroom.ledger.usage(session.id)
    if file_format == "md":
        return download(document(session.events, usage), f"{session.id}.md", "text/markdown")
    whole = report.export(session.state, usage, session.events)
    return download(whole.model_dump_json(indent=2), f"{session.id}.json", "application/json")


def made_file(row: FileRow) -> Response:
    return download(row.data, row.name, PICTURES.get(Path(row.name).suffix.lower(), "application/octet-stream"))


def download(content: str | bytes, name: str, media_type: str) -> Response:
    return Response(
        content, media_type=media_type, headers={"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}"}
    )
