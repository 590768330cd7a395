"""How each event changes a session's state. One that is not named here only joins the history."""

from dataclasses import replace
from functools import reduce
from typing import Any, cast

from orchestration.classrooms.budgets import Budget
from orchestration.classrooms.classroom import FINDINGS
from orchestration.log import events
from orchestration.log.approvals import Ruling
from orchestration.log.children import Child
from orchestration.log.events import Event, Payload
from orchestration.log.state import Note, State, ToolUse


def replay(log: list[Event[Payload]]) -> State:
    first, start = log[0], cast(events.Started, log[0].payload)
    room = start.classroom
    state = State(first.session, start, first.at, first.at, room, start.models, room.max_rounds, start.budget)
    return reduce(fold, log[1:], state)


def fold(state: State, event: Event[Payload]) -> State:
    payload, history = event.payload, dict(state.history)
    for kind in type(payload).__mro__:
        history[kind] = (*history.get(kind, ()), event)
        if kind is Payload:
            break
    after = _changed(state.but(seq=event.seq, updated_at=event.at, history=history), event)
    if after.children and isinstance(payload, events.Contribution | events.Passed | events.OutOfBudget):
        after = _report_taken(after, payload.member if isinstance(payload, events.OutOfBudget) else payload.agent)
    if after.ended != state.ended:
        after = _approvals(after, holds=())
    # A Resume reaches down even if only a session below had halted.
    if after.order != state.order or isinstance(payload, events.Resumed):
        after = after.but(control_seq=event.seq)
    return after


def _changed(state: State, event: Event[Any]) -> State:
    payload: Payload = event.payload
    match payload:
        case events.Contribution():
            return _contributed(state, payload)
        case events.Forked():
            return _forked(state, payload)
        case events.Chose():
            return _chose(state, payload)
        case events.Routed(effort="ask"):
            return state.but(paused_seq=event.seq)
        case events.Routed() | events.Rerouted():
            return _routed(state, payload.effort)
        case events.Answered(note=0):
            return _ended(state)
        case events.RoundOpened():
            return state.but(round=payload.round)
        case events.Reconsidered(insists=True):
            return state.but(board=state.board.insist(payload.conflict))
        case events.Reconsidered():
            return state.but(board=state.board.settle(payload.conflict, False, event.seq))
        case events.Arbitrated():
            return state.but(board=state.board.settle(payload.conflict, payload.takes_new, event.seq))
        case events.Answered():
            return _answered(state, payload.note, payload.agent)
        case events.Passed(task="answer"):
            return _answered(state, payload.number, payload.agent)
        case events.Passed(task="turn"):
            return state.but(missed_turns=(*state.missed_turns, payload))
        case events.Overflowed():
            return state.but(overflows=(*state.overflows, payload))
        case events.Compacted():
            return state.but(overflows=())
        case events.Passed(task="compaction"):
            return state.but(overflows=(), cannot_compact=bool(state.closed))
        case events.OutOfBudget(scope="agent"):
            state = state.but(sitting_out=state.sitting_out | {payload.member})
            return state if state.available else state.but(out_of_budget="agent")
        case events.OutOfBudget():
            return state.but(out_of_budget=payload.scope, overflows=())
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
        case events.Told(standing="done"):
            return _ended(state)
        case events.Held():
            return _approvals(state, holds=(*state.approvals.holds, event))
        case events.RoundHeld():
            return _approvals(state, request=event.seq, requested_at=event.at)
        case events.Closed():
            unknown = tuple(hold for hold in state.approvals.holds if hold.payload.topic == "unknown")
            return _approvals(state.but(closed=payload.reason), holds=unknown)
        case events.Concluded():
            state = state.but(verdict=payload.verdict)
            # A nested session's verdict is a report to the session above, whose own verdict is the one to approve.
            waits = state.classroom.approval != "never" and not state.start.above
            return _approvals(state, request=event.seq, requested_at=event.at) if waits else _ended(state)
        case events.Failed():
            return (_ended(state) if payload.final else state.but(ended_at=None)).but(failure=payload.why)
        case events.Reminded():
            return _approvals(state, reminded_for=state.approvals.waiting_since)
        case events.Lapsed():
            return _ended(_settled(state), closed=state.closed or "stopped")
        case events.Steered():
            return _steered(state, payload)
        case events.Interrupted() | events.FloorGiven(to=None):
            return state.but(paused_seq=event.seq)
        case events.Resumed():
            return _resumed(state)
        case events.WrappedUp():
            return _settled(_resumed(state)).but(wrap_up_seq=event.seq)
        case events.Stopped():
            return _ended(_settled(state), stopped_by=payload.by)
        case events.Extended():
            return _reopened(_settled(state).but(budget=payload.budget, ended_at=None))
        case events.Decided():
            return _decided(state, payload) if payload.request == state.approvals.request else _ruled(state, payload)
    return state


