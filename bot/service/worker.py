"""Finding the work and doing it: `homeroom worker`, and the same part of `serve`."""

import asyncio
import logging
import signal
from collections.abc import Awaitable, Callable, Mapping
from contextlib import nullcontext, suppress
from typing import Protocol

from bot.app.access import Access
from bot.app.wiring import Homeroom
from bot.service import jobs
from bot.service.attending import attend
from bot.slack.client.timing import Timing
from bot.slack.service import open_workspace
from bot.slack.workspace import Workspace
from orchestration.base.errors import Refusal
from orchestration.sessions.store import POLL_SECONDS, poll_seconds
from storage import log
from storage.database import StorageError

logger = logging.getLogger(__name__)

# The queues. Only a process with Slack's tokens takes from the second.
ANY, SLACK = "any", "slack"
# For each that `max_sessions` allows, which leaves room for nested sessions and for those that are only being posted.
JOBS_A_SESSION = 10


class Queue(Protocol):
    async def submit(self, wanted: Mapping[str, str]) -> None: ...

    async def run(self) -> None: ...


class _OwnQueue:
    """On SQLite, one process does it all."""

    def __init__(self, perform: Callable[[str], Awaitable[None]], queues: list[str]) -> None:
        self._perform = perform
        self._queues = queues
        self._taken: set[str] = set()
        self._waiting: asyncio.Queue[str] = asyncio.Queue()

    async def submit(self, wanted: Mapping[str, str]) -> None:
        for name, queue in wanted.items():
            if queue in self._queues and name not in self._taken:
                self._taken.add(name)
                self._waiting.put_nowait(name)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            while True:
                tasks.create_task(self._do(await self._waiting.get()))

    async def _do(self, name: str) -> None:
        await self._perform(name)
        self._taken.remove(name)


async def worker(homeroom: Homeroom, timing: Timing) -> None:
    if not homeroom.database.backend.shared:
        raise Refusal(
            "`homeroom worker` needs PostgreSQL: set HOMEROOM_DATABASE_URL=postgresql://…, as for `serve`. "
            "On SQLite, `homeroom serve` does all the work itself."
        )
    await homeroom.prepare_models()
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    signal.signal(signal.SIGTERM, lambda *_: loop.call_soon_threadsafe(stop.set))
    in_slack = homeroom.settings.wants_slack
    async with (
        open_workspace(homeroom, timing, await Access.load(homeroom)) if in_slack else nullcontext() as workspace,
        asyncio.TaskGroup() as tasks,
    ):
        working = tasks.create_task(work(homeroom, timing, workspace))
        logger.info("Working on %s", homeroom.database.label)
        if not workspace:
            logger.info("Slack is not set up here, so this worker takes only sessions from the web view and the API.")
        await stop.wait()
        working.cancel()


async def work(homeroom: Homeroom, timing: Timing, workspace: Workspace | None) -> None:
    """Until cancelled. A session that only waits for people gets no task."""
    scheduled = jobs.scheduled(homeroom, timing, workspace)
    due: dict[str, str] = {}
    arrived = homeroom.sessions.work_arrived

    async def perform(name: str) -> None:
        # In a burst of commands, starting the first sessions would keep the last from being acknowledged.
        await homeroom.database.right_of_way.give_way()
        await (scheduled[name].attempt() if name in scheduled else attend(homeroom, timing, workspace, name))

    def on_due(job: jobs.Job) -> None:
        due[job.name] = SLACK if job.needs_slack else ANY
        arrived.set()

    queue = _queue(homeroom, perform, [ANY, SLACK] if workspace else [ANY])
    with suppress(StorageError):  # A restart is how an operator says that something is mended.
        await homeroom.database.write(log.unpark_all)
    with jobs.ticking(scheduled.values(), on_due):
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(queue.run())
            await _keep_sweeping(homeroom, queue, due, arrived)


async def _keep_sweeping(homeroom: Homeroom, queue: Queue, due: dict[str, str], arrived: asyncio.Event) -> None:
    down, task = False, asyncio.current_task()
    assert task
    while not task.cancelling():  # A library behind the queue can swallow the cancellation itself.
        arrived.clear()
        try:
            unsettled, ticked = await homeroom.database.read(log.unsettled), dict(due)
            await queue.submit({name: SLACK if in_channel else ANY for name, in_channel in unsettled.items()} | ticked)
        except StorageError as error:
            if not down:
                logger.error("%s", error)
            down = True
        else:
            if down:
                logger.info("The database is back")
            down = False
            for name in ticked:
                del due[name]
            await asyncio.sleep(poll_seconds(len(unsettled)) - POLL_SECONDS)
        with suppress(TimeoutError):
            async with asyncio.timeout(POLL_SECONDS):
                await arrived.wait()
    raise asyncio.CancelledError


def _queue(homeroom: Homeroom, perform: Callable[[str], Awaitable[None]], queues: list[str]) -> Queue:
    if not homeroom.database.backend.shared:
        return _OwnQueue(perform, queues)
    from storage.queue import SharedQueue  # Slow to import.

    return SharedQueue(homeroom.database, perform, queues, JOBS_A_SESSION * (homeroom.config.slack.max_sessions + 1))
