"""What people write: which session it is for, and whether it steers that one, follows it up or starts another."""

import logging
import time
from functools import partial

from bot.slack.client.api import Json, Refused
from bot.slack.inbound import asides, changes, mentions
from bot.slack.outbound import sources
from bot.slack.views import blocks
from bot.slack.workspace import Workspace
from orchestration.base import limits
from orchestration.base.errors import NotFound, Refusal
from orchestration.log import events, team
from orchestration.log.fold import replay
from orchestration.log.state import State
from orchestration.models.errors import ProviderError
from orchestration.people import actions
from orchestration.people.forgetting import revise_reply
from orchestration.sessions.session import Session
from orchestration.text import words
from orchestration.text.language import language_in, spoken, tr
from storage import threads
from storage.tables import ThreadRow

logger = logging.getLogger(__name__)
MOST_EARLY_CHANGES = 200
_CHANGED_MESSAGE = {"message_changed": "message", "message_deleted": "previous_message"}
_FROM_PEOPLE = (None, "file_share", "thread_broadcast")


async def on_message(workspace: Workspace, event: Json) -> None:
    subtype, channel = event.get("subtype"), event["channel"]
    if subtype in ("channel_join", "group_join") and event.get("user") == workspace.identity.user_id:
        await mentions.on_joined(workspace, channel)
        return
    if event.get("bot_id"):
        await workspace.outbox.saw_own_post(event)
        return
    if is_a_change := subtype in _CHANGED_MESSAGE:
        await changes.on_message_changed(workspace, event)
    message = (event.get(_CHANGED_MESSAGE[event["subtype"]], {}) if is_a_change else event) | {"channel": channel}
    if not _is_from_a_person(message):
        return
    spoken.set(language_in(mentions.without_the_mention(workspace, message)[0][:500]))
    try:
        if is_a_change:
            await _on_change(workspace, event, message)
        elif await _take(workspace, message) and (change := workspace.early_changes.pop(event["ts"], None)):
            await on_message(workspace, change)
    except (Refusal, ProviderError) as refusal:
        lead = tr("The agents did not get your edit.") if is_a_change else tr("The agents did not get your message.")
        where = {"channel": channel, "user": message["user"], "thread": message.get("thread_ts")}
        workspace.later(workspace.api.whisper(blocks.notice(f"{lead} {refusal}"), response_url=None, **where))


async def send_aside(workspace: Workspace, by: events.Person, session: Session, ts: str) -> None:
    """Undo the guess that a reply was not for the agents."""
    channel = session.state.start.channel or ""
    async for message in workspace.api.messages(channel, thread=ts):
        if message["ts"] == ts and message.get("user") == by.id:
            await _steer(workspace, session, message | {"channel": channel})
            return
    raise Refusal(tr("That reply is no longer there."))


async def catch_up(workspace: Workspace, session: Session) -> None:
    """Read a session's threads for replies, edits and deletions whose events never arrived."""
    # Taken before the reading, so that a reply that arrives during it does not look deleted.
    held = {event.id for event in session.events if isinstance(event.payload, events.Steered) and event.payload.message}
    thread = await workspace.homeroom.database.read(partial(threads.find, session_id=session.id))
    if not (thread and (root := await workspace.root_of(thread))):
        return
    try:
        roots = [root]
        if thread.display == "in_channel":
            ours = await workspace.homeroom.database.read(partial(threads.all_ts, owner=session.id))
            later = workspace.api.messages(thread.channel, oldest=float(root))
            roots += [message["ts"] async for message in later if message.get("reply_count") and message["ts"] in ours]
        found = [m for each in dict.fromkeys(roots) async for m in workspace.api.messages(thread.channel, thread=each)]
    except Refused as refused:
        logger.warning("Session %s: its thread cannot be read: %s", session.id, refused.code)
        if refused.code == "thread_not_found":
            await actions.abandon(session)
        return
    for deleted in held - {_reply_id(thread.channel, message["ts"]) for message in found}:
        await revise_reply(workspace.homeroom.sessions, session, deleted, "", time.time())
    replies = (each for each in found if _is_from_a_person(each) and float(each["ts"]) > float(thread.asked_in or root))
    for message in sorted(replies, key=lambda message: float(message["ts"])):
        message["channel"] = thread.channel
        try:
            if _was_ignored(workspace, session, thread, message):
                continue
            await _take(workspace, message)
            if edited := message.get("edited"):
                await _revise(workspace, session, message, float(edited["ts"]))
        except (Refusal, ProviderError) as refusal:  # Its author is not told again at every reconnect.
            logger.info("Session %s: a reply was not taken: %s", session.id, refusal)


def _is_from_a_person(message: Json) -> bool:
    is_a_person = message.get("user") not in (None, "USLACKBOT") and not message.get("bot_id")
    return is_a_person and message.get("subtype") in _FROM_PEOPLE


def _reply_id(channel: str, ts: str) -> str:
    return f"reply:{channel}:{ts}"


