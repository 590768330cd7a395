"""Taking turns by channel, so that a busy one does not starve another."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class FairSlots:
    """A semaphore that serves the waiting channels in rotation, and each channel's own waiters in order."""

    def __init__(self, width: int) -> None:
        self._free = width
        self._waiting: dict[str | None, deque[asyncio.Future[None]]] = {}

    @asynccontextmanager
    async def take(self, channel: str | None) -> AsyncIterator[None]:
        turn = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(channel, deque()).append(turn)
        self._hand_out()
        try:
            await turn
            yield
        finally:
            if not turn.cancelled():
                self._free += 1
                self._hand_out()

    def _hand_out(self) -> None:
        while self._free and self._waiting:
            channel = next(iter(self._waiting))
            queue = self._waiting.pop(channel)
            turn = queue.popleft()
            if not turn.cancelled():
                self._free -= 1
                turn.set_result(None)
            if queue:
                self._waiting[channel] = queue
