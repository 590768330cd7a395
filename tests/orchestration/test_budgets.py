import json
import random

import pytest

from orchestration import actions
from orchestration.budgets.ledger import total
from storage import calls
from tests.conftest import AGENTS
from tests.fakes.model import completion, default_reply, error
from tests.orchestration.conftest import ANN, rest

PRICE = {"input": 3, "output": 15}
LONG = {"max_rounds": 50, "stop_early": False}


class Meter:
    """A provider that bills up to the most it can, fails at random, and keeps its own bill."""

    def __init__(self, chance):
        self.chance, self.bill = chance, []

    def __call__(self, call):
        luck = self.chance.random()
        if luck < 0.05:
            return error(429)
        most = (len(call.prompt.encode()), call.body["max_tokens"])
        tokens = [self.chance.choice([limit, self.chance.randint(1, limit)]) for limit in most]
        self.bill.append((call, sum(tokens), (tokens[0] * PRICE["input"] + tokens[1] * PRICE["output"]) / 1e6))
        if luck < 0.12:
            return error(504)
        return completion("{" if luck < 0.2 else json.dumps(default_reply(call)), usage=luck < 0.8 and tokens)

    def within(self, cap, matches=lambda call: True):
        lines = [line for line in self.bill if matches(line[0])]
        return sum(line[1] for line in lines) <= cap["tokens"] and sum(line[2] for line in lines) <= cap["usd"]


@pytest.mark.parametrize("seed", range(12))
async def test_no_run_passes_any_cap(begin, model, seed):
    chance = random.Random(seed)
    model.script = meter = Meter(chance)

    def cap(scale):
        return {"tokens": int(chance.uniform(5, 60) * 1000 * scale), "usd": chance.uniform(0.03, 0.3) * scale}

    session, agent, day, month = cap(1), cap(0.25), cap(2), cap(3)
    config = {
        "models": {"default": {"price": PRICE, "max_tokens": chance.choice([100, 500])}},
        "budgets": {"channel_day": day, "month": month},
        "agents": [AGENTS[0] | {"budget": agent}, *AGENTS[1:]],
        "order": chance.choice(["parallel", "in_turn"]),
    }
    places = {"计费一?": "C1", "Two?": "C1", "Three?": "C2"}
    sessions = [
        await begin(question, channel=channel, again=number > 0, budget=session, **config, **LONG)
        for number, (question, channel) in enumerate(places.items())
    ]
    await actions.steer(sessions[0], ANN, "Ada, why?")
    states = [await rest(running) for running in sessions]
    assert all(state.stop_reason == "budget" for state in states)
    assert meter.within(month) and meter.within(day, lambda call: "Three?" not in call.prompt)
    for question in places:
        assert meter.within(session, lambda call, question=question: question in call.prompt)
        assert meter.within(agent, lambda call, question=question: question in call.prompt and call.agent == "Ada")


async def test_enough_is_kept_back_for_the_verdict_also_with_no_usage_and_no_price(begin, model):
    model.script = lambda call: completion(json.dumps(default_reply(call)), usage=False)
    state = await rest(await begin(budget={"tokens": 60_000}, **LONG))
    usage = state.verdict.usage
    assert state.stop_reason == "budget" and state.verdict.reasons and state.extendable
    assert 45_000 < usage.input_tokens + usage.output_tokens <= 60_000 and usage.cost is None


async def test_an_agent_out_of_budget_sits_out_and_the_verdict_says_so(begin, model):
    agents = [AGENTS[0] | {"budget": {"tokens": 3000}}, *AGENTS[1:]]
    state = await rest(await begin(agents=agents, models={"default": {"max_tokens": 100}}, max_rounds=8))
    assert 0 < len(model.of("turn", "Ada")) < len(model.of("turn", "Bo")) == 8
    assert "Ada used up its own budget and sat out." in state.verdict.caveats


async def test_a_budget_too_small_for_one_call_calls_nothing(begin, model):
    state = await rest(await begin(budget={"tokens": 500}))
    assert (state.stop_reason, state.extendable, model.calls) == ("budget", True, [])


async def test_a_published_price_is_used(begin, monkeypatch):
    monkeypatch.setenv("HOMEROOM_MODEL", "gpt-4o-mini")
    session = await begin(max_rounds=1)
    await rest(session)
    rows = await begin.homeroom.database.read(lambda transaction: calls.of_session(transaction, session.id))
    assert total(rows).cost == pytest.approx(5 * (100 * 0.15 + 20 * 0.60) / 1e6)
