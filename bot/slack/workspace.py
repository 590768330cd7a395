"""What every part of the Slack side works with."""

import asyncio
from collections import defaultdict
from collections.abc import Coroutine
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from bot.app import own_classrooms
from bot.app.access import Access
from bot.app.wiring import Homeroom
from bot.slack.client.api import Identity, Json, SlackApi
from bot.slack.client.outbox import Outbox
from bot.slack.client.people import People
from bot.slack.client.timing import Timing
from bot.slack.views import card
from orchestration.base.errors import Refusal
from orchestration.people.directory import Directory
from orchestration.sessions.session import Session
from orchestration.text.language import spoken, tr
from storage import channels, threads
from storage.database import Transaction
from storage.tables import ChannelRow, ThreadRow


@dataclass(frozen=True)
class Channel:
    chosen: ChannelRow
    # The classrooms that can be asked there.
    directory: Directory

    @property
    def id(self) -> str:
        return self.chosen.id


@dataclass(frozen=True)
class Workspace:
    homeroom: Homeroom
    api: SlackApi
    identity: Identity
    outbox: Outbox
    people: People
    timing: Timing
    access: Access
    errands: set[asyncio.Task[None]] = field(default_factory=set)
    # Edits and deletions whose reply has not arrived yet, by that reply's `ts`: Slack retries out of order.
    early_changes: dict[str, Json] = field(default_factory=dict)
    # By channel: `digest now` and the scheduled job may reach for the same post.
    digest_locks: defaultdict[str, asyncio.Lock] = field(default_factory=lambda: defaultdict(asyncio.Lock))

    async def channel(self, channel_id: str) -> Channel:
        def read(transaction: Transaction) -> Channel:
            directory = own_classrooms.directory(transaction, self.homeroom.config).for_channel(channel_id)
            return Channel(channels.get(transaction, channel_id), directory)

        return await self.homeroom.database.look_up(read)

    async def session_in(self, channel: str, session_id: str) -> Session:
        """For a button that was pressed there. What is said from here on is in the session's language."""
        session = await self.homeroom.sessions.get(session_id)
        if session.state.start.channel != channel:
            raise Refusal(tr("This button belongs to a session in another channel. Use it there."))
        spoken.set(session.state.language)
        return session

    async def root_of(self, thread: ThreadRow) -> str | None:
        """The message that a session's thread hangs under. None until its card is posted."""
        return thread.root or await self.outbox.ts_of(thread.session_id, card.KEY)

    async def link_to(self, channel: str, session_id: str) -> str | None:
        found = await self.homeroom.database.look_up(partial(threads.place_of, session_id=session_id, key=card.KEY))
        return found and self.identity.link(channel, *found)

    async def answer_later(self, command: Json, message: Json) -> None:
        """To the person who typed a command that has been acknowledged."""
        where = {"channel": command["channel_id"], "user": command["user_id"], "thread": None}
        await self.api.whisper(message, response_url=command.get("response_url"), **where)

    def later(self, errand: Coroutine[Any, Any, None]) -> None:
        """Run something that must not hold up an acknowledgement."""
        task = asyncio.create_task(errand)
        self.errands.add(task)
        task.add_done_callback(self.errands.discard)
