"""Edits and deletions of the files, threads and messages that sessions have read, and of sessions' cards."""

from contextlib import suppress
from functools import partial

from bot.slack.client.api import Json
from bot.slack.outbound import conversations, sources
from bot.slack.views import card
from bot.slack.workspace import Workspace
from orchestration.base.errors import NotFound
from orchestration.people import actions, forgetting
from storage import files, threads


async def on_file_deleted(workspace: Workspace, slack_id: str) -> None:
    await forgetting.delete_file(workspace.homeroom.database, workspace.homeroom.sessions, sources.file_key(slack_id))


async def on_message_changed(workspace: Workspace, event: Json) -> None:
    homeroom, channel = workspace.homeroom, event["channel"]
    message = event.get("message") or event.get("previous_message") or {}
    is_gone = event["subtype"] == "message_deleted" or message.get("subtype") == "tombstone"
    if "ts" not in message or (message.get("user") == workspace.identity.user_id and not is_gone):
        return
    if is_gone:
        await _stop_what_lives_under(workspace, channel, message["ts"])
    # A deleted file leaves a tombstone in its message, and so does a deleted message that has replies.
    for file in message.get("files") or []:
        if file.get("mode") == "tombstone":
            await on_file_deleted(workspace, file["id"])
    ts = message["ts"]
    read_in = [
        sources.Messages("thread", channel, message.get("thread_ts") or ts),
        sources.Messages("message", channel, ts),
    ]
    read_in += [sources.Messages("inside", channel, ts)] * is_gone
    for file_id, _ in await homeroom.database.read(partial(files.watched_as, names=[s.watched_as for s in read_in])):
        text = "" if is_gone else await conversations.text_of(workspace, message)
        await forgetting.revise_message(homeroom.database, homeroom.sessions, file_id, ts, text, float(event["ts"]))


async def _stop_what_lives_under(workspace: Workspace, channel: str, ts: str) -> None:
    find = partial(threads.living_under, channel=channel, ts=ts, card_key=card.KEY)
    for session_id in await workspace.homeroom.database.read(find):
        with suppress(NotFound):
            await actions.abandon(await workspace.homeroom.sessions.get(session_id))
