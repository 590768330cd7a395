"""Going on by batch, and handing over to a person."""

import json

import pytest

from bot.service import jobs
from orchestration.models import batches
from tests.bot.conftest import only
from tests.fakes.block_kit import words
from tests.fakes.loopback import until
from tests.fakes.model import ballot, billed_as, completion, turn

pytestmark = only("socket")
QUESTION = "Postgres or DynamoDB? --classroom test"
MODELS = {"default": {"price": {"input": 10, "output": 50}, "max_tokens": 100, "batch_share": 0.5}}
# It fits every form that a debate has.
REPLY = turn("It fits.", options=["Postgres", "DynamoDB"]) | {
    "option": "Postgres",
    "recommendation": "Go.",
    "reasons": ["It fits"],
    "agreed": ["All"],
    "goal": "End",
}


def answer(body, usage=(100, 20)):
    return json.loads(
        completion(json.dumps(REPLY) if "response_format" in body else ballot("Postgres"), usage=usage).body
    )


@pytest.fixture
def tight(bot, configure, monkeypatch):
    """A cap at that share of what the estimate calls enough."""
    for name in ("FIRST_POLL_SECONDS", "LONGEST_POLL_SECONDS", "SETTLE_SECONDS"):
        monkeypatch.setattr(batches, name, 0.01)

    async def start(share, api, tokens=10**6, **keys):
        configure(models=MODELS, **keys)
        await bot.start()
        enough = (await api("POST", "/api/estimate", json={"question": QUESTION}))["enough"]["usd"]
        configure(models=MODELS, budget={"usd": enough * share, "tokens": tokens}, **{"over_budget": "batch"} | keys)
        await bot.start()
        return enough * share

    return start


async def test_what_fits_only_at_batch_prices_goes_by_batch_and_is_charged_so(bot, slack, model, api, tight):
    model.batches.answer = answer
    await tight(0.9, api)
    await bot.decide(QUESTION)
    usage = (await bot.state()).verdict.usage
    assert len(slack.saying("expect the verdict by")) == 1 and not model.calls
    assert usage.calls == len(model.batches.made) and usage.cost == pytest.approx(usage.calls * 0.001)
    await jobs.clear_batches_away(bot.homeroom)
    assert not model.batches.files


async def test_restarts_pauses_and_lost_answers_submit_nothing_twice(bot, slack, model, api, tight):
    model.batches.faults, model.batches.refusals = ["lost"], [401, 500]
    await tight(0.9, api, max_rounds=1)
    await slack.command(QUESTION)
    await until(lambda: model.batches.made)
    await bot.start()
    await slack.click("Interrupt", slack.card)
    await slack.reply("Mind the audit")
    await bot.start()
    await slack.click("Resume")
    model.batches.faults, model.batches.answer = ["dropped"], answer
    await slack.says("waits for a decision")
    state, sent = await bot.state(), [json.dumps(batch["request"]) for batch in model.batches.made]
    assert len(sent) == 1 + 3 + 3 + 1 and "Mind the audit" not in sent[0] and len(state.turns) == 3
    assert state.verdict.usage.cost == pytest.approx(8 * 0.001) and not state.verdict.usage.unconfirmed_tokens


async def test_a_debate_that_outruns_its_estimate_turns_to_batches_and_keeps_its_cap(bot, slack, model, api, tight):
    model.script, model.batches.answer = billed_as(3000, 100), lambda body: answer(body, (3000, 100))
    cap = await tight(1.01, api, max_rounds=9, stop_early=False, summarize_every=0)
    await bot.decide(QUESTION, None)
    assert model.calls and model.batches.made and (await bot.state()).verdict.usage.cost <= cap


async def test_a_token_cap_wraps_up_and_an_ample_budget_needs_no_batch(bot, slack, model, api, tight):
    model.script = billed_as(3000, 100)
    await tight(100, api, tokens=25_000, max_rounds=9, stop_early=False)
    await bot.decide(QUESTION, None)
    assert (await bot.state()).stop_reason == "budget" and not model.batches.made


async def test_a_forgotten_sessions_batch_is_cancelled_and_its_prompt_deleted(bot, slack, model, api, tight):
    await tight(0.9, api)
    await slack.command(QUESTION)
    await until(lambda: model.batches.made)
    await api("DELETE", f"/api/sessions/{(await bot.state()).id}")
    for _ in range(2):
        await jobs.clear_batches_away(bot.homeroom)
    assert [batch["status"] for batch in model.batches.made] == ["cancelled"] and not model.batches.files


async def test_a_person_is_handed_what_is_known_and_what_is_open(bot, slack, model, configure):
    model.script = billed_as(3000, 100)
    configure(over_budget="person", hand_to="UBEN", budget={"tokens": 60_000}, max_rounds=9, stop_early=False)
    await bot.start()
    await bot.decide(QUESTION, None)
    known, still_open = words(await slack.says("handed to you")).split("Known")[1].split("Open")
    assert "So far: Postgres" in known and "Money needs transactions" in known
    assert "Postgres (Ada, Bo) · DynamoDB (Cy)" in still_open and "How many invoices" in still_open
    assert slack.notified.count("UBEN") == 1
