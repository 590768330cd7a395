"""A session as a file, in each format."""

import asyncio
from functools import partial
from typing import Literal

from bot.narration.decision_record import decision_record
from bot.narration.document import document
from orchestration.log.verdict import Usage
from orchestration.reports import decision_log, report
from orchestration.sessions.session import Session
from storage import decisions
from storage.database import Database

Format = Literal["md", "json", "adr"]


async def exported(database: Database, session: Session, usage: Usage, file_format: str, public_url: str | None) -> str:
    if file_format == "adr":
        entry = await database.read(partial(decisions.get, session_id=session.id))
        return decision_record(session.state, entry and decision_log.listed(entry, public_url))
    if file_format == "json":
        return report.export(session.state, usage, session.events).model_dump_json(indent=2) + "\n"
    return await asyncio.to_thread(document, list(session.events), usage)


def file_name(session_id: str, file_format: str) -> str:
    return f"decision-{session_id}.md" if file_format == "adr" else f"{session_id}.{file_format}"