async def _in_its_thread(workspace: Workspace, message: Json) -> threads.Found:
    channel, root = message["channel"], message.get("thread_ts")
    if root in (None, message["ts"]):
        return threads.Found()
    owner = await workspace.outbox.session_of(channel, message["thread_ts"])
    look = partial(
        threads.sessions_in, channel=channel, root=root, owner=owner, event_id=_reply_id(channel, message["ts"])
    )
    return await workspace.homeroom.database.look_up(look)


async def _take(workspace: Workspace, message: Json) -> bool:
    """Whether it became a reply in a session."""
    text, to_homeroom = mentions.without_the_mention(workspace, message)
    found = await _in_its_thread(workspace, message)
    if found.holder or words.is_marked_aside(text) or not (to_homeroom or found.current):
        return bool(found.holder)
    thread, session = found.current, None
    if thread:
        try:
            session = await workspace.homeroom.sessions.get(thread.session_id)
        except NotFound:
            thread = None
    if thread and session and _listens(session.state, thread, message, to_homeroom):
        spoken.set(session.state.language)
        if not to_homeroom and asides.seems_for_a_colleague(
            text, [each.name for each in session.state.classroom.members]
        ):
            await asides.tell_of_the_guess(workspace, session.id, message)
            return False
        await _steer(workspace, session, message)
        return True
    if to_homeroom:
        action_id = _reply_id(message["channel"], message["ts"])
        await mentions.on_request(workspace, message, action_id, session.state if session else None, ours=found.is_ours)
    elif session and team.awaits_a_look_back(session.state) and message["user"] == team.looks_back(session.state):
        raise Refusal(tr("To say how it turned out, press one of the buttons above. Its form takes your note."))
    elif thread and session and not thread.root and thread.delivered_seq < session.state.seq and session.state.ended:
        # The thread still looks alive, so silence would mislead.
        raise Refusal(tr("The session had just ended. Mention me in this thread to start a follow-up."))
    return False


def _listens(state: State, thread: ThreadRow, message: Json, to_homeroom: bool) -> bool:
    """In people's own thread, what they say to each other counts only while a debate is on."""
    if state.ended or not thread.root:
        return not state.ended
    if state.is_routing:  # The asker often adds to a question at once.
        return bool(message["user"] == state.start.by.id)
    return not state.is_short_answer and (to_homeroom or not state.verdict)


def _was_ignored(workspace: Workspace, session: Session, thread: ThreadRow, message: Json) -> bool:
    """When it was written. It must not reach the agents later, just because the session now listens."""
    if (
        not thread.root
        or mentions.without_the_mention(workspace, message)[1]
        or session.has(_reply_id(thread.channel, message["ts"]))
    ):
        return False
    then = replay([event for event in session.events if event.seq == 1 or event.at <= float(message["ts"])])
    return not _listens(then, thread, message, False)


async def _steer(workspace: Workspace, session: Session, message: Json) -> None:
    text, to_homeroom = mentions.without_the_mention(workspace, message)
    said, brings = await _read(workspace, text, message)
    by, action_id = await workspace.people.authorize(message["user"]), _reply_id(message["channel"], message["ts"])
    await actions.steer(session, by, said, action_id, message["ts"], brings, to_homeroom=to_homeroom)


async def _read(workspace: Workspace, text: str, message: Json) -> tuple[str, list[events.Attachment]]:
    """A reply's words, and all that it brings."""
    said = await workspace.people.decode(limits.checked_markup("reply", text))
    attached = sources.attached_to(message)
    names = ", ".join(file.name for file in attached)
    return tr("{said}\n(Attached: {names})", said=said, names=names).strip() if names else said, [
        *attached,
        *sources.linked_in(workspace, said),
    ]


async def _on_change(workspace: Workspace, event: Json, message: Json) -> None:
    found = await _in_its_thread(workspace, message)
    if not found.holder:
        if found.current:
            _keep_for_later(workspace.early_changes, message["ts"], event)
        return
    session = await workspace.homeroom.sessions.get(found.holder)
    if event["subtype"] == "message_deleted":
        reply_id = _reply_id(message["channel"], message["ts"])
        await revise_reply(workspace.homeroom.sessions, session, reply_id, "", float(event["ts"]))
    else:
        await _revise(workspace, session, message, float(event["ts"]))


def _keep_for_later(kept: dict[str, Json], ts: str, event: Json) -> None:
    kept[ts] = max(kept.get(ts, event), event, key=lambda change: float(change["ts"]))
    if len(kept) > MOST_EARLY_CHANGES:
        del kept[next(iter(kept))]


async def _revise(workspace: Workspace, session: Session, message: Json, edited_at: float) -> None:
    """An edit is never a new reply. One that starts it with // erases it."""
    reply_id = _reply_id(message["channel"], message["ts"])
    if session.has(reply_id):
        text, _ = mentions.without_the_mention(workspace, message)
        said, brings = ("", []) if words.is_marked_aside(text) else await _read(workspace, text, message)
        await revise_reply(workspace.homeroom.sessions, session, reply_id, said, edited_at, brings)
