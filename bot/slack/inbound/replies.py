"""What people write in a session's thread: steering, asides, follow-ups, edits and deletions."""

import logging
import re
import time
from dataclasses import replace
from functools import partial

from bot.slack.client import message_words
from bot.slack.client.api import Json, Refused
from bot.slack.inbound import changes
from bot.slack.inbound.command_text import parse_question
from bot.slack.inbound.launch import launch
from bot.slack.outbound import sources
from bot.slack.views import blocks, card
from bot.slack.workspace import Workspace
from orchestration.base.errors import Refusal
from orchestration.log import events
from orchestration.models.errors import ProviderError
from orchestration.people import actions
from orchestration.people.forgetting import revise_reply
from orchestration.sessions.session import Session
from orchestration.text import words
from storage import threads

logger = logging.getLogger(__name__)

MOST_EARLY_CHANGES = 200

_CHANGED_MESSAGE = {"message_changed": "message", "message_deleted": "previous_message"}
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
        return
    subtype, channel = event.get("subtype"), event["channel"]
    reply = event.get(_CHANGED_MESSAGE[subtype], {}) if subtype in _CHANGED_MESSAGE else event
    if subtype in _CHANGED_MESSAGE:
        await changes.on_message_changed(workspace, event)
    if not _is_reply(reply):
        return
    if not (session_id := await workspace.outbox.session_of(channel, reply["thread_ts"])):
        return
    try:
        session = await workspace.homeroom.sessions.get(session_id)
        if subtype in _CHANGED_MESSAGE and not session.has(_reply_id(channel, reply["ts"])):
            _keep_for_later(workspace.early_changes, reply["ts"], event)
        elif subtype == "message_deleted":
            await revise_reply(
                workspace.homeroom.sessions, session, _reply_id(channel, reply["ts"]), "", float(event["ts"])
            )
        elif subtype == "message_changed":
            await _revise(workspace, session, reply | {"channel": channel}, float(event["ts"]))
        else:
            await _take(workspace, session, event)
            if change := workspace.early_changes.pop(event["ts"], None):
                await on_message(workspace, change)
    except (Refusal, ProviderError) as refusal:
        told = blocks.notice(f"The agents did not get your {'reply' if reply is event else 'edit'}. {refusal}")
        where = {"channel": channel, "user": reply["user"], "thread": reply["thread_ts"]}
        workspace.later(workspace.api.whisper(told, response_url=None, **where))


def _keep_for_later(changes: dict[str, Json], ts: str, event: Json) -> None:
    changes[ts] = max(changes.get(ts, event), event, key=lambda change: float(change["ts"]))
    if len(changes) > MOST_EARLY_CHANGES:
        del changes[next(iter(changes))]


async def catch_up(workspace: Workspace, session: Session) -> None:
    """Read a session's threads for replies, edits and deletions whose events never arrived."""
    # Taken before the reading, so that a reply that arrives during it does not look deleted.
    held = {event.id for event in session.events if isinstance(event.payload, events.Steered) and event.payload.message}
    if not (card_ts := await workspace.outbox.ts_of(session.id, card.KEY)):
        return
    thread = await workspace.homeroom.database.read(partial(threads.get, session_id=session.id))
    try:
        roots = [card_ts]
        if thread.display == "in_channel":
            ours = await workspace.homeroom.database.read(partial(threads.all_ts, owner=session.id))
            later = workspace.api.messages(thread.channel, oldest=float(card_ts))
            roots += [message["ts"] async for message in later if message.get("reply_count") and message["ts"] in ours]
        found = [m for root in dict.fromkeys(roots) async for m in workspace.api.messages(thread.channel, thread=root)]
    except Refused as refused:
        logger.warning("Session %s: its thread cannot be read: %s", session.id, refused.code)
        return
    for deleted in held - {_reply_id(thread.channel, message["ts"]) for message in found}:
        await revise_reply(workspace.homeroom.sessions, session, deleted, "", time.time())
    for message in sorted(filter(_is_reply, found), key=lambda message: float(message["ts"])):
        message["channel"] = thread.channel
        try:
            await _take(workspace, session, message)
            if edited := message.get("edited"):
                await _revise(workspace, session, message, float(edited["ts"]))
        except (Refusal, ProviderError) as refusal:  # Its author is not told again at every reconnect.
            logger.info("Session %s: a reply was not taken: %s", session.id, refusal)


def _is_reply(event: Json) -> bool:
    in_thread = event.get("thread_ts") not in (None, event.get("ts")) and not event.get("bot_id")
    return in_thread and event.get("subtype") in _FROM_PEOPLE and event.get("user") not in (None, "USLACKBOT")


def _reply_id(channel: str, ts: str) -> str:
    return f"reply:{channel}:{ts}"


def is_aside(text: str, to_bot: bool, members: list[str]) -> bool:
    if words.is_marked_aside(text):
        return True
    ending = _ENDS_WITH_COLLEAGUE.search(text)
    to_colleague = _OPENS_WITH_COLLEAGUE.match(text) or (ending and not ending[1])
    # Here an agent counts as named only as it is spelt, so "@bo, page the operator" stays among people.
    said = re.sub(_PERSON, " ", text)
    named = any(name in said or f"@{name}".lower() in said.lower() for name in words.names_in(said, members))
    return bool(to_colleague) and not (to_bot or named)


def _for_agents(workspace: Workspace, session: Session, message: Json) -> tuple[str | None, bool]:
    """Its text without mentions of the bot, or None for an aside; and whether it had such a mention."""
    text, mentions = re.subn(rf"<@{workspace.identity.user_id}(?:\|[^>]*)?>[:,，]?", "", message_words.own(message))
    aside = is_aside(text, bool(mentions), [member.name for member in session.state.classroom.members])
    return None if aside else text, bool(mentions)


async def _revise(workspace: Workspace, session: Session, message: Json, edited_at: float) -> None:
    """An edit is never a new reply. One that turns a reply into an aside erases it."""
    reply_id = _reply_id(message["channel"], message["ts"])
    if session.has(reply_id):
        text, _ = _for_agents(workspace, session, message)
        said, brings = ("", []) if text is None else await _read(workspace, text, message)
        await revise_reply(workspace.homeroom.sessions, session, reply_id, said, edited_at, brings)


async def _read(workspace: Workspace, text: str, message: Json) -> tuple[str, list[events.Attachment]]:
    """A reply's words, and all that it brings."""
    attached, said = sources.attached_to(message), await workspace.people.decode(text)
    names = ", ".join(file.name for file in attached)
    return f"{said}\n(Attached: {names})".strip() if names else said, [*attached, *sources.linked_in(workspace, said)]


async def _take(workspace: Workspace, session: Session, event: Json) -> None:
    action_id, state = _reply_id(event["channel"], event["ts"]), session.state
    text, mentions = _for_agents(workspace, session, event)
    if session.has(action_id) or text is None:
        return
    if state.ended and not mentions:
        thread = await workspace.homeroom.database.read(partial(threads.get, session_id=session.id))
        if thread.delivered_seq < state.seq:  # The thread still looks alive, so silence would mislead.
            raise Refusal("The session had just ended. Mention me in this thread to start a follow-up.")
        return
    by = await workspace.people.authorize(event["user"])
    if state.ended:
        ask = replace(parse_question(await workspace.people.decode(text)), files=tuple(sources.attached_to(event)))
        await launch(workspace, ask, by, await workspace.channel(event["channel"]), action_id, follows=state)
    else:
        said, brings = await _read(workspace, text, event)
        await actions.steer(session, by, said, action_id, event["ts"], brings)
