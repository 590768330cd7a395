"""The scheduled jobs of `serve`. The scheduler only ticks: what is due, and what is done, is in the database."""

import asyncio
import logging
from collections.abc import Coroutine
from datetime import UTC, datetime
from functools import partial
from typing import Any

from apscheduler.schedulers.asyncio import AsyncIOScheduler

from bot.slack import notices
from bot.slack.api import SlackError
from bot.slack.timing import Timing
from bot.slack.workspace import Workspace
from bot.wiring import Homeroom
from orchestration import actions
from orchestration.budgets.ledger import OverBudget
from orchestration.errors import Refusal
from orchestration.memory import compaction, forgetting
from orchestration.models.errors import ProviderError
from storage import log
from storage.database import StorageError

logger = logging.getLogger(__name__)

Job = partial[Coroutine[Any, Any, None]]
_EXPECTED = (OverBudget, ProviderError, Refusal, SlackError, StorageError)


async def run(homeroom: Homeroom, timing: Timing, workspace: Workspace | None) -> None:
    """Until cancelled. Every job also runs at the start, which is the catch-up after downtime."""
    running: dict[Job, asyncio.Task[None]] = {}
    scheduler = AsyncIOScheduler(timezone=UTC, job_defaults={"coalesce": True, "misfire_grace_time": None})
    async with asyncio.TaskGroup() as tasks:
        # The work is a task of ours, so that it ends before the database closes.
        async def start(job: Job) -> None:
            if job not in running or running[job].done():
                running[job] = tasks.create_task(_attempt(job))

        often: list[Job] = [partial(chase_approvals, homeroom)]
        seldom: list[Job] = [partial(apply_retention, homeroom)]
        if workspace:
            often += [
                partial(notices.post_digests, workspace),
                partial(notices.warn_admins, workspace),
                partial(remember, homeroom),
            ]
            seldom.append(partial(roll_up, homeroom))
        for jobs, seconds in ((often, timing.tick), (seldom, timing.upkeep)):
            for job in jobs:
                scheduler.add_job(start, "interval", [job], seconds=seconds, next_run_time=datetime.now(UTC))
        scheduler.start()
        try:
            await asyncio.Event().wait()
        finally:
            scheduler.remove_all_jobs()
            scheduler.shutdown()


async def _attempt(job: Job) -> None:
    try:
        await job()
    except Exception as error:
        unexpected = not isinstance(error, _EXPECTED)
        logger.warning("The job %s failed and will run again: %s", job.func.__name__, error, exc_info=unexpected)


async def chase_approvals(homeroom: Homeroom) -> None:
    for session_id in await homeroom.database.read(log.due):
        await actions.chase(await homeroom.sessions.get(session_id))


async def remember(homeroom: Homeroom) -> None:
    if await compaction.remember_sessions(homeroom.database, homeroom.sessions):
        await homeroom.memory.embed_all()


async def roll_up(homeroom: Homeroom) -> None:
    await compaction.roll_up(homeroom.database, homeroom.door)
    await homeroom.memory.embed_all()


async def apply_retention(homeroom: Homeroom) -> None:
    if days := homeroom.config.memory.retention_days:
        await forgetting.apply_retention(homeroom.database, homeroom.sessions, days)