def _ended(state: State, **changes: Any) -> State:
    return state.but(ended_at=state.ended_at or state.updated_at, **changes)


def _approvals(state: State, **changes: Any) -> State:
    return state.but(approvals=replace(state.approvals, **changes))


def _settled(state: State) -> State:
    """Whatever it was waiting for as a whole has been dealt with."""
    return _approvals(state.but(failure=None), request=None)


def _child(state: State, child_id: str, **changes: Any) -> State:
    children = (replace(c, **changes) if c.delegated.child == child_id else c for c in state.children)
    return state.but(children=tuple(children))


def _tool_use(state: State, call_id: str, **changes: Any) -> State:
    uses = (replace(use, **changes) if use.call.id == call_id else use for use in state.tool_uses)
    return state.but(tool_uses=tuple(uses))


def _chose(state: State, chose: events.Chose) -> State:
    room, budget = chose.classroom, state.budget
    if not budget.exceeds(state.classroom.budget):  # Unless an admin has raised it, the lower of the two binds.
        budget = Budget(usd=min(budget.usd, room.budget.usd), tokens=min(budget.tokens, room.budget.tokens))
    return state.but(classroom=room, models=chose.models, round_limit=room.max_rounds, budget=budget, owed_answers=())


def _routed(state: State, effort: events.Effort) -> State:
    """A debate that was cut short for a quick answer goes on where it was."""
    own = state.start.classroom
    room = {"answer": own.answering(), "review": own.model_copy(update={"mode": FINDINGS})}.get(effort, own)
    unfinished = {"verdict": None, "closed": None, "ended_at": None, "paused_seq": None, "wrap_up_seq": None}
    return _ledger_asked_again(_settled(state)).but(classroom=room, owed_answers=(), **unfinished)


def _forked(state: State, forked: events.Forked) -> State:
    """What the original had under way stays the original's: its open tool calls, its nested sessions, its pause."""
    now = state.updated_at
    holds = tuple(replace(hold, at=now) for hold in state.approvals.holds if not hold.payload.is_about_a_call)
    return _ledger_asked_again(_approvals(state, holds=holds, requested_at=now)).but(
        classroom=forked.classroom,
        models=forked.models,
        tool_uses=tuple(use for use in state.tool_uses if use.result),
        children=tuple(replace(child, relayed_seq=0) for child in state.children if child.taken),
        paused_seq=None,
        wrap_up_seq=None,
    )


def _contributed(state: State, said: events.Contribution) -> State:
    board = state.board
    for claim in said.claims:
        board = board.write(said.agent, claim, state.seq, state.updated_at) if claim.key else board
    return state.but(claims=(*state.claims, *said.claims), board=board, shelved_verdict=None)


def _report_taken(state: State, member: str) -> State:
    for child in state.children:
        if child.report and not (child.taken or child.discarded) and child.delegated.agent == member:
            return _child(state, child.delegated.child, taken=True)
    return state


