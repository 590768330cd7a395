import asyncio
from contextlib import closing
from functools import partial

import psycopg
import pytest

from bot.app import planning
from bot.app.ask import Ask
from bot.app.settings import Settings
from orchestration.models.ledger import Charge, Payer
from orchestration.people import actions
from storage import channels, spending
from storage.backend import current_job
from storage.database import Database, StorageError, TakenOver
from storage.postgres import WRITE_LOCK
from storage.queue import evict_frozen_writer
from tests.fakes.loopback import until
from tests.orchestration.conftest import ANN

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


async def test_a_writer_frozen_in_a_batch_of_statements_is_evicted(pair):
    with closing(psycopg.connect(Settings.load().database_url)) as frozen:
        frozen.execute("SELECT pg_advisory_xact_lock(%s)", [WRITE_LOCK])
        frozen.pgconn.enter_pipeline_mode()
        frozen.pgconn.send_query_params(b"SELECT 1", None)
        frozen.pgconn.send_flush_request()
        frozen.pgconn.flush()
        written = pair[0].write(partial(channels.set_brief, channel="C1", brief="through"))

        async def gets_through():
            await pair[1].read(evict_frozen_writer)
            return written.done()

        await until(gets_through)
    assert (await pair[1].read(partial(channels.get, channel="C1"))).brief == "through"


async def test_a_call_waits_for_another_processs_worst_case_to_shrink(open_app, model, configure):
    configure(budgets={"month": {"tokens": 100_000}})
    here, there = await open_app(), await open_app()
    session = await actions.start(there.sessions, await planning.for_operator(there, Ask("Ship?"), ANN))

    async def second_call():
        async with here.ledger.reserve(Payer("turn", "Bo"), "m", Charge(60_000), timeout=600):
            return "admitted"

    async with there.ledger.reserve(Payer("turn", "Ada", session=session.id), "m", Charge(60_000)) as booking:
        waiting = asyncio.create_task(second_call())
        assert not (await asyncio.wait([waiting], timeout=1))[0]
        booking.settle(Charge(1000))
    assert await waiting == "admitted"


def test_an_empty_database_is_not_taken_for_homerooms(postgres):
    with pytest.raises(StorageError, match="There is no database"):
        Database(postgres.new_database(), existing=True)
