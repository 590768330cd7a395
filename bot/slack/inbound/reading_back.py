"""Details, which shows a whole session to one person, and exporting it as a file."""

import asyncio
from functools import partial

from bot.narration.document import document
from bot.slack.client.api import Json, SlackError
from bot.slack.outbound import files
from bot.slack.views import blocks, card, details
from bot.slack.workspace import Workspace
from orchestration.base.errors import Refusal
from orchestration.sessions.session import Session
from orchestration.text.language import tr
from storage import threads


async def open_details(workspace: Workspace, session: Session, trigger_id: str) -> None:
    link = workspace.access.shared_link(session.id) if workspace.access.public_url else None
    view = await asyncio.to_thread(details.modal, await _as_markdown(workspace, session), link, session.id)
    await workspace.api.call("views.open", trigger_id=trigger_id, view=view)


async def export(workspace: Workspace, session: Session, action_id: str, where: Json) -> None:
    """Into the session's thread. `where` is how to reach the person who asked."""
    if not workspace.identity.has("files:write"):
        raise Refusal(tr("Exporting needs the scope files:write. `homeroom export {id}` works without.", id=session.id))

    async def upload() -> None:
        thread = await workspace.homeroom.database.read(partial(threads.get, session_id=session.id))
        root = thread.root or await workspace.outbox.ts_of(session.id, card.KEY)
        data, name = (await _as_markdown(workspace, session)).encode(), f"homeroom-{session.id}.md"
        try:
            await files.upload(workspace, session.id, f"export.{action_id}", thread.channel, root, name, data)
            told = tr("{name} is in the session's thread.", name=name)
        except SlackError as error:
            told = tr("Slack did not take the file ({why}). Please try again.", why=error)
        await workspace.api.whisper(blocks.notice(told), thread=None, **where)

    workspace.later(upload())


async def _as_markdown(workspace: Workspace, session: Session) -> str:
    return await asyncio.to_thread(document, list(session.events), await workspace.homeroom.ledger.usage(session.id))
