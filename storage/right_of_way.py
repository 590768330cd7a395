"""Letting a crowd of people be answered before the sessions' own work goes on."""

import asyncio
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

# Fewer are answered in time anyway, and one of them may be waiting for Slack and not for us.
CROWD = 8
# Slack's limit is 3 s. After so long the sessions get as long, so that no crowd stops them.
LONGEST_SECONDS = 1.0
LOOK_SECONDS = 0.02


class RightOfWay:
    def __init__(self) -> None:
        self._waiting = 0
        self._until = -math.inf

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """For as long as a person waits for an answer."""
        self._waiting += 1
        if self._waiting >= CROWD and (now := time.monotonic()) >= self._until + LONGEST_SECONDS:
            self._until = now + LONGEST_SECONDS
        try:
            yield
        finally:
            self._waiting -= 1

    @property
    def is_claimed(self) -> bool:
        return self._waiting >= CROWD and time.monotonic() < self._until

    async def give_way(self) -> None:
        while self.is_claimed:
            await asyncio.sleep(LOOK_SECONDS)
