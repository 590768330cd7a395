"""What every part of the Slack side works with."""

import asyncio
from collections.abc import Coroutine
from dataclasses import dataclass, field
from typing import Any

from bot.slack.api import Identity, SlackApi
from bot.slack.outbox import Outbox
from bot.slack.people import People
from bot.slack.timing import Timing
from bot.wiring import Homeroom


@dataclass(frozen=True)
class Workspace:
    homeroom: Homeroom
    api: SlackApi
    identity: Identity
    outbox: Outbox
    people: People
    timing: Timing
    # Set after an action, so that its session is picked up without waiting for the next sweep.
    work_arrived: asyncio.Event = field(default_factory=asyncio.Event)
    errands: set[asyncio.Task[None]] = field(default_factory=set)

    def later(self, errand: Coroutine[Any, Any, None]) -> None:
        """Run something that must not hold up an acknowledgement."""
        task = asyncio.create_task(errand)
        self.errands.add(task)
        task.add_done_callback(self.errands.discard)
