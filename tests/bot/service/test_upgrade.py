"""What was under way at an upgrade goes on. The release itself wrote the fixture, with `make_unfinished`."""

import json
import shutil
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import pytest

from storage import classrooms
from storage.tables import ClassroomRow
from tests.bot.conftest import only
from tests.conftest import AGENTS
from tests.fakes.block_kit import controls, words
from tests.fakes.loopback import until

FIXTURE = Path(__file__).parents[2] / "storage/formats/unfinished/1.db"
pytestmark = [pytest.mark.sqlite, only("socket")]


@pytest.fixture
async def upgraded(bot, slack, folder, clock, configure):
    configure(memory={"recall": 0})
    shutil.copy(FIXTURE, folder / "homeroom.db")
    before = json.loads(FIXTURE.with_suffix(".json").read_text(encoding="utf-8"))
    slack.messages += before["messages"]
    clock(datetime.fromtimestamp(before["at"] + 60, UTC).isoformat())
    await bot.start()
    return {words(card).partition(":")[0]: card for card in slack.cards}


@pytest.mark.parametrize(("name", "calls"), [("Waits", 0), ("Half", 0), ("Paused", 5)])
async def test_a_session_goes_on_with_no_post_lost_or_doubled(upgraded, slack, model, name, calls):
    card = upgraded[name]
    if name == "Paused":
        await slack.click("Resume", card)
    await until(lambda: "Approve" in controls(card) and "Approve" in controls(slack.thread(card)[-1]))
    await slack.click("Approve", slack.thread(card)[-1])
    await until(lambda: not any(map(controls, [card, *slack.thread(card)])))
    thread = slack.thread(card)
    speakers = [message["username"] for message in thread if "username" in message]
    # The release posted a verdict as two messages.
    assert sorted(speakers) == ["Ada", "Ada", "Bo", "Bo", "Cy", "Cy", *["Moderator"] * (2 if calls else 3)]
    notices = [words(message) for message in thread if "username" not in message]
    expected = [*["Paused by Ann", "Resumed by Ann"] * (name == "Paused"), "waits for a decision", "Approved by Ann"]
    assert all(text in notice for text, notice in zip(expected, notices, strict=True))
    assert len(model.calls) == calls and len(slack.cards) == 3


async def test_a_stored_classroom_loses_only_the_keys_of_other_modes(upgraded, bot):
    (row,) = await bot.homeroom.database.read(classrooms.all_stored)
    assert list(row.definition) == ["description", "instructions", "mode", "agents"]
    assert [list(agent) for agent in row.definition["agents"]] == [["name", "role", "avatar"]] * 4
    assert (await bot.decide("Will it fail? --classroom steps")) and (await bot.state()).classroom.mode == "pipeline"


async def test_a_bad_stored_classroom_takes_no_other_down_and_can_be_mended(bot, slack, api):
    await bot.start()
    stored = {
        "bad": {"agents": AGENTS, "read_back": True},
        "gone": {"mode": "quiz", "agents": AGENTS},
        "outer": {"agents": [{"name": "Inner", "classroom": "bad"}]},
    }
    for name, definition in stored.items():
        row = ClassroomRow(name=name, owner="UANN", version=1, definition=definition)
        await bot.homeroom.database.write(partial(classrooms.save, row=row))
    await bot.start()
    await bot.decide("Billing?")
    for name in ("bad", "outer"):
        assert "`read_back` belongs to `mode: coordinator`" in await slack.command(f"Search? --classroom {name}")
    assert "“gone” cannot be used" in await api("GET", "/classrooms")
    await api("DELETE", "/api/classrooms/gone")
    await slack.command("edit bad")
    assert not await slack.submit()
    await bot.decide("Search? --classroom bad")
    assert not (await bot.homeroom.directory()).unusable
