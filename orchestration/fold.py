"""How each event changes a session's state."""

from dataclasses import replace
from functools import reduce
from typing import Any, assert_never, cast

from orchestration import events
from orchestration.budgets.caps import Budget
from orchestration.events import Event, Payload
from orchestration.state import Child, Floor, Note, Ruling, State, ToolUse


def replay(log: list[Event[Payload]]) -> State:
    first, start = log[0], cast(events.Started, log[0].payload)
    room = start.classroom
    state = State(
        first.session, start, first.at, room, start.models, room.max_rounds, start.budget, updated_at=first.at
    )
    return reduce(fold, log[1:], state.but(attachments=tuple(start.files)))


def fold(state: State, event: Event[Payload]) -> State:
    after = _changed(state.but(seq=event.seq, updated_at=event.at), event)
    if after.children and isinstance(said := event.payload, events.Contribution | events.Passed | events.OutOfBudget):
        after = _report_taken(after, said.member if isinstance(said, events.OutOfBudget) else said.agent)
    if after.ended != state.ended:
        after = after.but(ended_at=event.at if after.ended else None, holds=())
    # A Resume reaches down even if only a session below had halted.
    if after.order != state.order or isinstance(event.payload, events.Resumed):
        after = after.but(control_seq=event.seq)
    return after


def _changed(state: State, event: Event[Any]) -> State:
    payload: Payload = event.payload
    match payload:
        case events.Started() | events.Revised():
            return state
        case events.Recalled():
            return state.but(recalled=payload)
        case events.Forked():
            return _forked(state, payload, event.at)
        case events.Compared():
            return state.but(rivals=payload.rivals)
        case events.Chose():
            return _chose(state, payload)
        case events.Framed():
            return state.but(frame=payload)
        case events.RoundOpened():
            return state.but(round=payload.round, round_seq=event.seq, floor=Floor())
        case events.FloorGiven(to=None):
            return state.but(paused_seq=event.seq, floor=replace(state.floor, with_people=True, people_had_it=True))
        case events.FloorGiven():
            return state.but(floor=replace(state.floor, holder=payload.to, question=payload.question))
        case events.Spoke():
            return _floor_used(_contributed(state, event).but(turns=(*state.turns, event)), payload.agent)
        case events.Produced():
            return _contributed(state, event).but(products=(*state.products, event))
        case events.Reviewed():
            return _contributed(state, event).but(reviews=(*state.reviews, event))
        case events.Planned():
            return state.but(plans=(*state.plans, event))
        case events.Restated() | events.Confirmed():
            return state.but(read_backs=(*state.read_backs, payload))
        case events.Reconsidered(insists=True):
            return state.but(board=state.board.insist(payload.conflict))
        case events.Reconsidered():
            return state.but(board=state.board.settle(payload.conflict, False, event.seq))
        case events.Arbitrated():
            return state.but(board=state.board.settle(payload.conflict, payload.takes_new, event.seq))
        case events.Answered():
            return _answered(state.but(answers=(*state.answers, event)), payload.note, payload.agent)
        case events.Summarized():
            summaries = (*state.summaries, event)
            return state.but(summaries=summaries, summarized_round=payload.round, compacted_round=payload.round)
        case events.Overflowed():
            return state.but(overflows=(*state.overflows, payload))
        case events.Compacted():
            return state.but(compactions=(*state.compactions, payload), compacted_round=state.round, overflows=())
        case events.OutOfBudget():
            return _out_of_budget(state, payload)
        case events.Passed():
            return _passed(state, payload)
        case events.Attached():
            return state.but(attached=(*state.attached, payload))
        case events.ToolsRequested():
            uses = (ToolUse(payload.agent, payload.step, event.seq, call, payload.echo) for call in payload.calls)
            return state.but(tool_uses=(*state.tool_uses, *uses))
        case events.ToolStarted():
            return _tool_use(state, payload.call, started=True)
        case events.ToolReturned():
            return _tool_use(state, payload.call, result=payload)
        case events.Delegated():
            return state.but(children=(*state.children, Child(payload)))
        case events.Relayed():
            return _child(state, payload.child, relayed_seq=payload.control, discarded=payload.order == "stop")
        case events.ChildWaits():
            return _child(state, payload.child, waiting=payload.waiting, deciders=payload.deciders)
        case events.Reported():
            return _child(state, payload.child, report=payload)
        case events.Told():
            return state.but(told=payload.standing, ended=state.ended or payload.standing == "done")
        case events.Held():
            return state.but(holds=(*state.holds, event))
        case events.RoundHeld():
            return state.but(request=event.seq, requested_at=event.at)
        case events.Closed():
            return state.but(closed=payload.reason, holds=tuple(h for h in state.holds if h.payload.topic == "unknown"))
        case events.Concluded():
            # A nested session's verdict is a report to the session above, whose own verdict is the one to approve.
            waits = state.classroom.approval != "never" and not state.start.above
            request = event.seq if waits else None
            return state.but(verdict=payload.verdict, ended=not waits, request=request, requested_at=event.at)
        case events.Failed():
            return state.but(failure=payload.why, ended=payload.final)
        case events.Reminded():
            return state.but(reminded_for=state.waiting_since)
        case events.Lapsed():
            return state.but(ended=True, lapsed=True, request=None, failure=None, closed=state.closed or "stopped")
        case events.Steered():
            return _steered(state, payload)
        case events.Interrupted():
            return state.but(paused_seq=event.seq)
        case events.Resumed():
            return _resumed(state)
        case events.WrappedUp():
            return _resumed(state).but(wrap_up_seq=event.seq, request=None)
        case events.Stopped():
            return state.but(ended=True, stopped_by=payload.by, request=None, failure=None)
        case events.Extended():
            return _reopened(state.but(budget=payload.budget, ended=False, failure=None, request=None))
        case events.Decided():
            state = state.but(decisions=(*state.decisions, payload))
            return _decided(state, payload) if payload.request == state.request else _ruled(state, payload)
        case events.Reconciled():
            return state.but(reconciled=(*state.reconciled, payload))
        case _:
            assert_never(payload)


