"""Being spoken to: a mention anywhere, a direct message, and being invited to a channel."""

import re
from dataclasses import replace
from functools import partial

from bot.app.ask import Ask
from bot.slack.client import message_words
from bot.slack.client.api import Json
from bot.slack.inbound.command_text import parse_question
from bot.slack.inbound.launch import Place, launch
from bot.slack.outbound import notices, sources
from bot.slack.views import blocks, guide, rich_text
from bot.slack.workspace import Workspace
from orchestration.base import limits
from orchestration.base.errors import Refusal
from orchestration.log.events import is_direct
from orchestration.log.state import State
from orchestration.people import actions
from orchestration.sessions.session import Session
from orchestration.text.language import tr
from storage import log, schedules
from storage.tables import NoticeRow

# A direct message goes on from the one before, if that came within this time.
CONVERSATION_SECONDS = 3600
_THANKS = re.compile(r"(?i)\W*(?:ok(?:ay)?|great|thanks?(?: you)?|thx|ty|cheers|好的|谢谢|多谢|收到|:[\w+-]+:|\W){1,6}")
_COMMAND = re.compile(
    r"(?i)/?(?:approve|reject|stop|pause|resume|cancel|reopen|status|decisions|list|export|forget|digest|look-back)"
    r"(?:\s+(?:this|it|that|now|please|adr|[0-9a-f]{6,10})){0,2}[.!]?"
)
_GREETING = re.compile(r"(?i)\W*(?:hi|hello|hey|help|你好|帮助)?\W*")


def without_the_mention(workspace: Workspace, message: Json) -> tuple[str, bool]:
    """Its text, and whether it is to Homeroom."""
    text, mentions = re.subn(rf"<@{workspace.identity.user_id}(?:\|[^>]*)?>[:,，]? ?", "", message_words.own(message))
    return text.strip(), bool(mentions) or is_direct(message["channel"])


async def on_request(workspace: Workspace, message: Json, action_id: str, earlier: State | None, *, ours: bool) -> None:
    """Start a session in the message's thread. `ours` says that the thread is Homeroom's, and so is no evidence."""
    channel, ts, root = message["channel"], message["ts"], message.get("thread_ts") or message["ts"]
    text = await workspace.people.decode(limits.checked_markup("question", without_the_mention(workspace, message)[0]))
    by = await workspace.people.authorize(message["user"])
    in_a_thread = root != ts and not ours
    files = [sources.thread(channel, root, ts)] if in_a_thread else sources.attached_to(message)
    if not text and files:
        text = tr("Sum this up, and say what is still open.")
    elif len(text) < 40 and _GREETING.fullmatch(text):
        where: Json = {"channel": channel, "user": by.id, "thread": message.get("thread_ts"), "response_url": None}
        workspace.later(workspace.api.whisper(blocks.message([rich_text.block(guide.welcome())]), **where))
        return
    elif len(text) < 40 and _THANKS.fullmatch(text) and not files:
        return
    if len(text) < 40 and _COMMAND.fullmatch(text):
        raise Refusal(
            tr("It reads like a command. Use `/homeroom help` or a card's buttons, or add a question mark to ask it.")
        )
    if is_direct(channel) and root == ts and (before := await _just_before(workspace, channel)):
        if before.state.asks_the_team or before.has(action_id):  # It answers the questions that were just asked.
            await actions.steer(before, by, text, action_id, files=files)
            return
        earlier = before.state
    ask: Ask = replace(parse_question(text), files=tuple(files))
    await launch(
        workspace, ask, by, await workspace.channel(channel), action_id, follows=earlier, place=Place(root, ts)
    )


async def _just_before(workspace: Workspace, channel: str) -> Session | None:
    found = await workspace.homeroom.database.read(partial(log.last_in, channel=channel, seconds=CONVERSATION_SECONDS))
    return await workspace.homeroom.sessions.get(found) if found else None


async def on_joined(workspace: Workspace, channel: str) -> None:
    notice = NoticeRow(id=f"welcome:{channel}", kind="welcome", to=channel)
    await workspace.homeroom.database.write(partial(schedules.claim, notice=notice), urgent=True)
    workspace.later(notices.try_to_welcome(workspace))
