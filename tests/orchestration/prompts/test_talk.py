import json
import random

import pytest

from orchestration.people import actions
from orchestration.text.size import estimate_tokens
from tests.conftest import AGENTS
from tests.fakes.loopback import until
from tests.fakes.model import default_reply, error, point, turn
from tests.orchestration.conftest import ANN, rest

FOUR = [*AGENTS, {"name": "Di", "role": "Argues as Di."}]
ENDLESS = {"stop_early": False, "budget": {"usd": 100}}
WORDS = ["ledger", "invoice", "replica", "latency", "schema", "failover", "cost", "index", "audit", "we", "the", "of"]


def prose(length, seed):
    return " ".join(random.Random(seed).choices(WORDS, k=length))


def talkative(call):
    """Turns of 120 words, and summaries of eight full sentences."""
    sentences = [prose(18, f"{call.round}{number}") for number in range(8)]
    match call.kind:
        case "turn":
            return turn(f"{call.agent}{call.round} {prose(119, call.agent + str(call.round))}")
        case "summary":
            return {
                "agreed": sentences[:3],
                "refuted": sentences[3:4],
                "disputed": sentences[4:7],
                "goal": sentences[7],
            }
        case "compaction":
            return {"points": sentences}


@pytest.mark.parametrize(
    ("rounds", "every", "share"), [(20, 2, 1 / 3), (50, 2, 1 / 8), (20, 0, 1 / 3), (50, 10, 1 / 8)]
)
async def test_prompts_stay_small_and_keep_what_a_person_said(begin, model, rounds, every, share):
    model.script = talkative
    release = model.hold(lambda call: call.kind == "turn")
    session = await begin(agents=FOUR, max_rounds=rounds, summarize_every=every, **ENDLESS)
    await until(lambda: model.of("turn"))
    await actions.steer(session, ANN, "Data must stay in Frankfurt")
    release.set()
    state = await rest(session)
    lengths = [len(said.payload.text) for said in state.turns]
    resending = sum(sum(lengths[:number]) for number in range(len(lengths)))
    assert len(lengths) == 4 * rounds and sum(len(call.prompt) for call in model.calls) <= share * resending
    assert all("Frankfurt" in call.prompt for call in model.of("turn", round=rounds) + model.of("verdict"))
    assert bool(model.of("compaction")) == (every != 2)


async def test_each_agent_has_its_own_strategy(begin, model):
    memories = [{"strategy": "full"}, {"strategy": "window", "size": 3}, {}]
    agents = [agent | {"memory": memory} for agent, memory in zip(AGENTS, memories, strict=True)]
    await rest(await begin(agents=agents, max_rounds=5, summarize_every=0, **ENDLESS))
    full, window, summary = (model.of("turn", name, 5)[0].prompt for name in ("Ada", "Bo", "Cy"))
    assert [prompt.count("measured") for prompt in (full, window, summary)] == [12, 3, 3]
    assert "The compaction says" in summary and point("Ada", 4) in window and len(model.of("compaction")) == 1


@pytest.mark.parametrize("speech", [prose(120, 1), "账单数据需要事务和审计" * 20])
async def test_a_prompt_that_would_overflow_is_compacted_first(begin, model, speech):
    model.script = lambda call: turn(f"{call.agent}{call.round} {speech}") if call.kind == "turn" else None
    full = {"memory": {"strategy": "full"}}
    room = {"agents": [agent | full for agent in AGENTS], "moderator": full, "summarize_every": 0, "max_rounds": 6}
    state = await rest(await begin(models={"default": {"context_window": 2048, "max_tokens": 400}}, **room, **ENDLESS))
    assert len(state.turns) == 18 and state.verdict.reasons and state.turns[-1].payload.compacted
    assert all(estimate_tokens(call.prompt) + 400 <= 2048 for call in model.calls)
    seen = "".join(call.prompt for call in model.of("compaction") + model.of("verdict"))
    assert all(json.dumps(said.payload.text, ensure_ascii=False) in seen for said in state.turns)


async def test_a_window_smaller_than_thought_is_learnt_from_the_refusal(begin, model):
    model.script = lambda call: error(400, "maximum context length") if len(call.prompt) > 7000 else talkative(call)
    agents = [agent | {"memory": {"strategy": "full"}} for agent in AGENTS]
    state = await rest(await begin(agents=agents, max_rounds=5, **ENDLESS))
    assert len(state.turns) == 15 and state.verdict.reasons


async def test_what_people_said_is_never_cut_to_fit(begin, model):
    state = await rest(await begin("账单" * 1400 + "？", models={"default": {"context_window": 2048}}))
    assert "context_window" in state.failure and not model.calls


async def test_wrap_up_gives_the_count_when_the_talk_cannot_be_compacted(begin, model):
    model.script = lambda call: "No." if call.kind == "compaction" else talkative(call)
    session = await begin(models={"default": {"context_window": 3000}}, summarize_every=0, max_rounds=9, **ENDLESS)
    assert "could not be compacted" in (await rest(session)).failure
    await actions.act(session, "wrap_up", ANN)
    assert (await rest(session)).verdict.final_vote


async def test_long_memories_lose_their_summaries_before_a_question_fails_to_fit(begin, model):
    long = {"reasons": [f"{number}{'账单需要事务' * 45}" for number in range(3)]}
    model.script = lambda call: default_reply(call) | long if call.kind == "verdict" else None
    for number in range(4):
        session = await begin(again=number > 0, models={"default": {"context_window": 4096}}, max_rounds=1)
        await actions.act(session, "approve", ANN, request=(await rest(session)).approvals.request)
    assert (
        model.of("turn")[-1].prompt.count("Run billing on one managed database.") == 3
        and session.state.turns[0].payload.compacted
    )
