"""Sharing work among processes, through Procrastinate.

A job only names its work. What is to be done is in the log, so a job that is lost is simply submitted again.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import procrastinate
import psycopg
from procrastinate.exceptions import AlreadyEnqueued, ProcrastinateException

from storage import direct
from storage.backend import StorageError, TakenOver, current_job
from storage.database import Database, Transaction
from storage.postgres import ALIVE, JOBS, QUEUE_SCHEMA, SETTINGS, STALL_SECONDS, WORKERS, Postgres

logger = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 1

_STALLED = f"""
    SELECT id FROM {JOBS}
    WHERE status = 'doing' AND coalesce(worker_id, 0) NOT IN (SELECT id FROM {WORKERS} WHERE {ALIVE})
"""


class SharedQueue:
    def __init__(
        self,
        database: Database,
        perform: Callable[[str], Awaitable[None]],
        queues: list[str],
        most_at_once: int,
    ) -> None:
        self._database = database
        assert isinstance(database.backend, Postgres)
        self._backend = database.backend
        self._perform = perform
        self._queues = queues
        self._most_at_once = most_at_once
        self._running: set[int] = set()
        self._ended: set[int] = set()
        self._app: procrastinate.App
        self._joined = asyncio.Event()
        # It reports each outage with a traceback for every job, where one line of ours says it all.
        for name in ("procrastinate", "psycopg"):
            logging.getLogger(name).setLevel(logging.CRITICAL)

    async def submit(self, wanted: Mapping[str, str]) -> None:
        """Each name with its queue. One that is queued or running already is left alone."""
        if not wanted:
            return
        await self._joined.wait()
        app = self._app
        known = await self._database.read(_names)
        try:
            for name in (name for name in wanted if name not in known):
                with suppress(AlreadyEnqueued):
                    job = app.configure_task("perform", queue=wanted[name], lock=name, queueing_lock=name)
                    await job.defer_async()
        except ProcrastinateException as error:
            raise self._backend.unusable(error.__cause__ or error) from error

    async def run(self) -> None:
        """Until cancelled."""
        while True:
            try:
                await self._work()
            except* (ProcrastinateException, psycopg.Error, StorageError):
                logger.warning(
                    "This process has lost its place in the queue of %s, and joins it again", self._backend.label
                )
            await asyncio.sleep(HEARTBEAT_SECONDS)

    async def _work(self) -> None:
        """Procrastinate's worker ends at the first error from the database."""
        connector = procrastinate.PsycopgConnector(
            kwargs=self._backend.connection_arguments,
            configure=_configure,
            min_size=1,
            max_size=3,
            timeout=STALL_SECONDS,
        )
        app = procrastinate.App(connector=connector)
        app.task(name="perform", pass_context=True)(self._do)
        try:
            await app.open_async()
            self._app = app
            self._joined.set()
            async with asyncio.TaskGroup() as tasks:
                watching = tasks.create_task(self._watch())
                await app.run_worker_async(
                    queues=self._queues,
                    concurrency=self._most_at_once,
                    fetch_job_polling_interval=HEARTBEAT_SECONDS,
                    update_heartbeat_interval=HEARTBEAT_SECONDS,
                    stalled_worker_timeout=60,
                    shutdown_graceful_timeout=0,
                    delete_jobs="always",
                    install_signal_handlers=False,
                )
                watching.cancel()
        finally:
            self._joined.clear()
            await app.close_async()

    async def _do(self, context: procrastinate.JobContext) -> None:
        job = context.job
        assert job.id and job.lock
        current_job.set(job.id)
        self._running.add(job.id)
        try:
            await self._perform(job.lock)
        finally:
            self._running.remove(job.id)
            self._ended.add(job.id)

    async def _watch(self) -> None:
        """Take stalled workers' jobs away. Raises TakenOver if that has happened to this one."""
        while True:
            ended, self._ended = self._ended, set()
            await asyncio.sleep(HEARTBEAT_SECONDS)
            mine = set(self._running)
            stalled, doing = await self._database.read(_survey)
            # Procrastinate tries only once to mark a job done, and until then its lock lets no successor run.
            if (leftovers := ended & doing) or stalled:
                await self._database.write(partial(_drop, leftovers=leftovers), urgent=True)
            if (mine & self._running) - doing:
                raise TakenOver


async def _configure(connection: psycopg.AsyncConnection[Any]) -> None:
    await connection.execute(f"{SETTINGS}; SET search_path = {QUEUE_SCHEMA}")
    await connection.commit()


def _names(transaction: Transaction) -> set[str]:
    return {name for (name,) in direct.execute(transaction, f"SELECT lock FROM {JOBS}").fetchall()}


def _survey(transaction: Transaction) -> tuple[bool, set[int]]:
    doing = {job for (job,) in direct.execute(transaction, f"SELECT id FROM {JOBS} WHERE status = 'doing'").fetchall()}
    return bool(direct.execute(transaction, _STALLED).fetchall()), doing


def _drop(transaction: Transaction, leftovers: set[int]) -> None:
    # Its trigger names tables without their schema.
    direct.execute(transaction, f"SET LOCAL search_path = {QUEUE_SCHEMA}")
    direct.execute(transaction, f"DELETE FROM {JOBS} WHERE id IN ({_STALLED}) OR id = ANY(?::bigint[])", [*leftovers])
    direct.execute(transaction, "RESET search_path")
