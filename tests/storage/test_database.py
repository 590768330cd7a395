import asyncio
import random
import sqlite3
from contextlib import closing
from functools import partial

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import event
from sqlmodel import SQLModel

from storage import channels, lanes
from storage.database import Database, StorageError, mark_erasure
from storage.tables import ChannelRow


async def test_the_migrations_build_exactly_the_tables(database):
    def differences(transaction):
        return compare_metadata(MigrationContext.configure(transaction.connection()), SQLModel.metadata)

    assert await database.read(differences) == []


@pytest.mark.sqlite
async def test_commits_are_durable_and_the_file_is_private(database):
    def pragmas(transaction):
        return [
            transaction.connection().exec_driver_sql(f"PRAGMA {name}").scalar()
            for name in ("journal_mode", "synchronous")
        ]

    assert await database.read(pragmas) == ["wal", 2]
    assert database.path.stat().st_mode & 0o077 == 0


async def test_writes_that_arrive_together_share_a_commit_and_urgent_ones_go_first(database):
    seen = []

    def note(name):
        return lambda transaction: seen.append((name, transaction))

    await asyncio.gather(database.write(note("turn")), database.write(note("click"), urgent=True))
    assert [name for name, _ in seen] == ["click", "turn"] and seen[0][1] is seen[1][1]


async def test_a_failing_write_is_rolled_back_and_spares_its_neighbours(database):
    def bad(transaction):
        channels.set_brief(transaction, "bad", "half done")
        raise ValueError

    good = partial(channels.set_brief, channel="good", brief="kept")
    results = await asyncio.gather(database.write(bad), database.write(good), return_exceptions=True)
    assert isinstance(results[0], ValueError)
    assert [(await database.read(partial(channels.get, channel=name))).brief for name in ("bad", "good")] == [
        "",
        "kept",
    ]


@pytest.mark.sqlite
async def test_a_database_from_a_newer_release_is_refused(database):
    with closing(sqlite3.connect(database.path)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '999'")
    with pytest.raises(StorageError, match="newer Homeroom"):
        Database(f"sqlite:///{database.path}")


@pytest.mark.parametrize(
    "url", ["homeroom.db", "sqlite://", "mysql://user:secret@host/db", "sqlite:///notes.txt", "sqlite:///."]
)
def test_an_unusable_database_names_the_setting(folder, url):
    (folder / "notes.txt").write_text("Not a database. " * 100)
    with pytest.raises(StorageError, match="HOMEROOM_DATABASE_URL") as raised:
        Database(url)
    assert "secret" not in str(raised.value)


async def test_a_lane_allows_a_burst_keeps_a_pause_and_survives_a_clock_set_back(database, clock):
    take = partial(lanes.take, name="C1", interval=1000)
    assert [bool(await database.write(take)) for _ in range(4)] == [False, False, False, True]
    await database.write(partial(lanes.back_off, name="C1", interval=1000, seconds=5000))
    clock(seconds=4000)
    assert await database.write(take)
    clock(days=-1)
    assert not await database.write(take)


async def test_a_row_survives_the_retry_after_a_neighbours_refusal(database):
    def refuse(_):
        raise ValueError

    row = ChannelRow(id="C1", brief="kept")
    writes = database.write(lambda transaction: transaction.add(row)), database.write(refuse)
    await asyncio.gather(*writes, return_exceptions=True)
    assert (await database.read(partial(channels.get, channel="C1"))).brief == "kept"


@pytest.mark.sqlite
@pytest.mark.parametrize("large", [False, True])
async def test_erased_rows_leave_no_copy_in_the_pages_that_they_were_moved_from(database, monkeypatch, large):
    if large:
        monkeypatch.setattr("storage.sqlite.MOST_BYTES_TO_REWRITE", 0)
    chance = random.Random(1)
    names = [f"{chance.random()}" for _ in range(600)]

    def write(transaction):
        for name in names:  # Growing rows make pages split.
            channels.set_brief(transaction, name, "Zanzibar")
        for name in chance.sample(names, len(names)):
            channels.set_brief(transaction, name, "Zanzibar " * chance.randint(2, 30))
            transaction.flush()

    def erase(transaction):
        mark_erasure(transaction)
        for name in names:
            channels.set_brief(transaction, name, "x" * len(channels.get(transaction, name).brief))

    await database.write(write)
    await database.write(erase)
    assert (b"Zanzibar" in database.path.read_bytes()) == large
    await (restarted := Database(Database.url_of(database.path))).scrub()
    await restarted.close()
    assert b"Zanzibar" not in database.path.read_bytes()


@pytest.mark.sqlite
async def test_a_scrub_that_a_reader_held_up_is_finished_later(database):
    def erase(transaction):
        mark_erasure(transaction)
        channels.set_brief(transaction, "C1", "")

    await database.write(partial(channels.set_brief, channel="C1", brief="Zanzibar"))
    event.listen(
        database.backend.reading, "checkout", lambda connection, *_: connection.execute("PRAGMA busy_timeout=0")
    )
    with closing(sqlite3.connect(database.path, isolation_level=None)) as reader:
        reader.executescript("PRAGMA wal_checkpoint(TRUNCATE); BEGIN; SELECT * FROM channels")
        await database.write(erase)
        assert b"Zanzibar" in database.path.read_bytes()
    await database.scrub()
    assert b"Zanzibar" not in database.path.read_bytes()
