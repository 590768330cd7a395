"""The connection: reads on worker threads, writes gathered into shared commits."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import URL, Connection, exc, inspect, make_url
from sqlmodel import Session as Transaction

from storage.backend import Backend, StorageError, TakenOver, current_job
from storage.extras import install_command
from storage.look_ups import LookUps, settle
from storage.right_of_way import RightOfWay
from storage.sqlite import Sqlite

__all__ = ["Database", "StorageError", "TakenOver", "Transaction", "mark_erasure"]

T = TypeVar("T")
# The revision of the newest migration.
FORMAT = "3"

# A person's action waits for the commit under way and for the work that it sets off, so neither may be long.
MOST_WRITES_A_COMMIT, MOST_STARTS_A_COMMIT = 64, 4
IDLE_SECONDS = 0.002


def mark_erasure(transaction: Transaction) -> None:
    transaction.info["erases"] = True


@dataclass
class _Write:
    work: Callable[[Transaction], Any]
    job: int | None
    done: asyncio.Future[Any]


class Database:
    def __init__(self, url: str, *, existing: bool = False) -> None:
        self.backend = backend = _backend(url)
        self.label, self.path, self.lock = backend.label, backend.path, backend.lock
        if existing and not (backend.shared or backend.path.exists()):
            raise self._missing()
        self._failures = (exc.DBAPIError, exc.TimeoutError, backend.driver_error)
        self._urgent: list[_Write] = []
        self._ordinary: list[_Write] = []
        self._starts: list[_Write] = []
        self._writer: asyncio.Task[None] | None = None
        # Its own, so that no write waits behind reads.
        self._writing_thread = ThreadPoolExecutor(1, "commit")
        self._connection: Connection | None = None
        self._look_ups = LookUps(self.snapshot)
        self.right_of_way = RightOfWay()
        self._migrate(existing)

    @staticmethod
    def url_of(file: Path) -> str:
        return URL.create("sqlite", database=str(file)).render_as_string()

    @contextmanager
    def snapshot(self) -> Iterator[Transaction]:
        """It blocks, so it is not for the event loop."""
        try:
            with Transaction(self.backend.reading) as transaction:
                yield transaction
        except self._failures as error:
            raise self._unusable(error) from error

    async def read(self, work: Callable[[Transaction], T]) -> T:
        def run() -> T:
            with self.snapshot() as transaction:
                return work(transaction)

        return await asyncio.to_thread(run)

    def look_up(self, work: Callable[[Transaction], T]) -> asyncio.Future[T]:
        """`read`, for a few rows by their key. Others share its snapshot, so it must be quick and change no row."""
        return self._look_ups.add(work)

    async def has_workers(self) -> bool:
        return await self.read(lambda transaction: self.backend.has_workers(transaction.connection()))

    def write(
        self, work: Callable[[Transaction], T], *, urgent: bool = False, starts: bool = False, as_owner: bool = False
    ) -> asyncio.Future[T]:
        """Queue `work`; its result comes once it is on disk. Urgent writes, which are people's actions, go first.

        One that `starts` a model call or a post goes last, so that under load it is new work that waits.
        With `as_owner`, it fails with TakenOver if the session that this task runs has passed to another process.
        """
        done: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        queue = self._urgent if urgent else self._starts if starts else self._ordinary
        queue.append(_Write(work, current_job.get() if as_owner else None, done))
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._drain())
        return done

    async def scrub(self) -> None:
        """On the thread that commits, so that this process's writes queue up and do not time out."""
        try:
            await asyncio.get_running_loop().run_in_executor(self._writing_thread, self.backend.scrub)
        except self._failures as error:
            raise self._unusable(error) from error

    async def close(self) -> None:
        if self._writer:
            await self._writer
        self._writing_thread.shutdown()
        await self._look_ups.close()
        self._disconnect()
        self.backend.reading.dispose()

    async def _drain(self) -> None:
        while self._urgent or self._ordinary or self._starts:
            await asyncio.sleep(0)  # For the writes of tasks that are ready to run.
            starts = 0 if self.right_of_way.is_claimed else MOST_STARTS_A_COMMIT
            batch = self._urgent + self._ordinary[:MOST_WRITES_A_COMMIT] + self._starts[:starts]
            del self._urgent[:], self._ordinary[:MOST_WRITES_A_COMMIT], self._starts[:starts]
            if not batch:
                await asyncio.sleep(IDLE_SECONDS)
                continue
            outcomes = await asyncio.get_running_loop().run_in_executor(self._writing_thread, self._commit, batch)
            for write, outcome in zip(batch, outcomes, strict=True):
                settle(write.done, outcome)

    def _commit(self, batch: list[_Write]) -> list[Any]:
        results = None
        try:
            connection = self._begin()
            with Transaction(connection, expire_on_commit=False) as transaction:
                jobs = {write.job for write in batch if write.job}
                lost = self.backend.lost(connection, jobs) if jobs else set()
                try:
                    results = [TakenOver() if write.job in lost else _run(write, transaction) for write in batch]
                except Exception:
                    transaction.rollback()  # Or a row that a neighbour has added would count as stored at its retry.
                    raise
            if erases := transaction.info.get("erases"):
                self.backend.note_erasure(connection)
            connection.commit()
        except Exception as error:
            self._roll_back(error)
            # One bad write must not take its neighbours down. But a commit that failed may have landed all the same.
            if len(batch) > 1 and results is None and not _is_outage(error):
                return [self._commit([write])[0] for write in batch]
            return [self._unusable(error) if isinstance(error, self._failures) else error for _ in batch]
        if erases:
            self.backend.after_erasure()
        return results

    def _begin(self) -> Connection:
        if self._connection:
            with suppress(*self._failures):  # The server may have dropped it since the last commit.
                self._connection.begin()
                return self._connection
            self._disconnect()
        self._connection = self.backend.writing.connect()
        self._connection.begin()
        return self._connection

    def _roll_back(self, error: Exception) -> None:
        """A refusal, such as at the limit of sessions, leaves the connection sound. A new one is slow to open."""
        if self._connection and not isinstance(error, self._failures):
            with suppress(*self._failures):
                self._connection.rollback()
                return
        self._disconnect()

    def _disconnect(self) -> None:
        """Whatever was not committed is rolled back."""
        if connection := self._connection:
            self._connection = None
            # SQLite would keep its lock past the close, for as long as an error's traceback holds a cursor.
            with suppress(*self._failures):
                connection.rollback()
            connection.invalidate()
            connection.close()

    def _migrate(self, existing: bool) -> None:
        try:
            with self.backend.migrating() as connection:
                is_ours = inspect(connection).has_table("alembic_version")
                stored = (
                    connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar() if is_ours else None
                )
                if existing and not stored:
                    raise self._missing()
                if stored != FORMAT:
                    self._upgrade(connection)
        except (*self._failures, OSError) as error:
            raise self._unusable(error) from error

    def _upgrade(self, connection: Connection) -> None:
        # Slow to import, and needed once for each format.
        from alembic import command
        from alembic.config import Config
        from alembic.util import CommandError

        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "storage:migrations")
        try:
            command.upgrade(config, "head")
        except CommandError as error:
            raise StorageError(f"{self.label} was written by a newer Homeroom. Upgrade Homeroom.") from error

    def _missing(self) -> StorageError:
        return StorageError(f"There is no database of Homeroom's at {self.label}. Check HOMEROOM_DATABASE_URL.")

    def _unusable(self, error: BaseException) -> StorageError:
        return self.backend.unusable(_cause(error))


