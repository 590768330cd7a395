"""What people write in a session's thread: steering, asides and follow-ups."""

import logging
import re
from functools import partial

from bot.slack import blocks, card
from bot.slack.api import Json, Refused
from bot.slack.command_text import parse_question
from bot.slack.launch import launch
from bot.slack.workspace import Workspace
from orchestration import actions
from orchestration.errors import Refusal
from orchestration.sessions import Session
from orchestration.text import words
from storage import threads

logger = logging.getLogger(__name__)

_FROM_PEOPLE = (None, "file_share", "thread_broadcast")
_PERSON = r"<(?:@|!subteam\^)\w+(?:\|[^>]*)?>"
_GREETING = r"(?:hey|hi|hello|cc|fyi|thanks|thx|你好|请问)"
_ABOUT = r"(?:to|by|with|from|for|of|on|at|is|be|and|or|than|about|ask|给|是|和|由)"
_OPENS_WITH_COLLEAGUE = re.compile(rf"\A\W*?(?:{_GREETING}\W*?)?{_PERSON}", re.IGNORECASE)
# "What do you think @bo?" is to Bo, and "Can it be run by @bo?" is only about Bo.
_ENDS_WITH_COLLEAGUE = re.compile(rf"((?<![A-Za-z]){_ABOUT}\s*)?(?:{_PERSON}\s*)+[?？]?\s*\Z", re.IGNORECASE)


async def on_message(workspace: Workspace, event: Json) -> None:
    if event.get("bot_id"):
        await workspace.outbox.saw_own_post(event)
    elif _is_reply(event):
        find = partial(threads.session_of_message, channel=event["channel"], ts=event["thread_ts"])
        if session_id := await workspace.homeroom.database.read(find):
            try:
                await _take(workspace, await workspace.homeroom.sessions.get(session_id), event)
            except Refusal as refusal:
                told = blocks.notice(f"The agents did not get your reply. {refusal}")
                where = {"channel": event["channel"], "user": event["user"], "thread": event["thread_ts"]}
                workspace.later(workspace.api.whisper(told, response_url=None, **where))


async def catch_up(workspace: Workspace, session: Session) -> None:
    """Read a session's threads for replies whose events never arrived."""
    thread = await workspace.homeroom.database.read(partial(threads.get, session_id=session.id))
    if not (card_ts := await workspace.outbox.ts_of(session.id, card.KEY)):
        return
    try:
        roots = [card_ts]
        if thread.display == "in_channel":
            ours = await workspace.homeroom.database.read(partial(threads.all_ts, session_id=session.id))
            later = workspace.api.messages(thread.channel, oldest=float(card_ts))
            roots += [message["ts"] async for message in later if message.get("reply_count") and message["ts"] in ours]
        found = [m for root in dict.fromkeys(roots) async for m in workspace.api.messages(thread.channel, thread=root)]
    except Refused as refused:
        logger.warning("Session %s: its thread cannot be read: %s", session.id, refused.code)
        return
    for message in sorted(found, key=lambda message: float(message["ts"])):
        if not message.get("bot_id") and _is_reply(message):
            try:
                await _take(workspace, session, message | {"channel": thread.channel})
            except Refusal as refusal:  # Its author is not told again at every reconnect.
                logger.info("Session %s: a reply was not taken: %s", session.id, refusal)


def _is_reply(event: Json) -> bool:
    in_thread = event.get("thread_ts") not in (None, event.get("ts"))
    return in_thread and event.get("subtype") in _FROM_PEOPLE and event.get("user") not in (None, "USLACKBOT")


def is_aside(text: str, to_bot: bool, members: list[str]) -> bool:
    if text.lstrip().startswith(("//", "／／")):
        return True
    ending = _ENDS_WITH_COLLEAGUE.search(text)
    to_colleague = _OPENS_WITH_COLLEAGUE.match(text) or (ending and not ending[1])
    # Here an agent counts as named only as it is spelt, so "@bo, page the operator" stays among people.
    said = re.sub(_PERSON, " ", text)
    named = any(name in said or f"@{name}".lower() in said.lower() for name in words.names_in(said, members))
    return bool(to_colleague) and not (to_bot or named)


async def _take(workspace: Workspace, session: Session, event: Json) -> None:
    action_id, state = f"reply:{event['channel']}:{event['ts']}", session.state
    text, mentions = re.subn(rf"<@{workspace.identity.user_id}(?:\|[^>]*)?>[:,，]?", "", event.get("text") or "")
    if session.has(action_id) or is_aside(text, bool(mentions), [member.name for member in state.classroom.members]):
        return
    if state.ended and not mentions:
        thread = await workspace.homeroom.database.read(partial(threads.get, session_id=session.id))
        if thread.delivered_seq < state.seq:  # The thread still looks alive, so silence would mislead.
            raise Refusal("The session had just ended. Mention me in this thread to start a follow-up.")
        return
    by = await workspace.people.authorize(event["user"])
    text = (await workspace.people.decode(text)).strip()
    if state.ended:
        await launch(workspace, parse_question(text), by, event["channel"], action_id, follows=state)
        return
    if event.get("files"):
        if not text:
            raise Refusal("Homeroom does not read files. Paste the part that matters as text.")
        text += "\n(This reply came with a file that the panel cannot see.)"
    await actions.steer(session, by, text, action_id, event["ts"])
