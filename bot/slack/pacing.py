"""A queue under one of Slack's rate limits."""

import asyncio
import time
from functools import partial

from orchestration.fairness import FairSlots
from storage import lanes
from storage.database import Database


class Lane:
    def __init__(self, database: Database, name: str, interval: float, stall: float) -> None:
        # Within this process. Its head competes with those of the others.
        self.queue = FairSlots(1)
        self._database = database
        self._stall = stall
        self._take = partial(lanes.take, name=name, interval=interval)
        self._back_off = partial(lanes.back_off, name=name, interval=interval)

    async def wait(self) -> None:
        """Raises TakenOver in a process that no longer runs the session."""
        while True:
            asked_at = time.monotonic()
            if wait := await self._database.write(self._take, urgent=True, as_owner=True):
                await asyncio.sleep(wait)
            elif time.monotonic() - asked_at <= self._stall:
                return

    async def back_off(self, seconds: float) -> None:
        await self._database.write(partial(self._back_off, seconds=seconds), urgent=True)