def _run(write: _Write, transaction: Transaction) -> Any:
    result = write.work(transaction)
    transaction.flush()  # The next write of the batch may go straight to the connection, and must see this one.
    return result


def _cause(error: BaseException) -> BaseException:
    return (error.orig if isinstance(error, exc.DBAPIError) else None) or error


def _is_outage(error: BaseException) -> bool:
    """By the name that every driver gives such errors. Each write would wait as long, only to fail the same way."""
    return any(kind.__name__ == "OperationalError" for kind in type(_cause(error)).__mro__)


def _backend(url: str) -> Backend:
    fix = "HOMEROOM_DATABASE_URL must be like sqlite:///homeroom.db or postgresql://USER:PASSWORD@HOST/DATABASE."
    try:
        parsed = make_url(url)
    except (exc.ArgumentError, ValueError) as error:
        raise StorageError(fix) from error
    if parsed.get_backend_name() in ("postgresql", "postgres"):
        if "@" in f"{parsed.host}{parsed.database}":  # The rest of the password would be shown as the host.
            raise StorageError(f"{fix} In a password, write @ as %40.")
        if not (find_spec("psycopg") and find_spec("procrastinate")):
            raise StorageError(f"PostgreSQL needs the extra “postgres”. Run: {install_command('postgres')}")
        from storage.postgres import Postgres  # The driver is slow to import.

        return Postgres(parsed)
    if parsed.drivername != "sqlite" or not parsed.database or parsed.database == ":memory:":
        raise StorageError(fix)
    return Sqlite(parsed.database)
