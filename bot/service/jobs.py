"""The scheduled jobs. The scheduler only ticks: what is due, and what is done, is in the database."""

import logging
import math
import time
from collections.abc import Callable, Coroutine, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any

from apscheduler.schedulers.asyncio import AsyncIOScheduler

from bot.app.wiring import Homeroom
from bot.slack.client.api import SlackError
from bot.slack.client.timing import Timing
from bot.slack.outbound import notices
from bot.slack.workspace import Workspace
from orchestration.base.errors import Refusal
from orchestration.memory import compaction
from orchestration.models.errors import ProviderError
from orchestration.models.ledger import OverBudget
from orchestration.people import actions, forgetting
from orchestration.reports import measures
from storage import decisions, log
from storage.database import StorageError
from storage.forgetting import unscrubbed_since

logger = logging.getLogger(__name__)

QUIET_SECONDS = 3600
SCRUB_WITHIN_SECONDS = 24 * 3600

_EXPECTED = (OverBudget, ProviderError, Refusal, SlackError, StorageError)


@dataclass(frozen=True)
class Job:
    work: partial[Coroutine[Any, Any, None]]
    seconds: float
    needs_slack: bool = False

    @property
    def name(self) -> str:
        return self.work.func.__name__

    async def attempt(self) -> None:
        try:
            await self.work()
        except Exception as error:
            unexpected = not isinstance(error, _EXPECTED)
            logger.warning("The job %s failed and will run again: %s", self.name, error, exc_info=unexpected)


def scheduled(homeroom: Homeroom, timing: Timing, workspace: Workspace | None) -> dict[str, Job]:
    jobs = [
        Job(partial(chase_approvals, homeroom), timing.tick),
        Job(partial(apply_retention, homeroom), timing.upkeep),
        Job(partial(scrub, homeroom), timing.upkeep),
        Job(partial(clear_batches_away, homeroom), timing.upkeep),
        Job(partial(measure, homeroom), timing.tick),
    ]
    if workspace:
        jobs += [
            Job(partial(notices.post_digests, workspace), timing.tick, needs_slack=True),
            Job(partial(notices.warn_admins, workspace), timing.tick, needs_slack=True),
            Job(partial(notices.welcome, workspace), timing.tick, needs_slack=True),
            Job(partial(remember, homeroom), timing.tick, needs_slack=True),
            Job(partial(roll_up, homeroom), timing.upkeep, needs_slack=True),
        ]
    return {job.name: job for job in jobs}


@contextmanager
def ticking(jobs: Iterable[Job], on_due: Callable[[Job], None]) -> Iterator[None]:
    """Every job is also due at the start, which is the catch-up after downtime."""

    async def tick(job: Job) -> None:  # The scheduler would call a plain function on another thread.
        on_due(job)

    scheduler = AsyncIOScheduler(timezone=UTC, job_defaults={"coalesce": True, "misfire_grace_time": None})
    for job in jobs:
        scheduler.add_job(tick, "interval", [job], seconds=job.seconds, next_run_time=datetime.now(UTC))
    scheduler.start()
    try:
        yield
    finally:
        scheduler.remove_all_jobs()
        scheduler.shutdown()


async def chase_approvals(homeroom: Homeroom) -> None:
    for session_id in await homeroom.database.read(log.due):
        logged = await homeroom.database.read(partial(decisions.get, session_id=session_id))
        await actions.chase(
            await homeroom.sessions.get(session_id), superseded=bool(logged and logged.row.superseded_by)
        )


async def clear_batches_away(homeroom: Homeroom) -> None:
    await homeroom.door.clear_batches_away()


async def measure(homeroom: Homeroom) -> None:
    await measures.bring_up_to_date(homeroom.database, homeroom.sessions, patience=math.inf, only_at_rest=True)


async def remember(homeroom: Homeroom) -> None:
    if await compaction.remember_sessions(homeroom.database, homeroom.sessions):
        await homeroom.memory.embed_all()


async def roll_up(homeroom: Homeroom) -> None:
    await compaction.roll_up(homeroom.database, homeroom.door)
    await homeroom.memory.embed_all()


async def apply_retention(homeroom: Homeroom) -> None:
    if days := homeroom.config.memory.retention_days:
        await forgetting.apply_retention(homeroom.database, homeroom.sessions, days)


async def scrub(homeroom: Homeroom) -> None:
    """It holds up every write, so it waits until nobody seems to be about, but not for ever."""
    since = await homeroom.database.read(unscrubbed_since)
    is_busy = await homeroom.database.read(partial(log.any_changed_since, moment=time.time() - QUIET_SECONDS))
    if not is_busy or (since and since < time.time() - SCRUB_WITHIN_SECONDS):
        await homeroom.database.scrub()
