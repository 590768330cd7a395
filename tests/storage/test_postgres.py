import asyncio
from functools import partial

import pytest

from bot.settings import Settings
from storage import channels, spending
from storage.backend import current_job
from storage.database import Database, StorageError, TakenOver

pytestmark = [pytest.mark.external, pytest.mark.postgres]


@pytest.fixture
async def pair():
    """Opened at the same moment, as by two processes."""
    opened = await asyncio.gather(*(asyncio.to_thread(Database, Settings.load().database_url) for _ in range(2)))
    yield opened
    for database in opened:
        await database.close()


async def test_what_a_writer_has_checked_holds_against_other_processes(pair):
    def spend_under_a_cap(transaction):
        if spending.totals(transaction, ["month"])["month"][0] < 3 * 10**10:
            spending.add(transaction, ["month"], 10**9, 0)

    async def keep_spending(database):
        for _ in range(40):
            await database.write(spend_under_a_cap)

    await asyncio.gather(*map(keep_spending, pair))
    assert await pair[0].read(partial(spending.totals, accounts=["month"])) == {"month": (3 * 10**10, 0)}


async def test_a_job_that_was_taken_away_cannot_write_as_the_owner(pair):
    brief = partial(channels.set_brief, channel="C1", brief="late")
    current_job.set(12345)
    with pytest.raises(TakenOver):
        await pair[0].write(brief, as_owner=True)
    assert (await pair[1].read(partial(channels.get, channel="C1"))).brief == ""


async def test_an_outage_is_explained_and_a_restart_is_survived(pair, postgres):
    brief = partial(channels.set_brief, channel="C1", brief="a\x00b")
    await pair[0].write(brief)
    await pair[1].write(brief)
    postgres.crash()
    try:
        with pytest.raises(StorageError, match="Check that the server is up"):
            await pair[0].write(brief)
    finally:
        postgres.start()
    for database in pair:
        await database.write(brief)
        assert (await database.read(partial(channels.get, channel="C1"))).brief == "a\ufffdb"


def test_a_database_that_cannot_hold_every_text_is_refused(postgres):
    with pytest.raises(StorageError, match="createdb --encoding UTF8"):
        Database(postgres.new_database("ENCODING LATIN1"))


@pytest.mark.parametrize("password", ["secret", "p@ss-secret", "secret%40"])
def test_no_error_shows_the_password(postgres, password):
    with pytest.raises(StorageError, match="HOMEROOM_DATABASE_URL") as raised:
        Database(f"postgres://homeroom:{password}@127.0.0.1:{postgres.port}/missing")
    assert "secret" not in str(raised.value)
