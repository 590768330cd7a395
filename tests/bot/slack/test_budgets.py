import pytest

from bot.slack.outbound import notices
from orchestration.models.ledger import Charge, Payer
from tests.bot.conftest import only
from tests.fakes.block_kit import controls, words
from tests.fakes.loopback import until
from tests.fakes.model import billed_as

pytestmark = only("socket")

# The fake reports 100 tokens in and 20 out, which is 0.2 cents a call.
PRICED = {"default": {"price": {"input": 10, "output": 50}, "max_tokens": 100}}


@pytest.fixture
def priced(configure):
    return lambda **more: configure(models=PRICED, **more)


async def spend(bot, usd):
    async with bot.homeroom.ledger.reserve(Payer("earlier", "someone"), "small", Charge(cost=usd)):
        pass


async def test_the_form_and_the_card_show_the_estimate_and_the_spend(bot, slack, model, priced):
    priced(max_rounds=1)
    release = model.hold(lambda call: call.kind == "turn")
    await bot.start()
    await slack.command("")
    first = words(slack.views[0])
    assert "Expected: about" in first and "At most: 200,000 tokens ($1.00)" in first
    await slack.change(budget="0.5", rounds="3")
    assert "($0.50)" in words(slack.views[0])
    await slack.change(budget="5")
    assert "Only an admin" in words(slack.views[0])
    assert "Only an admin" in (await slack.submit(text="Billing?", budget="5"))["text"]
    await slack.submit(text="Billing?", budget="0.5")
    await slack.card_says("Spent: 600 tokens ($0.01) in 5 calls · Expected")
    assert "($0.50)" in words(slack.card)
    release.set()
    await slack.card_says("Spent: 1,080 tokens ($0.0180) in 9 calls")


async def test_out_of_budget_wraps_up_and_only_an_admin_extends_past_the_classroom(bot, slack, model, priced):
    model.script = billed_as(1000, 100)
    priced(max_rounds=50, stop_early=False, summarize_every=0, budget={"usd": 0.40, "tokens": 10**6})
    await bot.start()
    assert "Only an admin" in await slack.command("Billing? --budget 2")
    await bot.decide("Billing? --budget 0.30", None)
    assert "the budget had no room" in words(slack.card) and slack.saying("Run billing on one")
    assert list(controls(slack.card))[:3] == ["Approve", "Extend budget", "Reject"]
    for verdicts, user, cap in ((2, "UBEN", "$0.40"), (3, "UADMIN", "$0.80")):
        turns = len((await bot.state()).turns)
        await slack.click("Extend budget", slack.card, user=user)
        await slack.says(f"extended the budget to {cap}")
        await until(lambda verdicts=verdicts: len(slack.saying("Blind ballots:")) == verdicts)
        await slack.card_says("Waiting for a decision")
        assert len((await bot.state()).turns) > turns
        await slack.click("Extend budget", slack.card)
        await slack.whispered("UANN", "Only an admin")


async def test_admins_are_warned_once_at_80_percent_and_nothing_passes_the_month(bot, slack, model, priced, clock):
    priced(max_rounds=1, budgets={"month": {"usd": 1, "tokens": 10**6}}, admins=["UBEN"])
    await bot.start()
    await bot.decide("Billing?")
    await notices.warn_admins(bot.workspace)
    assert not slack.saying("monthly budget")
    await spend(bot, 0.8)
    for _ in range(2):
        await notices.warn_admins(bot.workspace)
    assert sorted(message["channel"] for message in slack.saying("$0.82 of $1.00")) == ["DUADMIN", "DUBEN"]

    await spend(bot, 0.17)
    calls = len(model.calls)
    await slack.command("Search? --budget 500", user="UADMIN")
    await slack.card_says("Out of budget · The workspace's budget for this month is used up")
    assert len(model.calls) == calls and "Extend budget" not in controls(slack.card)
    clock("2027-03-01 00:00")
    await slack.click("Resume", slack.card)
    await slack.card_says("Waiting for a decision")
