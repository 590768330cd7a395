"""What SQLite and PostgreSQL must each provide, so that every query can be written once."""

import json
from collections.abc import Collection
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import Protocol

from sqlalchemy import Connection, Engine

to_json = partial(json.dumps, ensure_ascii=False, separators=(",", ":"))

# The queue's job under which this task runs, where processes share the work.
current_job: ContextVar[int | None] = ContextVar("current_job", default=None)


class StorageError(Exception):
    """The database cannot be used. The message names the cause and the fix."""


class TakenOver(StorageError):
    def __init__(self) -> None:
        super().__init__("This process stalled, and another has taken its work over.")


class Backend(Protocol):
    # For messages. It holds no password.
    label: str
    # Files that belong with the database are named after this one.
    path: Path
    # Whether several processes may serve from it.
    shared: bool
    # Each transaction sees one snapshot.
    reading: Engine
    # Each transaction is the only writer in any process, so what it has checked still holds when it commits.
    writing: Engine
    driver_error: type[Exception]

    def migrating(self) -> AbstractContextManager[Connection]: ...

    def lock(self, name: str) -> AbstractAsyncContextManager[bool]:
        """Gives whether it was free. It is free again as soon as its holder dies."""

    def lost(self, connection: Connection, jobs: Collection[int]) -> set[int]:
        """Those that have been taken away. The rest cannot be, until the transaction ends."""

    def has_workers(self, connection: Connection) -> bool:
        """Whether any process takes jobs from its queue."""

    def unhurried(self, connection: Connection) -> Connection:
        """Let this transaction pause for longer than a live process otherwise does."""

    def note_erasure(self, connection: Connection) -> None:
        """In the transaction that erases, so that a crash cannot lose the note."""

    def after_erasure(self) -> None:
        """As much of `scrub` as is quick."""

    def scrub(self) -> None:
        """Remove what erasures have left on disk. Writers wait meanwhile."""

    def unusable(self, cause: BaseException | None) -> StorageError: ...
