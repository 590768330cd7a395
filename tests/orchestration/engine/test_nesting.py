"""Classrooms inside classrooms, and `auto`."""

import itertools

import pytest

from orchestration.base.errors import Refusal
from orchestration.log import events
from orchestration.modes.review.flow import Reviewed
from orchestration.people import actions
from orchestration.people.forgetting import forget
from tests.conftest import AGENTS
from tests.fakes.loopback import until
from tests.fakes.model import error, work
from tests.orchestration.conftest import ANN, child_of, rest

EDITOR = {"name": "Editor", "role": "Edits."}
INNER = {"agents": AGENTS, "max_rounds": 2, "stop_early": False}


def outer(inner=None, **more):
    agents = [{"name": "Panel", "classroom": "inner", "role": "Picks the database."}, EDITOR]
    return {"mode": "pipeline", "agents": agents, "others": {"inner": INNER | (inner or {})}} | more


async def test_the_parent_gets_only_the_report_and_pays_for_all(begin, model):
    session = await begin(**outer())
    await actions.steer(session, ANN, "Stay in Frankfurt")
    state = await rest(session)
    editor = model.of("work")[0].prompt
    assert "Run billing on one managed database" in editor and "Dissent, for DynamoDB" in editor
    assert "Ada measured" not in editor and "Frankfurt" in model.of("verdict")[0].prompt
    assert state.verdict.usage.calls == len(model.calls) and (await child_of(session, "Panel")).state.ended


async def test_a_classroom_can_debate_and_review_as_a_member(begin):
    state = await rest(await begin(**outer(mode="debate", max_rounds=1)))
    assert state.verdict.final_vote == {"Postgres": ["Panel", "Editor"]}
    state = await rest(await begin(**outer(mode="review", max_rounds=1, agents=outer()["agents"][::-1])))
    assert state.logged(Reviewed)[0].payload.agent == "Panel" and not state.logged(Reviewed)[0].payload.passed


async def test_interrupt_resume_and_stop_reach_down(begin, model):
    model.hold(lambda call: call.kind == "turn")
    session = await begin(**outer())
    child = await child_of(session, "Panel")
    await until(lambda: model.in_flight == 3)
    await actions.act(session, "interrupt", ANN)
    await until(lambda: child.state.paused_seq and not model.in_flight)
    await actions.act(session, "resume", ANN)
    await until(lambda: model.in_flight == 3)
    await actions.act(session, "stop", ANN)
    await until(lambda: child.state.stopped_by == ANN and not model.in_flight)


async def test_the_parent_waits_while_a_child_needs_a_person(begin, model):
    model.script = lambda call: error(404)
    session = await begin(**outer())
    assert (await rest(session)).status == "waiting"
    model.script = lambda call: None
    await actions.act(session, "resume", ANN)
    assert (await rest(session)).verdict.outcome == "2 of 2 stages done"


async def test_the_budget_reaches_down(begin, model):
    tight = {"budget": {"tokens": 15_000}, "models": {"default": {"max_tokens": 100}}}
    session = await begin(**outer({"max_rounds": 50, "stop_early": False}, **tight))
    await rest(session)
    assert (await child_of(session, "Panel")).state.stop_reason == "budget" and 120 * len(model.calls) <= 15_000


async def test_forgetting_takes_the_nested_sessions_too(begin, stored):
    session = await begin("Zanzibar?", **outer())
    await rest(session)
    await forget(begin.homeroom.database, begin.homeroom.sessions, lambda _: [session.id], ANN)
    assert b"Zanzibar" not in stored()


@pytest.mark.parametrize(
    ("chain", "fault"),
    [("aba", "itself: a → b → a"), ("aa", "itself: a → a"), ("abcde", "at most 3 deep"), ("a?", "no classroom “\\?”")],
)
async def test_impossible_nesting_is_refused_at_load(begin, chain, fault):
    rooms = {"e": INNER} | {a: {"agents": [{"name": "In", "classroom": b}]} for a, b in itertools.pairwise(chain)}
    with pytest.raises(Refusal, match=fault):
        await begin(others=rooms)


@pytest.mark.parametrize(
    ("profile", "choice", "calls"),
    [
        ({"choice": "Editor", "risk": "low"}, "Editor", 2),
        ({"choice": "**panel**"}, "Panel", 12),
        ({"choice": "Editor", "risk": "high"}, "Panel", 12),
        ("No idea.", "Panel", 13),
    ],
)
async def test_auto_picks_one_agent_or_a_classroom_and_keeps_its_approvers(begin, model, profile, choice, calls):
    model.script = lambda call: profile if call.kind == "profile" else None
    state = await rest(await begin(**outer({"approval": "never"}, mode="auto", approvers=["UBEN"])))
    assert (state.last(events.Chose).choice, len(model.calls), state.children) == (choice, calls, ())
    assert state.approvals.request and state.classroom.approvers == ("UBEN",)


async def test_a_nested_reviewer_passes_only_by_saying_so(begin, model):
    model.script = lambda call: work("Unsafe.", conclusion="Do not pass this draft.") if call.agent == "Cy" else None
    config = outer({"mode": "pipeline"}, mode="review", max_rounds=1, agents=outer()["agents"][::-1])
    del config["others"]["inner"]["max_rounds"], config["others"]["inner"]["stop_early"]
    assert (await rest(await begin(**config))).verdict.outcome == "Draft 1 did not pass review"


async def test_approvers_bind_down_and_up(begin):
    session = await begin(**outer({"approval": "every_round"}, approvers=["UBEN"]))
    await rest(session)
    child = await child_of(session, "Panel")
    for act in (
        actions.act(child, "approve", ANN, request=child.state.approvals.request),
        actions.act(session, "stop", ANN),
    ):
        with pytest.raises(Refusal, match="approvers"):
            await act


async def test_wrap_up_takes_the_nested_verdicts_first_and_says_that_they_were_cut_short(begin, model):
    model.hold(lambda call: (call.kind, call.round) == ("turn", 2))
    agents = [outer()["agents"][0], AGENTS[0] | {"after": []}, EDITOR | {"after": ["Panel", "Ada"]}]
    session = await begin(**outer(agents=agents))
    await until(lambda: model.of("turn", round=2) and session.state.logged(events.Produced))
    await actions.act(session, "wrap_up", ANN)
    verdict = (await rest(session)).verdict
    assert verdict.outcome == "2 of 3 stages done" and "In Panel: It ended early (wrapped up)." in verdict.caveats
