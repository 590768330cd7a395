"""The downloads that pages and the API share."""

from pathlib import Path
from typing import Literal
from urllib.parse import quote

from fastapi import Response

from bot.narration.document import document
from bot.web.operator import Operator
from orchestration.reports import report
from orchestration.sessions.session import Session
from storage.tables import FileRow

# Anything else, SVG included, could run in the page that opened it.
PICTURES = {".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg"}


async def exported(operator: Operator, session: Session, file_format: Literal["md", "json"]) -> Response:
    usage = await operator.homeroom.ledger.usage(session.id)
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
