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
from storage.postgres import ALIVE, JOBS, QUEUE_SCHEMA, SETTINGS, STALL_SECONDS, WORKERS, WRITE_LOCK, Postgres

logger = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 1

_STALLED = f"""
    SELECT id FROM {JOBS}
    WHERE status = 'doing' AND coalesce(worker_id, 0) NOT IN (SELECT id FROM {WORKERS} WHERE {ALIVE})
"""
# The server's own timeout does not cover a client that freezes in the middle of a batch of statements.
_EVICT = f"""
    SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND granted AND (classid::bigint << 32 | objid::bigint) = {WRITE_LOCK}
        AND datname = current_database() AND state = 'active' AND wait_event_type = 'Client'
        AND state_change < now() - interval '{STALL_SECONDS} seconds'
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
        # Known from its first job on.
        self._worker: int | None = None
        self._app: procrastinate.App
        self._joined = asyncio.Event()
        # It reports each outage with a traceback for every job, where one line of ours says it all.
        for name in ("procrastinate", "psycopg"):
            logging.getLogger(name).setLevel(logging.CRITICAL)

    async def submit(self, wanted: Mapping[str, str]) -> None:
        """Each name with its queue. One that is queued or running already is left alone."""
        if not wanted:
            return
        try:
            async with asyncio.timeout(STALL_SECONDS):
                await self._joined.wait()
        except TimeoutError:
            raise self._backend.unusable(TimeoutError("its queue cannot be joined")) from None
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
            # In a task of its own: during an outage, Procrastinate raises an error in place of the cancellation.
            working = asyncio.create_task(self._work())
            try:
                await asyncio.wait([working])
            finally:
                while not working.done():  # A library that it waits for can swallow a cancellation.
                    working.cancel()
                    await asyncio.wait([working], timeout=STALL_SECONDS)
                with suppress(Exception, asyncio.CancelledError):
                    working.result()
            try:
                working.result()
            except* (ProcrastinateException, psycopg.Error, StorageError, TimeoutError):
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
            async with asyncio.timeout(STALL_SECONDS):  # The pool's own tries get ever further apart.
                await app.open_async()
            self._app, self._worker = app, None
            self._joined.set()
            async with asyncio.TaskGroup() as tasks:
                watching = [tasks.create_task(self._watch()), tasks.create_task(self._evict_frozen_writers())]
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
                for task in watching:
                    task.cancel()
        finally:
            self._joined.clear()
            await app.close_async()

    async def _do(self, context: procrastinate.JobContext) -> None:
        job = context.job
        assert job.id and job.lock
        current_job.set(job.id)
        self._running.add(job.id)
        self._worker = job.worker_id
        try:
            await self._perform(job.lock)
        finally:
            self._running.remove(job.id)
            self._ended.add(job.id)

    async def _watch(self) -> None:
        """Take stalled workers' jobs away. Raises TakenOver if that has happened to this one."""
        ended: set[int] = set()
        while True:
            ended, self._ended = ended | self._ended, set()
            await asyncio.sleep(HEARTBEAT_SECONDS)
            mine, worker = set(self._running), self._worker
            with suppress(StorageError):  # The sweep reports an outage.
                stalled, doing, alive = await self._database.read(_survey)
                # Procrastinate's heartbeat stops for good at its first error.
                if (mine & self._running) - doing or (worker and worker not in alive):
                    break
                # It also tries only once to mark a job done, and until then its lock lets no successor run.
                if (leftovers := ended & doing) or stalled:
                    await self._database.write(partial(_drop, leftovers=leftovers), urgent=True)
                if stalled:
                    logger.warning("A process has died or stalled, and its jobs are handed out again: %d", len(stalled))
                ended = set()
        raise TakenOver

    async def _evict_frozen_writers(self) -> None:
        """Apart from `_watch`, which may itself be waiting for the write lock."""
        while True:
            await asyncio.sleep(HEARTBEAT_SECONDS)
            with suppress(StorageError):
                await self._database.read(evict_frozen_writer)


def evict_frozen_writer(transaction: Transaction) -> None:
    direct.execute(transaction, _EVICT)


async def _configure(connection: psycopg.AsyncConnection[Any]) -> None:
    await connection.execute(f"{SETTINGS}; SET search_path = {QUEUE_SCHEMA}")
    await connection.commit()


def _names(transaction: Transaction) -> set[str]:
    return {name for (name,) in direct.execute(transaction, f"SELECT lock FROM {JOBS}").fetchall()}


def _survey(transaction: Transaction) -> tuple[set[int], ...]:
    """The stalled jobs, the running ones, and the live workers."""
    queries = (_STALLED, f"SELECT id FROM {JOBS} WHERE status = 'doing'", f"SELECT id FROM {WORKERS} WHERE {ALIVE}")
    return tuple({number for (number,) in direct.execute(transaction, query).fetchall()} for query in queries)


def _drop(transaction: Transaction, leftovers: set[int]) -> None:
    # Its trigger names tables without their schema.
    direct.execute(transaction, f"SET LOCAL search_path = {QUEUE_SCHEMA}")
    direct.execute(transaction, f"DELETE FROM {JOBS} WHERE id IN ({_STALLED}) OR id = ANY(?::bigint[])", [*leftovers])
    direct.execute(transaction, "RESET search_path")
