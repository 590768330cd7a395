"""How each event changes a session's state."""

from dataclasses import replace
from functools import reduce
from typing import assert_never, cast

from orchestration import events
from orchestration.events import Event, Payload
from orchestration.state import Note, State


def replay(log: list[Event[Payload]]) -> State:
    first, start = log[0], cast(events.Started, log[0].payload)
    return reduce(fold, log[1:], State(first.session, start, first.at, start.classroom.max_rounds, start.budget))


def fold(state: State, event: Event[Payload]) -> State:
    after = _changed(replace(state, seq=event.seq), event)
    return after if after.ended == state.ended else replace(after, ended_at=event.at if after.ended else None)


def _changed(state: State, event: Event[Payload]) -> State:
    match payload := event.payload:
        case events.Started() | events.Revised():
            return state
        case events.Recalled():
            return replace(state, recalled=payload)
        case events.Compared():
            return replace(state, rivals=payload.rivals)
        case events.Framed():
            return replace(state, frame=payload)
        case events.RoundOpened():
            return replace(state, round=payload.round, round_seq=event.seq)
        case events.Spoke():
            return replace(state, turns=(*state.turns, cast(Event[events.Spoke], event)), shelved_verdict=None)
        case events.Answered():
            state = replace(state, answers=(*state.answers, cast(Event[events.Answered], event)))
            return _answered(state, payload.note, payload.agent)
        case events.Summarized():
            summaries = (*state.summaries, cast(Event[events.Summarized], event))
            return replace(state, summaries=summaries, summarized_round=payload.round, compacted_round=payload.round)
        case events.Overflowed():
            return replace(state, overflows=(*state.overflows, payload))
        case events.Compacted():
            return replace(state, compactions=(*state.compactions, payload), compacted_round=state.round, overflows=())
        case events.OutOfBudget():
            return _out_of_budget(state, payload)
        case events.Extended():
            return _reopened(replace(state, budget=payload.budget, ended=False, failure=None, request=None))
        case events.Reminded():
            return replace(state, reminded=True)
        case events.Lapsed():
            return replace(state, ended=True, lapsed=True, request=None, failure=None, closed=state.closed or "stopped")
        case events.Reconciled():
            return replace(state, reconciled=(*state.reconciled, payload))
        case events.Passed():
            return _passed(state, payload)
        case events.RoundHeld():
            return replace(state, request=event.seq, requested_at=event.at, reminded=False)
        case events.Closed():
            return replace(state, closed=payload.reason)
        case events.Concluded():
            needs_approval = state.classroom.approval != "never"
            request = event.seq if needs_approval else None
            state = replace(state, request=request, requested_at=event.at, reminded=False)
            return replace(state, verdict=payload.verdict, ended=not needs_approval)
        case events.Failed():
            return replace(state, failure=payload.why, ended=payload.final)
        case events.Steered():
            return _steered(state, payload)
        case events.Interrupted():
            return replace(state, paused_seq=event.seq)
        case events.Resumed():
            return _resumed(state)
        case events.WrappedUp():
            return replace(_resumed(state), wrap_up_seq=event.seq, request=None)
        case events.Stopped():
            return replace(state, ended=True, stopped_by=payload.by, request=None, failure=None)
        case events.Decided():
            return _decided(state, payload)
        case _:
            assert_never(payload)


def _answered(state: State, note_seq: int, agent: str) -> State:
    owed = tuple((note, name) for note, name in state.owed_answers if (note.seq, name) != (note_seq, agent))
    return replace(state, owed_answers=owed)


def _passed(state: State, passed: events.Passed) -> State:
    if passed.task == "answer":
        return _answered(state, passed.number, passed.agent)
    if passed.task == "summary":
        return replace(state, summarized_round=passed.number)
    if passed.task == "compaction":
        return replace(state, compacted_round=passed.number, overflows=(), cannot_compact=bool(state.closed))
    return replace(state, missed_turns=(*state.missed_turns, passed))


def _out_of_budget(state: State, out: events.OutOfBudget) -> State:
    if out.scope != "agent":
        return replace(state, out_of_budget=out.scope, overflows=())
    sitting_out = state.sitting_out | {out.member}
    all_out = len(sitting_out) == len(state.classroom.agents)
    return replace(state, sitting_out=sitting_out, out_of_budget="agent" if all_out else state.out_of_budget)


def _steered(state: State, steered: events.Steered) -> State:
    note = Note(state.seq, steered.by, steered.text)
    owed = (*state.owed_answers, *((note, name) for name in steered.named))
    # Until the verdict is written, news from a person reopens a debate that had only run dry.
    reopens = state.verdict is None and state.closed in ("consensus", "no_new_points", "stalemate")
    state = replace(state, closed=None if reopens else state.closed)
    return replace(state, notes=(*state.notes, note), owed_answers=owed) if steered.text else state


def _resumed(state: State) -> State:
    missed = state.missed_turns
    if state.failure and not state.turns_in(state.round):  # A round in which nobody could speak is run again.
        missed = tuple(passed for passed in missed if passed.number != state.round)
    state = replace(state, paused_seq=None, failure=None, missed_turns=missed)
    return state if state.closed else _ledger_asked_again(state)


def _ledger_asked_again(state: State) -> State:
    """A day or month may have turned since it refused."""
    return replace(state, out_of_budget=None, sitting_out=frozenset())


def _decided(state: State, decided: events.Decided) -> State:
    state = replace(state, decisions=(*state.decisions, decided), request=None, failure=None)
    if decided.outcome == "rejected":
        return replace(state, ended=True, decision=decided, stopped_by=None if state.verdict else decided.by)
    if decided.outcome == "approved" and state.verdict:
        return replace(state, ended=True, decision=decided)
    if decided.note:
        state = replace(state, notes=(*state.notes, Note(state.seq, decided.by, decided.note)))
    return _reopened(state)


def _reopened(state: State) -> State:
    # A round that ended before anyone spoke in it does not count.
    last_round = state.turns[-1].payload.round if state.turns else 0
    return replace(
        _ledger_asked_again(state),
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
