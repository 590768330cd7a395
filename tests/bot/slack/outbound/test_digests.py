"""Digests, reminders and lapses, on a controlled clock."""

from functools import partial

import pytest

from bot.service import jobs
from bot.slack.client.api import Refused
from bot.slack.views import digests as views
from bot.slack.views import rich_text
from storage import schedules
from tests.bot.conftest import only
from tests.fakes.block_kit import controls, nodes, words
from tests.fakes.loopback import until
from tests.fakes.slack_api import Fault

pytestmark = only("socket")


@pytest.fixture
def tick(bot, configure, clock):
    """Run the jobs that look at the clock, to their end."""
    configure(max_rounds=1)

    async def run():
        await jobs.chase_approvals(bot.homeroom)
        await jobs.notices.post_digests(bot.workspace)

    return run


def digests(slack):
    return slack.saying("Digest since")


async def test_a_digest_lists_what_the_database_holds_and_calls_no_model(bot, slack, model, tick, clock):
    await bot.start()
    assert "no digest" in await slack.command("digest")
    assert "Next: Monday 2027-02-01 at 09:00" in await slack.command("digest daily 9:00")
    assert "America/New_York" in await slack.command("digest", user="UBEN")
    cards = [
        await bot.decide("Billing <!channel>?"),
        await bot.decide("Search?", "Reject"),
        await bot.decide("Queue?", None),
    ]
    await bot.decide("Elsewhere?", channel="C2")
    calls, slack.notified = len(model.calls), []
    clock("2027-02-01 14:00")
    await tick()
    (digest,) = digests(slack)
    for said in (
        "Decisions (1)",
        "approved by Ann\nPostgres: Run billing on one managed database.",
        "Search? · Rejected by Ann",
        "EST\n\nNeeds someone (1)Queue?",
        "In dispute: Postgres (Ada, Bo) against DynamoDB (Cy)",
        "(price unknown) in 29 calls",
    ):
        assert said in words(digest)
    links = {node["url"] for node in nodes(digest["blocks"]) if node.get("type") == "link"}
    assert links == {f"https://example.slack.com/archives/C1/p{card['ts'].replace('.', '')}" for card in cards}
    assert "Elsewhere" not in words(digest) and len(model.calls) == calls and not slack.notified

    clock("2027-02-02 14:00")  # Only the reminder has happened since.
    await tick()
    assert len(digests(slack)) == 1


@pytest.mark.parametrize(
    ("eve", "too_early", "due"),
    [
        ("2027-03-13 15:00", "2027-03-14 12:59", "2027-03-14 13:00"),
        ("2027-11-06 15:00", "2027-11-07 13:59", "2027-11-07 14:00"),
    ],
)
async def test_nine_stays_nine_across_daylight_saving(bot, slack, tick, clock, eve, too_early, due):
    clock(eve)
    await bot.start()
    await slack.command("digest daily 9am")
    await bot.decide("Billing?")
    clock(too_early)
    await tick()
    assert not digests(slack)
    clock(due)
    await tick()
    await tick()
    assert len(digests(slack)) == 1


async def test_downtime_gives_one_catch_up_through_the_scheduler(bot, slack, tick, clock):
    await bot.start()
    await slack.command("digest daily 9:00")
    await bot.decide("Billing?")
    await bot.stop()
    clock(days=5)
    await bot.start()
    await slack.says("Decisions (1)")
    await bot.start(tick=1)
    await bot.decide("Search?")
    assert len(digests(slack)) == 1 and "2027-02-06 at 09:00" in await slack.command("digest")
    clock(days=1)
    await until(lambda: len(digests(slack)) == 2)
    assert "Billing?" not in words(digests(slack)[1])


async def test_a_lost_reply_posts_once_and_off_posts_nothing(bot, slack, tick, clock):
    await bot.start(tick=1)
    await slack.command("digest daily 9:00")
    await bot.decide("Billing?")
    slack.echo_posts = False
    slack.faults += [Fault("chat.postMessage", "lost", lambda post: "Digest" in post["text"])]
    clock(days=1)
    await slack.says("Digest since")

    async def all_posted():
        return not await bot.homeroom.database.read(partial(schedules.unposted, kinds=["digest"]))

    await until(all_posted)
    assert "is off" in await slack.command("digest off")
    await bot.decide("Search?")
    clock(days=1)
    await tick()
    assert len(digests(slack)) == 1


async def test_digest_now_and_a_channel_without_the_bot(bot, slack, tick):
    await bot.start()
    await slack.command("digest now")
    await slack.whispered("UANN", "nothing to report")
    await bot.decide("Billing?")
    for _ in range(2):
        await slack.command("digest now", trigger="same")
    await slack.says("Decisions (1)")
    await tick()
    assert len(digests(slack)) == 1
    assert "/invite" in await slack.command("digest daily 9:00", channel="C9")


async def test_a_waiting_approval_gets_one_reminder_and_lapses_after_seven_days(bot, slack, tick, clock, configure):
    configure(max_rounds=1, approvers=["UBEN"])
    await bot.start()
    stale = dict(await bot.decide("Billing?", None))
    for days in (0.9, 0.2, 2, 3.8):
        clock(days=days)
        await tick()
    await slack.says("still waits")
    assert (await bot.state()).status == "waiting"
    clock(days=0.2)
    await tick()
    await slack.card_says("Lapsed undecided")
    await until(lambda: not any(map(controls, slack.messages)))
    assert slack.notified == ["UANN", "UBEN"] and len(slack.saying("still waits")) == 1
    await slack.click("Approve", stale, user="UBEN")
    await slack.whispered("UBEN", "has lapsed")
    assert (await bot.state()).approvals.decision is None


async def test_a_refused_digest_leaves_its_period_to_the_next(bot, slack, tick, clock):
    await bot.start()
    await slack.command("digest daily 9:00")
    await bot.decide("Billing?")
    slack.faults.append(Fault("chat.postMessage", "not_in_channel", lambda post: "Digest" in post["text"]))
    clock(days=1)
    with pytest.raises(Refused):
        await tick()
    clock(days=1)
    await tick()
    assert len(slack.saying("Decisions (1)")) == 1


async def test_a_long_digest_is_three_messages_at_most_and_the_rest_is_a_click_away(bot, slack, tick, monkeypatch):
    monkeypatch.setattr(rich_text, "MESSAGE_CHARACTERS", 900)
    monkeypatch.setattr(views, "LINES_A_PAGE", 20)
    await bot.start()
    for number in range(14):
        await bot.decide(f"Question {number}, {'at length ' * 10}?", "Approve" if number else None)
    before = len(slack.messages)
    await slack.command("digest now")
    await slack.click("See all of it")
    posted = [words(message) for message in slack.messages[before:] if "Question" in words(message)]
    assert len(posted) <= 3 and "Needs someone (1)Question 0" in posted[0] and "Question 1," not in posted[0]
    assert all(f"Question {number}," in words(slack.views[-1]) for number in range(14))
    await slack.press("8 more")
    assert "Decisions" not in words(slack.views[-1]) and "Spend" in words(slack.views[-1])
