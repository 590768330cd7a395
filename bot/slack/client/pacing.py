"""A queue under one of Slack's rate limits."""

import asyncio
import time
from collections.abc import Callable
from functools import partial

from orchestration.base.fairness import FairSlots
from storage import lanes
from storage.database import Database, Transaction


class Lane:
    def __init__(self, database: Database, name: str, interval: float, stall: float) -> None:
        # Within this process. Its head competes with those of the others.
        self.queue = FairSlots(1)
        self._database = database
        self._stall = stall
        self._take = partial(lanes.take, name=name, interval=interval)
        self._back_off = partial(lanes.back_off, name=name, interval=interval)

    async def wait(self, alongside: Callable[[Transaction], None] = lambda _: None) -> None:
        """`alongside` is stored with the turn. Raises TakenOver in a process that no longer runs the session."""

        def take(transaction: Transaction) -> tuple[float, float]:
            if not (wait := self._take(transaction)):
                alongside(transaction)
            return wait, time.monotonic()

        while True:
            wait, checked_at = await self._database.write(take, starts=True, as_owner=True)
            if not wait and time.monotonic() - checked_at <= self._stall:
                return
            await asyncio.sleep(wait)

    async def back_off(self, seconds: float) -> None:
        await self._database.write(partial(self._back_off, seconds=seconds), urgent=True)
