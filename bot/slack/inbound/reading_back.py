"""Reading back: a whole session under Details or as a file, and a channel's decisions."""

import asyncio
import re
from functools import partial

from bot.narration import exports, owning
from bot.narration.markdown import bullets
from bot.slack.client.api import Json, SlackError
from bot.slack.outbound import files
from bot.slack.views import blocks, details
from bot.slack.workspace import Workspace
from orchestration.base.errors import Refusal
from orchestration.reports import decision_log
from orchestration.sessions.session import Session
from orchestration.text.language import tr
from storage import decisions, threads

MOST_DECISIONS = 10
_STATUS_FLAG = re.compile(r"(?i)[-–—]+status[ =]+(current|superseded|reopened)")


async def open_details(workspace: Workspace, session: Session, trigger_id: str) -> None:
    link = workspace.access.shared_link(session.id) if workspace.access.public_url else None
    view = await asyncio.to_thread(details.modal, await _exported(workspace, session, "md"), link, session.id)
    await workspace.api.call("views.open", trigger_id=trigger_id, view=view)


async def export(workspace: Workspace, session: Session, file_format: str, action_id: str, where: Json) -> None:
    """Into the session's thread. `where` is how to reach the person who asked."""
    if not workspace.identity.has("files:write"):
        raise Refusal(tr("Exporting needs the scope files:write. `homeroom export {id}` works without.", id=session.id))

    record = await _exported(workspace, session, file_format) if file_format == "adr" else None  # It may be refused.

    async def upload() -> None:
        thread = await workspace.homeroom.database.read(partial(threads.get, session_id=session.id))
        root = await workspace.root_of(thread)
        data, name = (
            (record or await _exported(workspace, session, "md")).encode(),
            f"{'decision' if record else 'homeroom'}-{session.id}.md",
        )
        try:
            await files.upload(workspace, session.id, f"export.{action_id}", thread.channel, root, name, data)
            told = tr("{name} is in the session's thread.", name=name)
        except SlackError as error:
            told = tr("Slack did not take the file ({why}). Please try again.", why=error)
        await workspace.api.whisper(blocks.notice(told), thread=None, **where)

    workspace.later(upload())


async def decisions_in(workspace: Workspace, channel: str, text: str) -> str:
    flag = _STATUS_FLAG.search(text)
    words, status = decision_log.words_in(_STATUS_FLAG.sub("", text)), flag[1].lower() if flag else None
    database, wanted = workspace.homeroom.database, decisions.Filter(words, status, [channel])
    found = await database.read(partial(decisions.search, wanted=wanted, limit=MOST_DECISIONS))
    if not found:
        searched = tr("No decision here holds those words. `/homeroom recall TEXT` searches by meaning.")
        return searched if text else tr("No verdict has been approved in this channel yet.")
    lines = [decision_line(workspace, entry) for entry in found]
    if older := await database.read(partial(decisions.count, wanted=wanted)) - len(found):
        lines.append(tr("and {n} more. Add words to search them.", n=older))
    return bullets(tr("Decisions in this channel"), lines)


def decision_line(workspace: Workspace, entry: decisions.Entry) -> str:
    link = entry.card and workspace.identity.link(entry.row.channel or "", entry.card, entry.thread)
    return f"{owning.entry(decision_log.listed(entry, None), link)} `{entry.row.id}`"


async def _exported(workspace: Workspace, session: Session, file_format: str) -> str:
    usage = await workspace.homeroom.ledger.usage(session.id)
    return await exports.exported(workspace.homeroom.database, session, usage, file_format, None)
