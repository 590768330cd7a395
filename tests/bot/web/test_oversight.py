"""The audit, erased bytes in a busy file, and the track record."""

from functools import partial

import pytest

from bot.service import jobs
from orchestration.reports.track_record import track_record
from storage import decisions, sqlite
from storage.forgetting import unscrubbed_since
from storage.tables import MarkRow
from tests.bot.conftest import only
from tests.conftest import AGENTS, SHOP

pytestmark = only("socket")


async def audit(api):
    return [(act["by"]["name"], act["what"]) for act in (await api("GET", "/api/audit"))["items"]][::-1]


async def test_forgetting_keeps_who_did_what_without_the_words(bot, slack, api, stored):
    await bot.start()
    await bot.decide("Zanzibar or Timbuktu?", None)
    await slack.reply("Zanzibar is cheap", user="UBEN")
    await slack.click("Approve", slack.card)
    before = (await api("GET", "/api/audit"))["items"]
    await slack.command("forget channel", user="UADMIN")
    await slack.submit("UADMIN")
    after = (await api("GET", "/api/audit"))["items"]
    assert [(act["at"], act["by"], act["kind"]) for act in after[1:]] == [
        (act["at"], act["by"], act["kind"]) for act in before
    ]
    assert (await audit(api))[-2:] == [
        ("Ann", "Approved, in a session since forgotten"),
        ("Adele", "Forgot the session"),
    ]
    assert b"Zanzibar" not in stored() and "Forgot the session" in await api("GET", "/audit")


async def test_changes_to_classrooms_and_grants_are_recorded_once(bot, api, configure, shop):
    for agents in (AGENTS, AGENTS, [AGENTS[0] | {"tools": ["refund"], "briefing": "Layoffs"}, *AGENTS[1:]]):
        configure(agents=agents, tools=SHOP)
        await bot.start()
    await api("PUT", "/api/classrooms/ours", json={"agents": [AGENTS[0] | {"tools": ["stock"]}]})
    await api("PUT", "/api/classrooms/ours?version=1", json={"agents": [AGENTS[0] | {"role": "Layoffs"}]})
    await api("DELETE", "/api/classrooms/ours")
    assert await audit(api) == [
        ("The config file", "Set the classroom “test”."),
        ("The config file", "Set the classroom “test”. Ada's tools: unset → refund. Changed: Ada's briefing."),
        ("Operator", "Made the classroom “ours”. Ada's tools: unset → stock."),
        ("Operator", "Changed the classroom “ours”. Ada's tools: stock → unset. Changed: Ada's role."),
        ("Operator", "Deleted the classroom “ours”."),
    ]


@pytest.mark.sqlite
async def test_a_large_file_that_is_never_quiet_is_rewritten_within_a_day(bot, api, clock, monkeypatch):
    monkeypatch.setattr(sqlite, "MOST_BYTES_TO_REWRITE", 0)
    await bot.start()
    await api("DELETE", f"/api/sessions/{(await api.ask())['id']}")
    for hours, is_left in ((23, True), (1.1, False)):
        clock(hours=hours)
        await api.ask()
        await jobs.scrub(bot.homeroom)
        assert bool(await bot.homeroom.database.read(unscrubbed_since)) == is_left


@pytest.mark.parametrize(
    ("questions", "sure", "judged"), [(19, 0.95, None), (20, 0.95, "too high"), (20, 0.6, "about right")]
)
async def test_a_track_record_claims_nothing_on_a_handful(open_app, configure, transport, questions, sure, judged):
    database = (await open_app()).database
    for number in range(questions):
        mark = MarkRow(
            question=str(number), kind="model", name="m", source="eval", was_right=bool(number % 2), confidence=sure
        )
        await database.write(partial(decisions.set_marks, question=str(number), marks=[mark]))
    (record,) = await track_record(database)
    assert (record.questions, record.confidence, record.interval is None) == (questions, judged, judged is None)