def _chose(state: State, chose: events.Chose) -> State:
    room, budget = chose.classroom, state.budget
    if not budget.exceeds(state.classroom.budget):  # Unless an admin has raised it, the lower of the two binds.
        budget = Budget(usd=min(budget.usd, room.budget.usd), tokens=min(budget.tokens, room.budget.tokens))
    state = state.but(chosen=chose, classroom=room, models=chose.models, round_limit=room.max_rounds)
    return state.but(budget=budget, owed_answers=())


def _forked(state: State, forked: events.Forked, now: float) -> State:
    """What the original had under way stays the original's: its open tool calls, its nested sessions, its pause."""
    return state.but(
        classroom=forked.classroom,
        models=forked.models,
        tool_uses=tuple(use for use in state.tool_uses if use.result),
        holds=tuple(replace(hold, at=now) for hold in state.holds if not hold.payload.is_about_a_call),
        requested_at=now,
        children=tuple(replace(child, relayed_seq=0) for child in state.children if child.taken),
        paused_seq=None,
        wrap_up_seq=None,
        out_of_budget=None,
        sitting_out=frozenset(),
    )


def _contributed(state: State, event: Event[events.Contribution]) -> State:
    board, said = state.board, event.payload
    for claim in said.claims:
        board = board.write(said.agent, claim, event.seq, event.at) if claim.key else board
    claims, contributions = (*state.claims, *said.claims), (*state.contributions, event)
    return state.but(contributions=contributions, claims=claims, board=board, shelved_verdict=None)


def _floor_used(state: State, agent: str) -> State:
    return state.but(floor=replace(state.floor, holder=None, question="")) if state.floor.holder == agent else state


def _child(state: State, child_id: str, **changes: Any) -> State:
    children = (replace(c, **changes) if c.delegated.child == child_id else c for c in state.children)
    return state.but(children=tuple(children))


def _tool_use(state: State, call_id: str, **changes: Any) -> State:
    uses = (replace(use, **changes) if use.call.id == call_id else use for use in state.tool_uses)
    return state.but(tool_uses=tuple(uses))


def _report_taken(state: State, member: str) -> State:
    due = (c for c in state.children if c.report and not (c.taken or c.discarded) and c.delegated.agent == member)
    return _child(state, child.delegated.child, taken=True) if (child := next(due, None)) else state


def _answered(state: State, note_seq: int, agent: str) -> State:
    owed = tuple((note, name) for note, name in state.owed_answers if (note.seq, name) != (note_seq, agent))
    return state.but(owed_answers=owed)


