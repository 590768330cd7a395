"""Running and delivering every Slack session that has work. One that only waits for people gets no task."""

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from bot.slack import replies
from bot.slack.api import Refused
from bot.slack.delivery import Delivery
from bot.slack.workspace import Workspace
from orchestration import runner
from orchestration.errors import Refusal
from orchestration.sessions import POLL_SECONDS, Session
from storage import log, threads
from storage.database import StorageError

logger = logging.getLogger(__name__)

LONGEST_PARK_SECONDS = 600
# At a start, sessions wait this long at most for the replies that came while Homeroom was down.
CATCH_UP_SECONDS = 5


@dataclass(frozen=True)
class _Parked:
    """A session whose delivery failed. It is tried again after a while, or as soon as a person acts on it."""

    seq: int
    wait: float
    until: float


class Supervisor:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._database = workspace.homeroom.database
        self._attended: set[str] = set()
        self._parked: dict[str, _Parked] = {}
        self._catch_up_wanted = asyncio.Event()
        self._caught_up = asyncio.Event()

    def request_catch_up(self) -> None:
        self._catch_up_wanted.set()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            self.request_catch_up()
            tasks.create_task(self._catch_up())
            with suppress(TimeoutError):
                await asyncio.wait_for(self._caught_up.wait(), CATCH_UP_SECONDS)
            while True:
                self._workspace.work_arrived.clear()
                for session_id in await self._due():
                    self._attended.add(session_id)
                    tasks.create_task(self._attend(session_id))
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._workspace.work_arrived.wait(), POLL_SECONDS)

    async def _due(self) -> list[str]:
        try:
            unsettled = await self._database.read(partial(log.unsettled, in_channels=True))
        except StorageError as error:
            logger.error("%s", error)
            return []
        return [
            session_id
            for session_id, seq in unsettled.items()
            if session_id not in self._attended
            and (not (parked := self._parked.get(session_id)) or parked.seq < seq or parked.until < time.monotonic())
        ]

    async def _attend(self, session_id: str) -> None:
        session = None
        runner.current_session.set(session_id)
        try:
            session = await self._workspace.homeroom.sessions.get(session_id)
            await self._work(session)
            self._parked.pop(session_id, None)
        except Exception as error:  # One session's fault must not stop the others.
            if isinstance(error, Refusal) or (session and session.forgotten):
                return
            expected = isinstance(error, ExceptionGroup) and not error.split((Refused, StorageError))[1]
            cause = error.exceptions[0] if isinstance(error, ExceptionGroup) else error
            logger.error("Session %s is held up: %s", session_id, cause, exc_info=not expected)
            before = self._parked.get(session_id)
            wait = min(2 * before.wait, LONGEST_PARK_SECONDS) if before else self._workspace.timing.first_retry
            self._parked[session_id] = _Parked(session.state.seq if session else 2**62, wait, time.monotonic() + wait)
        finally:
            self._attended.discard(session_id)

    async def _work(self, session: Session) -> None:
        if above := session.state.start.above:
            thread = await self._database.write(
                partial(threads.get_or_inherit, session_id=session.id, parent=above[-1].session)
            )
        else:
            thread = await self._database.read(partial(threads.get, session_id=session.id))
        async with asyncio.TaskGroup() as tasks:
            running = tasks.create_task(runner.run(session, self._workspace.homeroom.services))
            delivering = tasks.create_task(Delivery(self._workspace, session, thread).run())
            delivering.add_done_callback(lambda _: running.cancel())
        await self._database.write(partial(log.settle, session_id=session.id, seq=delivering.result()))

    async def _catch_up(self) -> None:
        """Slack gives up on an event after five minutes, so after any gap the open threads are read again."""
        done: set[str] = set()
        while True:
            await self._catch_up_wanted.wait()
            self._catch_up_wanted.clear()
            done.clear()
            wait = self._workspace.timing.first_retry
            while not await self._read_open_threads(done):
                await asyncio.sleep(wait)
                wait = min(2 * wait, LONGEST_PARK_SECONDS)
            self._caught_up.set()

    async def _read_open_threads(self, done: set[str]) -> bool:
        try:
            for session_id in await self._database.read(log.open_in_channels):
                if session_id not in done:
                    await replies.catch_up(self._workspace, await self._workspace.homeroom.sessions.get(session_id))
                    done.add(session_id)
        except Exception as error:
            logger.warning("Open threads could not be read (%r); trying again", error)
            return False
        return True
