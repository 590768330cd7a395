"""The connection to SQLite: reads on worker threads, writes gathered into shared commits."""

import asyncio
import json
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from filelock import FileLock
from sqlalchemy import Connection, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlmodel import Session as Transaction

__all__ = ["Database", "StorageError", "Transaction", "mark_erasure"]

T = TypeVar("T")


class StorageError(Exception):
    """The database cannot be used. The message names the cause and the fix."""


def mark_erasure(transaction: Transaction) -> None:
    """Have the write-ahead log emptied after this commit, since it still holds the old text."""
    transaction.info["erases"] = True


@dataclass
class _Write:
    work: Callable[[Transaction], Any]
    urgent: bool
    done: asyncio.Future[Any]


class Database:
    def __init__(self, url: str) -> None:
        self.path = _sqlite_path(url)
        self._engine = create_engine(
            make_url("sqlite://").set(database=str(self.path)),
            json_serializer=partial(json.dumps, ensure_ascii=False, separators=(",", ":")),
            connect_args={"timeout": 30},
            hide_parameters=True,
        )
        event.listen(self._engine, "connect", _configure)
        event.listen(self._engine, "begin", _begin)
        self._writing_engine = self._engine.execution_options(writing=True)
        self._queue: list[_Write] = []
        self._writer: asyncio.Task[None] | None = None
        self._migrate()

    async def read(self, work: Callable[[Transaction], T]) -> T:
        def run() -> T:
            try:
                with Transaction(self._engine) as transaction:
                    return work(transaction)
            except DBAPIError as error:
                raise self._unusable(error.orig) from error

        return await asyncio.to_thread(run)

    async def write(self, work: Callable[[Transaction], T], *, urgent: bool = False) -> T:
        """Run `work` and return once it is on disk. Urgent writes, which are people's actions, go first."""
        done: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._queue.append(_Write(work, urgent, done))
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._drain())
        return await done

    async def close(self) -> None:
        if self._writer:
            await self._writer
        self._engine.dispose()

    def lock(self, name: str) -> FileLock:
        """A lock among the processes that share this file. It is free the moment its holder dies."""
        return FileLock(self.path.with_name(f"{self.path.name}.locks") / name, blocking=False)

    async def _drain(self) -> None:
        while self._queue:
            batch, self._queue = sorted(self._queue, key=lambda write: not write.urgent), []
            for write, outcome in zip(batch, await asyncio.to_thread(self._commit, batch), strict=True):
                if write.done.cancelled():
                    continue
                if isinstance(outcome, Exception):
                    write.done.set_exception(outcome)
                else:
                    write.done.set_result(outcome)

    def _commit(self, batch: list[_Write]) -> list[Any]:
        try:
            with Transaction(self._writing_engine, expire_on_commit=False) as transaction, transaction.begin():
                results = [_flushed(transaction, write.work(transaction)) for write in batch]
        except Exception as error:
            if len(batch) > 1:  # One bad write must not take its neighbours down.
                return [self._commit([write])[0] for write in batch]
            return [self._unusable(error.orig) if isinstance(error, DBAPIError) else error]
        if transaction.info.get("erases"):
            with suppress(sqlite3.Error), closing(self._engine.raw_connection()) as connection:
                connection.cursor().execute("PRAGMA wal_checkpoint(TRUNCATE)")
        return results

    def _migrate(self) -> None:
        config = Config()
        config.set_main_option("script_location", "storage:migrations")
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.touch(mode=0o600)
            with self.lock("migrate").acquire(blocking=True), self._writing_engine.begin() as connection:
                config.attributes["connection"] = connection
                command.upgrade(config, "head")
        except CommandError as error:
            raise StorageError(f"{self.path} was written by a newer Homeroom. Upgrade Homeroom.") from error
        except (DBAPIError, OSError) as error:
            raise self._unusable(error.orig if isinstance(error, DBAPIError) else error) from error

    def _unusable(self, cause: BaseException | None) -> StorageError:
        return StorageError(
            f"The database {self.path} cannot be used: {cause}. "
            "Check the free space and permissions there, or point HOMEROOM_DATABASE_URL at another file."
        )


def _flushed(transaction: Transaction, result: T) -> T:
    """The next write of the batch may go straight to the connection, and must see this one."""
    transaction.flush()
    return result


def _sqlite_path(url: str) -> Path:
    fix = "HOMEROOM_DATABASE_URL must name a SQLite file, as in sqlite:///homeroom.db."
    try:
        parsed = make_url(url)
    except (ArgumentError, ValueError) as error:
        raise StorageError(fix) from error
    if parsed.drivername != "sqlite" or not parsed.database or parsed.database == ":memory:":
        raise StorageError(fix)
    return Path(parsed.database).expanduser().resolve()


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # `_begin` opens transactions; the driver would open them too late.
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin(connection: Connection) -> None:
    # A writer takes the lock before it reads, so what it checked still holds when it commits.
    connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options().get("writing") else "BEGIN")