def _passed(state: State, passed: events.Passed) -> State:
    match passed.task:
        case "answer":
            return _answered(state, passed.number, passed.agent)
        case "summary":
            return state.but(summarized_round=passed.number)
        case "compaction":
            return state.but(compacted_round=passed.number, overflows=(), cannot_compact=bool(state.closed))
        case "cut_in":
            declined = state.floor.declined | {(passed.agent, passed.number)}
            return state.but(floor=replace(state.floor, declined=declined))
        case "pass":
            return _floor_used(state.but(passes=(*state.passes, passed)), passed.agent)
    return _floor_used(state.but(missed_turns=(*state.missed_turns, passed)), passed.agent)


def _out_of_budget(state: State, out: events.OutOfBudget) -> State:
    if out.scope != "agent":
        return state.but(out_of_budget=out.scope, overflows=())
    state = _floor_used(state.but(sitting_out=state.sitting_out | {out.member}), out.member)
    return state if state.available else state.but(out_of_budget="agent")


def _steered(state: State, steered: events.Steered) -> State:
    note = Note(state.seq, steered.by, steered.text)
    owed = (*state.owed_answers, *((note, name) for name in steered.named))
    # Until the verdict is written, news from a person reopens a debate that had only run dry.
    ran_dry = state.closed in ("consensus", "no_new_points", "stalemate") and state.classroom.mode == "debate"
    state = state.but(closed=None if ran_dry and state.verdict is None else state.closed)
    state = state.but(attachments=(*state.attachments, *steered.files))
    if state.floor.with_people:
        state = state.but(paused_seq=None, floor=replace(state.floor, with_people=False))
    return state.but(notes=(*state.notes, note), owed_answers=owed) if steered.text else state


def _resumed(state: State) -> State:
    if state.failure:  # A round in which nobody could speak is run again.
        spoke = any(said.payload.round == state.round for said in (*state.turns, *state.reviews))
        missed = tuple(passed for passed in state.missed_turns if spoke or passed.number != state.round)
        state = _without_empty_reports(state.but(missed_turns=missed))
    state = state.but(paused_seq=None, failure=None, floor=replace(state.floor, with_people=False))
    return state if state.closed else _ledger_asked_again(state)


def _without_empty_reports(state: State) -> State:
    children = (replace(c, discarded=True) if c.report and not c.report.verdict else c for c in state.children)
    return state.but(children=tuple(children))


def _ledger_asked_again(state: State) -> State:
    """A day or month may have turned since it refused."""
    return state.but(out_of_budget=None, sitting_out=frozenset())


def _with_note(state: State, decided: events.Decided) -> State:
    return state.but(notes=(*state.notes, Note(state.seq, decided.by, decided.note))) if decided.note else state


def _ruled(state: State, decided: events.Decided) -> State:
    held = next(hold.payload for hold in state.holds if hold.seq == decided.request)
    holds = tuple(hold for hold in state.holds if hold.seq != decided.request)
    state = state.but(holds=holds, rulings=(*state.rulings, Ruling(held, decided)))
    if held.is_about_a_call:  # A reason goes to the agent with the call's outcome.
        return state
    state = _with_note(state, decided)
    if held.topic == "conflict":
        return state.but(board=state.board.settle(held.subject, decided.outcome == "approved", state.seq))
    if decided.outcome == "rejected" and held.vital:
        return state.but(ended=True, stopped_by=decided.by, failure=None)
    if decided.outcome == "rejected":  # What it claimed goes with it.
        task = next(product.payload.task for product in state.products if held.subject == f"product:{product.seq}")
        made = [claim for product in state.products if product.payload.task == task for claim in product.payload.claims]
        kept = tuple(claim for claim in state.claims if claim not in made)
        return state.but(claims=kept, board=state.board.without(made))
    return state


def _decided(state: State, decided: events.Decided) -> State:
    state = state.but(request=None, failure=None)
    if decided.outcome == "rejected":
        return state.but(ended=True, decision=decided, stopped_by=None if state.verdict else decided.by)
    if decided.outcome == "approved" and state.verdict:
        return state.but(ended=True, decision=decided)
    state = _with_note(state, decided)
    return _reopened(state.but(sent_back=state.notes[-1]) if decided.note else state)


def _reopened(state: State) -> State:
    # A round in which nothing was contributed does not count, unless everyone chose to pass.
    last_round = max([state.last_round, *(passed.number for passed in state.passes)])
    return _ledger_asked_again(_without_empty_reports(state)).but(
        round=last_round,
        missed_turns=tuple(passed for passed in state.missed_turns if passed.number <= last_round),
        released_round=last_round,
        round_limit=max(state.round_limit, last_round + 1),
        verdict=None,
        shelved_verdict=state.verdict,
        closed=None,
        cannot_compact=False,
        wrap_up_seq=None,
    )
