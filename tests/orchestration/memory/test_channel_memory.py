"""The jobs behind a channel's memory."""

import asyncio
from functools import partial

import pytest
from sqlmodel import select

from bot.service import jobs
from orchestration.log import events
from orchestration.memory import compaction
from orchestration.people import actions
from orchestration.people.forgetting import apply_retention, forget
from storage import direct
from storage.forgetting import forget_session
from storage.tables import MemoryRow
from tests.fakes.loopback import until
from tests.fakes.model import error
from tests.orchestration.conftest import ANN, rest


@pytest.fixture
async def two_decided(begin, clock):
    sessions = []
    for question in ("Zanzibar for billing?", "Timbuktu for search?"):
        sessions.append(session := await begin(question, again=bool(sessions), max_rounds=1))
        await actions.act(session, "approve", ANN, request=(await rest(session)).approvals.request)
        await rest(session)
    await compaction.remember_sessions(begin.homeroom.database, begin.homeroom.sessions)
    return begin.homeroom, sessions


async def rows(homeroom):
    return await homeroom.database.read(lambda transaction: list(transaction.exec(select(MemoryRow))))


async def test_old_summaries_are_rolled_up_once_and_decisions_keep_their_words(two_decided, model, clock):
    homeroom, _ = two_decided
    await homeroom.memory.embed_all()
    before, roll_up = await rows(homeroom), partial(compaction.roll_up, homeroom.database, homeroom.door)
    await roll_up()
    assert not model.of("roll_up")
    clock(days=70)
    model.script = lambda call: error(500)
    await roll_up()
    assert await rows(homeroom) == before
    model.script, model.calls = lambda call: None, []
    await roll_up()
    await roll_up()
    after = await rows(homeroom)
    assert after[:2] == before and [row.kind for row in after[2:]] == ["week", "month"] and len(model.calls) == 2
    assert (before[0].decision, before[0].decided_by) == ("Postgres: Run billing on one managed database.", "Ann")


async def test_an_idle_session_is_remembered_as_undecided(begin, model, clock):
    model.hold(lambda call: call.round == 2)
    await begin()
    await until(lambda: model.of("turn", round=2))
    remember = partial(compaction.remember_sessions, begin.homeroom.database, begin.homeroom.sessions)
    assert await remember() == 0
    clock(hours=2)
    assert (await remember(), await remember()) == (1, 0)
    assert [(row.outcome, row.decision) for row in await rows(begin.homeroom)] == [(None, None)]


@pytest.mark.parametrize("moment", ["after", "during_roll_up", "during_embedding"])
async def test_forgetting_removes_what_was_rolled_up_also_against_a_running_job(
    two_decided, model, clock, stored, moment
):
    homeroom, (first, second) = two_decided
    clock(days=20)
    model.script = lambda call: {"points": ["They spoke of Zanzibar"]}
    release = model.hold(lambda call: moment == "during_roll_up")
    if moment == "during_embedding":
        model.on_embed, model.embedded = lambda texts: release.wait(), []

    async def job():
        await compaction.roll_up(homeroom.database, homeroom.door)
        await homeroom.memory.embed_all()

    running = asyncio.create_task(job())
    await until(lambda: {"after": running.done(), "during_roll_up": model.of("roll_up")}.get(moment, model.embedded))
    await forget(homeroom.database, homeroom.sessions, lambda _: [first.id], ANN)
    release.set()
    await running
    assert [row.id for row in await rows(homeroom)] == [second.id] and b"Zanzibar" not in stored()


async def test_retention_erases_only_what_is_older_and_frees_no_budget(two_decided, begin, clock, stored):
    homeroom, _ = two_decided
    clock(days=20)
    await rest(await begin("Newer?", again=True))
    spent = await homeroom.ledger.month_so_far()
    await apply_retention(homeroom.database, homeroom.sessions, 10)
    assert not await rows(homeroom) and b"Zanzibar" not in stored() and b"Newer?" in stored()
    assert await homeroom.ledger.month_so_far() == spent


@pytest.mark.sqlite
async def test_a_large_file_is_rewritten_after_a_quiet_hour(two_decided, clock, monkeypatch):
    async def has_free_pages():
        await jobs.scrub(homeroom)
        return bool(await homeroom.database.read(lambda t: direct.execute(t, "PRAGMA freelist_count").fetchall()[0][0]))

    homeroom, sessions = two_decided
    monkeypatch.setattr("storage.sqlite.MOST_BYTES_TO_REWRITE", 0)
    await homeroom.database.write(partial(forget_session, session_id=sessions[0].id))
    assert await has_free_pages()
    clock(minutes=61)
    assert not await has_free_pages()


async def test_a_debate_goes_on_and_says_so_when_the_memory_cannot_be_searched(two_decided, begin, model):
    async def down(texts):
        return error(503)

    model.on_embed = down
    state = await rest(await begin("Zanzibar for billing, again?", again=True))
    assert state.verdict and "HTTP 503" in state.last(events.Recalled).error
