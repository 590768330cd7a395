"""A server, for processes on any number of machines."""

import hashlib
import re
from collections.abc import AsyncIterator, Collection, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from importlib.metadata import version
from typing import Any

import platformdirs
import psycopg
from psycopg.abc import Buffer
from psycopg.types.string import StrDumperUnknown
from sqlalchemy import URL, Connection, Engine, create_engine, event, text

from storage.backend import StorageError, current_job, to_json

# A process that is silent for this long loses its jobs, and any transaction that it has open.
STALL_SECONDS = 5
WRITE_LOCK = int.from_bytes(b"homeroom", signed=True)
QUEUE_SCHEMA = "homeroom_queue"
JOBS = f"{QUEUE_SCHEMA}.procrastinate_jobs"
WORKERS = f"{QUEUE_SCHEMA}.procrastinate_workers"
ALIVE = f"last_heartbeat > now() - interval '{STALL_SECONDS} seconds'"

# Without the probes, a machine that has lost its network or power would keep its locks for two hours.
SETTINGS = (
    f"SET idle_in_transaction_session_timeout = '{STALL_SECONDS}s';"
    "SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 3"
)
_CONNECTING = {"connect_timeout": "10", "keepalives_idle": "5", "tcp_user_timeout": "15000", "client_encoding": "utf8"}
# A failure to connect has no code, only words.
_FIXES = {
    "password|pg_hba|role .* does not exist": "Check the user and password in HOMEROOM_DATABASE_URL, or in PGPASSWORD",
    "database .* does not exist": "Make it with createdb, or correct HOMEROOM_DATABASE_URL",
    "permission denied|must be owner": "Make the user in HOMEROOM_DATABASE_URL the database's owner",
    "connection option|invalid .* value": "Correct the options after the ? in HOMEROOM_DATABASE_URL",
    "space|too large": "Free space on the server's disk",
    "connect|resolve|timeout": "Check that the server is up, and its address in HOMEROOM_DATABASE_URL",
}
_RUNNING = f"SELECT 1 FROM {JOBS} WHERE lock = %s AND worker_id IN (SELECT id FROM {WORKERS} WHERE {ALIVE})"


class Postgres:
    shared = True
    driver_error: type[Exception] = psycopg.Error

    def __init__(self, url: URL) -> None:
        url = url.set(drivername="postgresql+psycopg", query={**_CONNECTING, **url.query})
        self.label = URL.create("postgresql", url.username, None, url.host, url.port, url.database).render_as_string()
        self.path = platformdirs.user_data_path("homeroom") / f"postgresql-{_number(self.label) % 2**32:08x}.db"
        engine = create_engine(url, json_serializer=to_json, hide_parameters=True, pool_pre_ping=True, max_overflow=3)
        event.listen(engine, "connect", _configure)
        self.reading: Engine = engine.execution_options(isolation_level="REPEATABLE READ")
        self.writing: Engine = engine.execution_options(isolation_level="READ COMMITTED")
        event.listen(self.writing, "begin", _begin_writing)
        self.connection_arguments = {
            k: v for k, v in engine.dialect.create_connect_args(url)[1].items() if k != "context"
        }

    @contextmanager
    def migrating(self) -> Iterator[Connection]:
        with self.writing.begin() as connection:
            if (encoding := connection.exec_driver_sql("SHOW server_encoding").scalar()) != "UTF8":
                raise StorageError(
                    f"The database {self.label} is in {encoding}, which cannot hold every text. "
                    "Make one with: createdb --encoding UTF8 --template template0 NAME"
                )
            yield connection
            _install_queue(connection)

    @asynccontextmanager
    async def lock(self, name: str) -> AsyncIterator[bool]:
        """A job only looks, since a frozen worker would keep the lock. Its claim is its row, which others look at."""
        async with AsyncExitStack() as held:
            try:
                connection = await psycopg.AsyncConnection.connect(autocommit=True, **self.connection_arguments)
                held.push_async_callback(connection.close)
                await connection.execute(SETTINGS)
                taken = await connection.execute("SELECT pg_try_advisory_lock(%s)", [_number(name)])
                free = await taken.fetchone() == (True,)
                if free and not current_job.get():
                    free = not await (await connection.execute(_RUNNING, [name])).fetchone()
            except psycopg.Error as error:
                raise self.unusable(error) from error
            if current_job.get() or not free:
                await held.aclose()
            yield free

    def lost(self, connection: Connection, jobs: Collection[int]) -> set[int]:
        kept = text(f"SELECT id FROM {JOBS} WHERE id = ANY(:jobs) FOR KEY SHARE")
        return set(jobs) - set(connection.scalars(kept, {"jobs": list(jobs)}))

    def has_workers(self, connection: Connection) -> bool:
        return bool(connection.scalar(text(f"SELECT count(*) FROM {WORKERS} WHERE {ALIVE}")))

    def unhurried(self, connection: Connection) -> Connection:
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '10min'")
        return connection

    def note_erasure(self, connection: Connection) -> None:
        """The old rows are the server's to vacuum."""

    def after_erasure(self) -> None:
        pass

    def scrub(self) -> None:
        pass

    def unusable(self, cause: BaseException | None) -> StorageError:
        # Later lines can quote a row.
        said = str(cause).strip().partition("\n")[0].rstrip(".")
        fix = next((fix for sign, fix in _FIXES.items() if re.search(sign, said)), "The server's log has the details")
        return StorageError(f"The database {self.label} cannot be used: {said}. {fix}.")


class _WithoutNul(StrDumperUnknown):
    """PostgreSQL's text cannot hold NUL, which a model or a file can."""

    def dump(self, obj: str) -> Buffer | None:
        return super().dump(obj.replace("\x00", "\ufffd"))


def _configure(connection: psycopg.Connection[Any], _record: object) -> None:
    connection.adapters.register_dumper(str, _WithoutNul)
    connection.execute(SETTINGS)
    connection.commit()


def _begin_writing(connection: Connection) -> None:
    try:
        connection.connection.cursor().execute(f"SELECT pg_advisory_xact_lock({WRITE_LOCK})")
    except psycopg.OperationalError:
        connection.invalidate()  # SQLAlchemy has not seen the error, and would try to roll a dead connection back.
        raise


def _install_queue(connection: Connection) -> None:
    """Procrastinate's schema can be applied only once. Its jobs follow from the log, so an upgrade starts afresh."""
    wanted = version("procrastinate")
    installed = text("SELECT obj_description(oid, 'pg_namespace') FROM pg_namespace WHERE nspname = :name")
    if connection.scalar(installed, {"name": QUEUE_SCHEMA}) != wanted:
        from procrastinate.schema import SchemaManager  # Slow to import, and a terminal has no other use for it.

        connection.connection.cursor().execute(
            f"DROP SCHEMA IF EXISTS {QUEUE_SCHEMA} CASCADE; CREATE SCHEMA {QUEUE_SCHEMA};"
            f"COMMENT ON SCHEMA {QUEUE_SCHEMA} IS '{wanted}'; SET LOCAL search_path = {QUEUE_SCHEMA};"
            + SchemaManager.get_schema()
        )


def _number(name: str) -> int:
    return int.from_bytes(hashlib.blake2b(f"homeroom {name}".encode(), digest_size=7).digest())
