"""Posting each message exactly once, at a pace that Slack accepts."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from bot.slack.client.api import Identity, Json, OutcomeUnknown, RateLimited, Refused, SlackApi, SlackError
from bot.slack.client.pacing import Lane
from bot.slack.client.timing import Timing
from storage import threads
from storage.database import Database, Transaction

logger = logging.getLogger(__name__)

METADATA_TYPE = "homeroom_message"
# Our clock and Slack's may differ by this much when we look for a post by its time.
CLOCK_SKEW_SECONDS = 600
# An unfurl would fetch whatever address a model wrote.
_INERT = {"mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
_BAD_CONTENT = {"invalid_blocks", "invalid_blocks_format", "msg_too_long", "msg_blocks_too_long"}


class Outbox:
    def __init__(
        self,
        api: SlackApi,
        identity: Identity,
        database: Database,
        timing: Timing,
        posts_per_second: float,
    ) -> None:
        self._api = api
        self._identity = identity
        self._database = database
        self._timing = timing
        self._interval = 1 / posts_per_second
        self._lanes: dict[str, Lane] = {}
        self._edits = Lane(database, "edits", timing.edit, timing.stall)
        # Given when a post was sent, and a way to ask whether its event has reached any process.
        self.on_posted: Callable[[float, Callable[[], Awaitable[bool]]], None] = lambda *_: None

    async def ts_of(self, owner: str, key: str) -> str | None:
        row = await self._database.look_up(partial(threads.message, owner=owner, key=key))
        return row.ts if row else None

    async def session_of(self, channel: str, ts: str) -> str | None:
        """Whose message that is. A reply to a post can reach us before Slack's word that the post arrived, or without.

        Raises SlackError or TimeoutError if it cannot be told, so that the reply is delivered again.
        """
        around = (float(ts) - CLOCK_SKEW_SECONDS, float(ts) + CLOCK_SKEW_SECONDS)

        look_up = partial(threads.session_of_message, channel=channel, ts=ts)

        def look(transaction: Transaction) -> tuple[str | None, bool]:
            found = look_up(transaction)
            return found, not found and threads.any_unconfirmed(transaction, channel, *around)

        found, in_doubt = await self._database.look_up(look)
        if not in_doubt:
            return found
        with suppress(Refused):
            async with asyncio.timeout(self._timing.lookup):
                thread = await self._api.call(
                    "conversations.replies", channel=channel, ts=ts, limit=1, include_all_metadata="true"
                )
            for message in thread["messages"][:1]:
                await self.saw_own_post(message | {"channel": channel})
        return await self._database.look_up(look_up)

    async def post(self, owner: str, key: str, channel: str, thread: str | None, message: Json) -> str:
        """Returns the message's `ts`. After OutcomeUnknown or a crash, call it again: it looks before it posts."""
        look_up = partial(threads.message, owner=owner, key=key)
        while not ((earlier := await self._database.look_up(look_up)) and earlier.ts):
            tried_at = earlier.attempted_at if earlier else None
            ts = None if tried_at is None else await self._look_for(owner, key, channel, thread, tried_at)
            if ts := ts or await self._send(owner, key, channel, thread, message, tried_at):
                return await self._arrived(owner, key, channel, ts, echoed=False)
        return earlier.ts

    async def tell(self, user: str, message: Json) -> None:
        """A direct message from an app that cannot read those, so that a second try could repeat it."""
        await self._api.call_patiently("chat.postMessage", channel=user, **message, **_INERT)

    async def edit(
        self, channel: str, ts: str | None, compose: Callable[[], Json], on_gone: Callable[[], object] = bool
    ) -> Json:
        """Returns what was sent. It is composed when its turn comes, so a wait makes it newer, not staler."""
        async with self._edits.queue.take(channel):
            while True:
                await self._edits.wait()
                try:
                    await self._api.call("chat.update", channel=channel, ts=ts, **(message := compose()))
                except RateLimited as limited:
                    await self._edits.back_off(limited.wait)
                except Refused as refused:  # An edit adds nothing that the thread lacks.
                    logger.warning("Slack refused an edit in %s: %s", channel, refused.code)
                    if refused.code == "message_not_found":
                        on_gone()
                    return message
                else:
                    return message

    async def saw_own_post(self, event: Json) -> None:
        """A post can land after we looked for it and posted again. Its echo is how we find the double."""
        if event.get("bot_id") == self._identity.bot_id and (named := _named_in(event)):
            owner, key = named
            await self._arrived(owner, key, event["channel"], event["ts"], echoed=True)

    async def _look_for(self, owner: str, key: str, channel: str, thread: str | None, tried_at: float) -> str | None:
        await asyncio.sleep(self._timing.settle)
        oldest = tried_at - CLOCK_SKEW_SECONDS
        async for message in self._api.messages(channel, thread=thread, oldest=oldest):
            if _named_in(message) == (owner, key):
                return str(message["ts"])
        return None

    async def _send(
        self, owner: str, key: str, channel: str, thread: str | None, message: Json, tried_at: float | None
    ) -> str | None:
        """None if someone else has tried it since `tried_at`."""
        lane = self._lanes.setdefault(
            channel, Lane(self._database, f"posts:{channel}", self._interval, self._timing.stall)
        )
        message = message | {
            "channel": channel,
            "thread_ts": thread,
            "metadata": {"event_type": METADATA_TYPE, "event_payload": {"session": owner, "key": key}},
            **_INERT,
        }

        def record(transaction: Transaction) -> None:
            nonlocal tried_at
            tried_at = threads.record_attempt(transaction, owner, key, channel, tried_at)

        async with lane.queue.take(channel):
            while True:
                await lane.wait(record)
                if tried_at is None:
                    return None
                try:
                    return await self._post_once(owner, key, message)
                except RateLimited as limited:
                    await lane.back_off(limited.wait)
                except Refused as refused:
                    if refused.code not in _BAD_CONTENT or not message["blocks"]:
                        await self._database.write(partial(threads.forget_attempt, owner=owner, key=key))
                        raise
                    logger.error("%s: Slack refused the blocks of %s, so it goes as plain text", owner, key)
                    message["blocks"] = None

    async def _post_once(self, owner: str, key: str, message: Json) -> str:
        sent_at = time.monotonic()
        posted = await self._api.call("chat.postMessage", **message)
        if "ts" not in posted:
            raise OutcomeUnknown("a reply without ts")
        self.on_posted(sent_at, partial(self._was_echoed, owner, key))
        return str(posted["ts"])

    async def _was_echoed(self, owner: str, key: str) -> bool:
        row = await self._database.look_up(partial(threads.message, owner=owner, key=key))
        return row is None or row.echoed

    async def _arrived(self, owner: str, key: str, channel: str, ts: str, *, echoed: bool) -> str:
        record = partial(threads.record_arrival, owner=owner, key=key, ts=ts, echoed=echoed)
        kept = await self._database.write(record, urgent=echoed)
        if kept != ts:
            try:
                await self._api.call_patiently("chat.delete", channel=channel, ts=ts)
            except SlackError as error:
                logger.warning("%s: a double of %s could not be deleted: %s", owner, key, error)
        return kept


def _named_in(message: Json) -> tuple[str, str] | None:
    metadata = message.get("metadata") or {}
    # Slack is reported to leave the payload out of some events.
    match metadata.get("event_type") == METADATA_TYPE and metadata.get("event_payload"):
        case {"session": str(owner), "key": str(key)}:
            return owner, key
    return None
