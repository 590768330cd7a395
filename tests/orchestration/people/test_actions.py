import asyncio

import pytest

from orchestration.base.errors import Refusal
from orchestration.log import events
from orchestration.people import actions
from tests.fakes.loopback import until
from tests.fakes.model import point, turn
from tests.orchestration.conftest import ANN, BEN, rest


async def test_interrupt_cancels_calls_and_a_blind_turn_is_still_blind_when_run_again(begin, model):
    release = model.hold(lambda call: call.agent == "Cy")
    session = await begin()
    await until(lambda: len(session.state.turns) == 2 and model.in_flight)
    await actions.act(session, "interrupt", ANN)
    await until(lambda: model.of("turn", "Cy")[0].cancelled)
    assert isinstance(session.events[-1].payload, events.Interrupted)

    await actions.steer(session, ANN, "We must stay in the EU")
    release.set()
    await actions.act(session, "resume", ANN)
    state = await rest(session)
    again = model.of("turn", "Cy", 1)[1].prompt
    assert "We must stay in the EU" in again and "measured" not in again
    assert len(state.turns) == 6
    assert state.verdict.usage.unconfirmed_tokens > 2000


async def test_an_interrupt_from_another_process_cancels_the_call(begin, model, open_app):
    model.hold(lambda call: call.kind == "turn")
    session = await begin()
    await until(lambda: model.in_flight == 3)
    await actions.act(await (await open_app()).sessions.get(session.id), "interrupt", BEN)
    await until(lambda: model.in_flight == 0)
    assert session.state.status == "waiting"


async def test_a_reply_holds_off_an_early_stop_and_stays_in_every_later_prompt(begin, model):
    model.script = lambda call: turn(point(call.agent, call.round), confidence=1) if call.kind == "turn" else None
    release = model.hold(lambda call: call.kind == "turn")
    session = await begin(max_rounds=6, summarize_every=1)
    await until(lambda: len(model.of("turn")) == 3 and len(session.state.payloads(events.Balloted)) == 3)
    await actions.steer(session, ANN, "Budget is 500 euros")
    release.set()
    state = await rest(session)
    assert (state.round, state.stop_reason) == (2, "consensus")
    assert all("Budget is 500 euros" in call.prompt for call in model.calls[7:])


async def test_a_reply_during_the_last_verdict_is_counted(begin, model):
    release = model.hold(lambda call: call.kind == "verdict")
    session = await begin()
    await until(lambda: model.of("verdict"))
    await actions.steer(session, ANN, "We have no DBA")
    await until(lambda: len(model.of("verdict")) == 2)
    release.set()
    state = await rest(session)
    assert "We have no DBA" in model.of("verdict")[1].prompt
    assert ["We have no DBA" in call.prompt for call in model.of("ballot")] == [False] * 3 + [True] * 3
    assert state.verdict.caveats == []


async def test_a_named_agent_answers_during_a_pause_which_goes_on(begin, model):
    model.hold(lambda call: call.kind == "turn")
    session = await begin()
    await until(lambda: model.in_flight == 3)
    await actions.act(session, "interrupt", ANN)
    await actions.steer(session, ANN, "cy, what about Canada's backups?")
    state = await rest(session)
    assert [answer.payload.agent for answer in state.logged(events.Answered)] == ["Cy"]
    assert (state.status, state.turns) == ("waiting", ())


async def test_wrap_up_drops_the_round_in_flight(begin, model):
    model.hold(lambda call: call.kind == "turn" and call.round == 2)
    session = await begin(max_rounds=6, stop_early=False)
    await until(lambda: len(model.of("turn", round=2)) == 3)
    await actions.act(session, "wrap_up", ANN)
    state = await rest(session)
    assert (state.stop_reason, len(state.turns), state.verdict.caveats) == ("wrapped_up", 3, [])
    await actions.act(session, "send_back", ANN, request=state.approvals.request, note="Go on")
    await until(lambda: len(model.of("turn", round=2)) == 6)


