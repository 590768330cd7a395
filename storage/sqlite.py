"""One file, for the processes of one machine."""

import math
import sqlite3
import time
from collections.abc import AsyncIterator, Collection, Iterator
from contextlib import ExitStack, asynccontextmanager, closing, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import URL, Connection, Engine, create_engine, event
from sqlalchemy.engine.interfaces import DBAPICursor

from storage.backend import StorageError, to_json

# Rewriting a larger file would hold up acknowledgements, so it waits for a quiet time.
MOST_BYTES_TO_REWRITE = 64 * 1024 * 1024


class Sqlite:
    shared = False
    driver_error: type[Exception] = sqlite3.Error

    def __init__(self, file: str) -> None:
        self.path = Path(file).expanduser().resolve()
        self.label = str(self.path)
        self.reading = create_engine(
            URL.create("sqlite", database=self.label),
            json_serializer=to_json,
            connect_args={"timeout": 30},
            hide_parameters=True,
        )
        event.listen(self.reading, "connect", _configure)
        event.listen(self.reading, "begin", _begin)
        self.writing: Engine = self.reading.execution_options(writing=True)

    @contextmanager
    def migrating(self) -> Iterator[Connection]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.touch(mode=0o600)
        with self._file_lock("migrate"), self.writing.begin() as connection:
            yield connection

    @asynccontextmanager
    async def lock(self, name: str) -> AsyncIterator[bool]:
        with ExitStack() as held:
            lock = self._file_lock(name)
            with suppress(Timeout):
                held.enter_context(lock.acquire(blocking=False))
            yield lock.is_locked

    def lost(self, connection: Connection, jobs: Collection[int]) -> set[int]:
        """None ever is: a process keeps its work for as long as it lives."""
        return set()

    def has_workers(self, connection: Connection) -> bool:
        return False

    def unhurried(self, connection: Connection) -> Connection:
        return connection

    def note_erasure(self, connection: Connection) -> None:
        """The file's `user_version` counts the erasures since it was last rewritten."""
        cursor = connection.connection.cursor()
        cursor.execute(f"PRAGMA user_version = {_erasures(cursor) + 1}")
        cursor.execute("INSERT OR IGNORE INTO erasures (owner, at) VALUES ('', ?)", [time.time()])

    def after_erasure(self) -> None:
        with suppress(sqlite3.Error):  # The scheduled scrub tries again, and reports it.
            self.scrub(MOST_BYTES_TO_REWRITE)

    def scrub(self, most_bytes: float = math.inf) -> None:
        """The write-ahead log still holds erased text, and so can the free part of a page that it was moved from."""
        with closing(self.reading.raw_connection()) as connection:
            cursor = connection.cursor()
            if not (erasures := _erasures(cursor)):
                return
            try:
                if rewrites := self.path.stat().st_size <= most_bytes:
                    cursor.execute("VACUUM")
            finally:
                # Until then the file itself is as it was. A long reader, such as a backup, can prevent it.
                busy = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()[0][0]
            if rewrites and not busy:
                cursor.execute("BEGIN IMMEDIATE")
                if _erasures(cursor) == erasures:  # Or another process has erased more since.
                    cursor.execute("PRAGMA user_version = 0")
                    cursor.execute("DELETE FROM erasures WHERE owner = ''")
                connection.commit()

    def unusable(self, cause: BaseException | None) -> StorageError:
        return StorageError(
            f"The database {self.path} cannot be used: {cause}. "
            "Check the free space and permissions there, or point HOMEROOM_DATABASE_URL at another file."
        )

    def _file_lock(self, name: str) -> FileLock:
        return FileLock(self.path.with_name(f"{self.path.name}.locks") / name)


def _erasures(cursor: DBAPICursor) -> int:
    return int(cursor.execute("PRAGMA user_version").fetchall()[0][0])


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # `_begin` opens transactions; the driver would open them too late.
    # Most tables and indexes hold a few rows, and each takes a page. It counts only in a new file.
    for pragma in ("page_size=2048", "journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin(connection: Connection) -> None:
    writing = connection.get_execution_options().get("writing")
    connection.connection.cursor().execute("BEGIN IMMEDIATE" if writing else "BEGIN")