def _answered(state: State, note_seq: int, agent: str) -> State:
    owed = tuple((note, name) for note, name in state.owed_answers if (note.seq, name) != (note_seq, agent))
    return state.but(owed_answers=owed)


def _with_note(state: State, by: events.Person, text: str) -> State:
    return state.but(notes=(*state.notes, Note(state.id, state.seq, by, text, state.updated_at))) if text else state


def _steered(state: State, steered: events.Steered) -> State:
    # Until the verdict is written, news from a person reopens talk that had only run dry.
    ran_dry = state.closed in ("consensus", "clear_count", "no_new_points", "stalemate")
    if ran_dry and state.last(events.Framed) and not state.verdict:
        state = state.but(closed=None)
    if state.asks_the_team:
        state = state.but(paused_seq=None)
    if not steered.text:
        return state
    state = _with_note(state, steered.by, steered.text)
    return state.but(owed_answers=(*state.owed_answers, *((state.notes[-1], name) for name in steered.named)))


def _resumed(state: State) -> State:
    if state.failure:  # A round in which nobody could take their turn is run again.
        turns = (said for said in state.payloads(events.Contribution) if not isinstance(said, events.Produced))
        spoke = any(turn.round == state.round for turn in turns)
        missed = tuple(passed for passed in state.missed_turns if spoke or passed.number != state.round)
        state = _without_empty_reports(state.but(missed_turns=missed))
    state = state.but(paused_seq=None, failure=None)
    return state if state.closed else _ledger_asked_again(state)


def _without_empty_reports(state: State) -> State:
    children = (replace(c, discarded=True) if c.report and not c.report.verdict else c for c in state.children)
    return state.but(children=tuple(children))


def _ledger_asked_again(state: State) -> State:
    """A day or month may have turned since it refused."""
    return state.but(out_of_budget=None, sitting_out=frozenset())


def _ruled(state: State, decided: events.Decided) -> State:
    held = state.approvals.held_at(decided.request)
    assert held
    holds = tuple(hold for hold in state.approvals.holds if hold.seq != decided.request)
    state = _approvals(state, holds=holds, rulings=(*state.approvals.rulings, Ruling(held, decided)))
    if held.is_about_a_call:  # A reason goes to the agent with the call's outcome.
        return state
    state = _with_note(state, decided.by, decided.note)
    if held.topic == "conflict":
        return state.but(board=state.board.settle(held.subject, decided.outcome == "approved", state.seq))
    if decided.outcome == "rejected" and held.vital:
        return _ended(state, stopped_by=decided.by, failure=None)
    if decided.outcome == "rejected":  # What it claimed goes with it.
        products = state.logged(events.Produced)
        task = next(product.payload.task for product in products if held.subject == f"product:{product.seq}")
        made = [claim for product in products if product.payload.task == task for claim in product.payload.claims]
        kept = tuple(claim for claim in state.claims if claim not in made)
        return state.but(claims=kept, board=state.board.without(made))
    return state


def _decided(state: State, decided: events.Decided) -> State:
    state = _settled(state)
    if decided.outcome == "rejected" or (decided.outcome == "approved" and state.verdict):
        return _ended(_approvals(state, decision=decided), stopped_by=None if state.verdict else decided.by)
    return _reopened(_with_note(state, decided.by, decided.note))


def _reopened(state: State) -> State:
    # A round in which nothing was contributed does not count, unless everyone chose to pass.
    passed = [each.number for each in state.payloads(events.Passed) if each.task == "pass"]
    last_round = max([state.last_round, *passed])
    return _ledger_asked_again(_without_empty_reports(state)).but(
        round=last_round,
        missed_turns=tuple(missed for missed in state.missed_turns if missed.number <= last_round),
        released_round=last_round,
        round_limit=max(state.round_limit, last_round + 1),
        verdict=None,
        shelved_verdict=state.verdict,
        closed=None,
        cannot_compact=False,
        wrap_up_seq=None,
    )
