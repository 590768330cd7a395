"""Small reads, gathered. A trip to a thread and a snapshot cost far more than finding a row by its key."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import Any, TypeVar

from sqlmodel import Session as Transaction

from storage.backend import StorageError

T = TypeVar("T")
Work = Callable[[Transaction], Any]


class LookUps:
    def __init__(self, snapshot: Callable[[], AbstractContextManager[Transaction]]) -> None:
        self._snapshot = snapshot
        self._waiting: list[tuple[Work, asyncio.Future[Any]]] = []
        self._looking: asyncio.Task[None] | None = None
        # Its own, so that none waits behind a search or a report.
        self._thread = ThreadPoolExecutor(1, "look-up")

    def add(self, work: Callable[[Transaction], T]) -> asyncio.Future[T]:
        done: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._waiting.append((work, done))
        if self._looking is None or self._looking.done():
            self._looking = asyncio.create_task(self._drain())
        return done

    async def close(self) -> None:
        if self._looking:
            await self._looking
        self._thread.shutdown()

    async def _drain(self) -> None:
        while self._waiting:
            # None joins a snapshot that has begun, so each sees all that was committed before it was asked for.
            batch, self._waiting = self._waiting, []
            works = [work for work, _ in batch]
            try:
                outcomes = await asyncio.get_running_loop().run_in_executor(self._thread, self._read, works)
            except RuntimeError:
                outcomes = [StorageError("Homeroom is shutting down. Try again once it is back.")] * len(batch)
            for (_, done), outcome in zip(batch, outcomes, strict=True):
                settle(done, outcome)

    def _read(self, works: list[Work]) -> list[Any]:
        try:
            with self._snapshot() as transaction:
                return [work(transaction) for work in works]
        except Exception as error:
            # In an outage, each would wait as long only to fail the same way.
            if len(works) == 1 or isinstance(error, StorageError):
                return [error] * len(works)
            return [self._read([work])[0] for work in works]


def settle(done: asyncio.Future[Any], outcome: object) -> None:
    if done.cancelled():
        return
    if isinstance(outcome, Exception):
        done.set_exception(outcome)
    else:
        done.set_result(outcome)