async def test_wrap_up_before_anyone_spoke_waits_for_the_opening_round(begin, model):
    release = model.hold(lambda call: True)
    session = await begin(max_rounds=6)
    await actions.act(session, "wrap_up", ANN)
    release.set()
    state = await rest(session)
    assert (state.stop_reason, len(state.turns)) == ("wrapped_up", 3)


async def test_stop_ends_it_with_no_verdict(begin, model):
    model.hold(lambda call: call.kind == "turn")
    session = await begin()
    await until(lambda: model.in_flight == 3)
    await actions.act(session, "stop", BEN)
    await until(lambda: model.in_flight == 0)
    assert (session.state.status, session.state.stop_reason, session.state.verdict) == ("finished", "stopped", None)
    with pytest.raises(Refusal, match="stopped by Ben"):
        await actions.act(session, "resume", ANN)


async def test_send_back_goes_on_and_an_old_approve_cannot_approve_the_new_verdict(begin, model):
    session = await begin()
    first = (await rest(session)).approvals.request
    await actions.act(session, "send_back", BEN, request=first, note="Consider refunds")
    state = await rest(session)
    assert state.round == 3 and "Consider refunds" in model.of("turn", "Ada", 3)[0].prompt
    with pytest.raises(Refusal, match="already sent back by Ben"):
        await actions.act(session, "approve", ANN, request=first)
    await actions.act(session, "approve", ANN, request=state.approvals.request, option="DynamoDB")
    assert (session.state.status, session.state.approvals.decision.option) == ("finished", "DynamoDB")


async def test_two_processes_deciding_at_once_make_one_decision(begin, open_app):
    session = await begin()
    request = (await rest(session)).approvals.request
    twin = await (await open_app()).sessions.get(session.id)
    results = await asyncio.gather(
        actions.act(session, "approve", ANN, request=request),
        actions.act(twin, "reject", BEN, request=request),
        return_exceptions=True,
    )
    assert sorted(type(result).__name__ for result in results) == ["NoneType", "Refusal"]
    assert len(session.state.payloads(events.Decided)) == 1 and session.state == twin.state


async def test_every_round_waits_after_each_round(begin, model):
    session = await begin(approval="every_round", max_rounds=3, stop_early=False)
    await actions.act(session, "approve", ANN, request=(await rest(session)).approvals.request)
    state = await rest(session)
    assert (state.round, state.status, len(model.of("turn"))) == (2, "waiting", 6)
    await actions.act(session, "reject", ANN, request=state.approvals.request, note="Off track")
    assert (session.state.status, session.state.stop_reason) == ("finished", "stopped")


async def test_only_approvers_decide_and_others_cannot_stop_their_way_around_it(begin):
    session = await begin(approvers=["UBEN"])
    request = (await rest(session)).approvals.request
    for attempt in (actions.act(session, "approve", ANN, request=request), actions.act(session, "stop", ANN)):
        with pytest.raises(Refusal, match="Only the approvers"):
            await attempt
    await actions.act(session, "approve", BEN, request=request)
    assert session.state.approvals.decision.by == BEN


@pytest.mark.parametrize(
    ("question", "cause"), [(" ?\n", "empty"), ("x" * 3001, "3,001 characters; the limit is 3,000")]
)
def test_a_bad_question_is_refused(question, cause):
    with pytest.raises(Refusal, match=cause):
        actions.check_question(question)


async def test_an_answer_before_round_one_does_not_unblind_it(begin, model):
    release = model.hold(lambda call: call.kind == "frame")
    session = await begin()
    await actions.steer(session, ANN, "Ada, what do you think?")
    release.set()
    await rest(session)
    assert [{"answers directly" in call.prompt for call in model.of("turn", round=n)} for n in (1, 2)] == [
        {False},
        {True},
    ]


async def test_only_approvers_can_wrap_up_a_held_round(begin):
    session = await begin(approval="every_round", approvers=["UBEN"])
    await rest(session)
    with pytest.raises(Refusal, match="Only the approvers"):
        await actions.act(session, "wrap_up", ANN)
