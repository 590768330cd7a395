import random
import re
from pathlib import Path

import pytest

from bot.app import planning
from bot.app.ask import Ask
from orchestration.base.errors import Refusal
from orchestration.files.store import checked
from orchestration.log import events
from orchestration.models.ledger import total
from orchestration.people import actions
from storage import calls, files, spending
from storage.tables import FileRow
from tests.conftest import AGENTS
from tests.fakes.loopback import until
from tests.fakes.model import completion, error, usual_text
from tests.orchestration.conftest import ANN, attend, rest, turns_in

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
        # A call that is cut off is bounded by its syllables, of which no real tokenizer makes a token a byte.
        most = (len(call.prompt.encode()) // (2 if luck < 0.12 else 1), call.body["max_tokens"])
        tokens = [self.chance.choice([limit, self.chance.randint(1, limit)]) for limit in most]
        self.bill.append((call, sum(tokens), (tokens[0] * PRICE["input"] + tokens[1] * PRICE["output"]) / 1e6))
        if luck < 0.12:
            return error(504)
        return completion("{" if luck < 0.2 else usual_text(call), usage=luck < 0.8 and tokens)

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
    for launchable in (session, month):
        launchable.update(tokens=launchable["tokens"] + 20_000, usd=launchable["usd"] + 0.1)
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
    # The sessions share the dice, so which of them meets several failures in a row, and halts, is up to timing.
    assert {state.stop_reason for state in states} - {"failed"} == {"budget"}
    assert meter.within(month) and meter.within(day, lambda call: "Three?" not in call.prompt)
    for question in places:
        assert meter.within(session, lambda call, question=question: question in call.prompt)
        assert meter.within(agent, lambda call, question=question: question in call.prompt and call.agent == "Ada")


async def test_enough_is_kept_back_for_the_verdict_also_with_no_usage_and_no_price(begin, model):
    model.script = lambda call: completion(usual_text(call), usage=False)
    state = await rest(await begin(budget={"tokens": 60_000}, **LONG))
    usage = state.verdict.usage
    assert state.stop_reason == "budget" and state.verdict.reasons and state.extendable
    assert 45_000 < usage.input_tokens + usage.output_tokens <= 60_000 and usage.cost is None


async def test_an_agent_out_of_budget_sits_out_and_the_verdict_says_so(begin, model):
    agents = [AGENTS[0] | {"budget": {"tokens": 3000}}, *AGENTS[1:]]
    state = await rest(
        await begin(agents=agents, models={"default": {"max_tokens": 100}}, max_rounds=8, stop_early=False)
    )
    assert 0 < len(model.of("turn", "Ada")) < len(model.of("turn", "Bo")) == 8
    assert "Ada used up its own budget and sat out." in state.verdict.caveats


def honestly(call):
    reply = usual_text(call)
    return completion(reply, usage=(len(call.prompt) // 4, 260))


@pytest.mark.parametrize("half", ["tokens", "usd"])
async def test_a_budget_too_small_for_one_round_is_refused_with_an_amount_that_does(begin, model, half):
    model.script, priced = honestly, {"default": {"price": PRICE}}
    with pytest.raises(Refusal, match="too small for one round") as refusal:
        await begin(budget={"usd": 1, "tokens": 10**6} | {half: {"tokens": 500, "usd": 0.01}[half]}, models=priced)
    assert not model.calls
    needed = re.search(r"room for \$?([\d.,]*\d)", str(refusal.value))[1].replace(",", "")
    state = await rest(await begin(budget={"usd": 1, "tokens": 10**6} | {half: needed}, models=priced, **LONG))
    assert len(turns_in(state, 1)) == 3 and state.verdict.reasons


MANUAL = "".join(page.read_text(encoding="utf-8") for page in sorted(Path(__file__).parents[3].glob("docs/*.md")))
NOTES = MANUAL[:19_000].encode()


async def test_the_estimate_counts_files_and_reasoning(model, configure, open_app):
    async def expected(*attached, **entry):
        configure(models={"default": entry})
        return (await planning.for_operator(await open_app(), Ask("A or B?", files=attached), ANN)).estimate

    plain, with_file = await expected(), await expected(checked("notes.md", NOTES))
    # The framing, five ballots and six turns read the file. With the verdict, 13 calls reason.
    assert 12 * 19_000 / 4 < with_file.expected_tokens - plain.expected_tokens < 12 * 19_000 / 2.5
    assert (await expected(reasoning="low")).expected_tokens - plain.expected_tokens == 13 * 1000
    assert with_file.least.tokens > plain.least.tokens + 4 * 19_000 / 4 + 19_000


async def test_ten_interrupts_with_a_file_leave_room_to_finish(model, open_app, monkeypatch):
    monkeypatch.setenv("HOMEROOM_MODEL", "gpt-6-luna")
    homeroom, attached = await open_app(), checked("notes.md", NOTES)
    model.script, release = honestly, model.hold(lambda call: call.kind == "turn")
    session = await actions.start(
        homeroom.sessions,
        await planning.for_operator(homeroom, Ask("Postgres or DynamoDB?", rounds=4, files=(attached,)), ANN),
        alongside=lambda db, owner: files.save(db, FileRow(id=attached.id, session_id=owner, name="n.md", data=NOTES)),
    )
    running = attend(homeroom, session)
    await until(lambda: len(session.state.payloads(events.Balloted)) == 3)
    for _ in range(10):
        await until(lambda: model.in_flight == 4)
        await actions.act(session, "interrupt", ANN)
        await until(lambda: model.in_flight == 0)
        await actions.act(session, "resume", ANN)
    await until(lambda: model.in_flight == 4)
    release.set()
    state = await rest(session)
    running.cancel()
    assert state.stop_reason != "budget" and state.verdict.reasons

    usage, account = await homeroom.ledger.usage(session.id), f"{session.id}:"
    own_tokens, own_cost = (await homeroom.database.read(lambda db: spending.totals(db, [account])))[account]
    month_tokens, month_cost = await homeroom.ledger.month_so_far()
    assert month_tokens == usage.input_tokens + usage.output_tokens == own_tokens + usage.unconfirmed_tokens
    assert own_cost == pytest.approx(month_cost) == pytest.approx(usage.cost)
    prompt = len(model.of("turn")[0].prompt)
    assert prompt / 4 < usage.unconfirmed_tokens / 40 - 8000 < len(NOTES) * 0.65 + (prompt - len(NOTES)) * 3


async def test_a_call_that_times_out_counts_against_the_session(begin, model):
    model.hold(lambda call: call.kind == "frame")
    session = await begin(models={"default": {"timeout": 0.05, "retries": 0}})
    await rest(session)
    usage, account = await begin.homeroom.ledger.usage(session.id), f"{session.id}:"
    tokens, _ = (await begin.homeroom.database.read(lambda db: spending.totals(db, [account])))[account]
    assert tokens == usage.unconfirmed_tokens > 2000


async def test_a_published_price_is_used(begin, monkeypatch):
    monkeypatch.setenv("HOMEROOM_MODEL", "gpt-4o-mini")
    session = await begin(max_rounds=1)
    await rest(session)
    rows = await begin.homeroom.database.read(lambda transaction: calls.of_session(transaction, session.id))
    assert total(rows).cost == pytest.approx(8 * (100 * 0.15 + 20 * 0.60) / 1e6)
