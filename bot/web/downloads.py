"""The downloads that pages and the API share."""

from pathlib import Path
from urllib.parse import quote

from fastapi import Response

from bot.narration import exports
from bot.web.operator import Operator
from orchestration.sessions.session import Session
from storage.tables import FileRow

# Anything else, SVG included, could run in the page that opened it.
PICTURES = {".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg"}


async def exported(operator: Operator, session: Session, file_format: exports.Format) -> Response:
    homeroom = operator.homeroom
    usage, public_url = await homeroom.ledger.usage(session.id), homeroom.settings.public_url
    text = await exports.exported(homeroom.database, session, usage, file_format, public_url)
    media_type = "application/json" if file_format == "json" else "text/markdown"
    return download(text, exports.file_name(session.id, file_format), media_type)


def made_file(row: FileRow) -> Response:
    return download(row.data, row.name, PICTURES.get(Path(row.name).suffix.lower(), "application/octet-stream"))


def download(content: str | bytes, name: str, media_type: str) -> Response:
    return Response(
        content, media_type=media_type, headers={"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}"}
    )
