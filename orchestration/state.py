"""A session's state: a fold of its log. It is immutable, so a step can hold the one it started from."""

from dataclasses import dataclass, replace
from functools import reduce
from typing import Literal, assert_never, cast

from orchestration import events
from orchestration.classrooms import Classroom
from orchestration.events import Event, Payload
from orchestration.verdict import StopReason, Verdict

Status = Literal["running", "waiting", "finished", "failed"]


@dataclass(frozen=True)
class Note:
    """Something that a person told the classroom."""

    seq: int
    by: events.Person
    text: str


@dataclass(frozen=True)
class State:
    id: str
    start: events.Started
    started_at: float
    round_limit: int
    seq: int = 1
    frame: events.Framed | None = None
    round: int = 0
    round_seq: int = 1
    turns: tuple[Event[events.Spoke], ...] = ()
    missed_turns: tuple[events.Passed, ...] = ()
    answers: tuple[Event[events.Answered], ...] = ()
    summaries: tuple[Event[events.Summarized], ...] = ()
    summarized_round: int = 0
    notes: tuple[Note, ...] = ()
    # A note that named a member, with that member's name, until it has answered.
    owed_answers: tuple[tuple[Note, str], ...] = ()
    # The last round after which a person has said to go on.
    released_round: int = 0
    paused_seq: int | None = None
    wrap_up_seq: int | None = None
    closed: StopReason | None = None
    verdict: Verdict | None = None
    # The seq of the verdict or held round that waits for a person.
    request: int | None = None
    decisions: tuple[events.Decided, ...] = ()
    # The one among them that ended the session.
    decision: events.Decided | None = None
    failure: str | None = None
    ended: bool = False
    stopped_by: events.Person | None = None

    @property
    def classroom(self) -> Classroom:
        return self.start.classroom

    @property
    def open_ended(self) -> bool:
        return self.frame is not None and self.frame.open_ended

    @property
    def status(self) -> Status:
        if self.failure:
            return "failed"
        if self.ended:
            return "finished"
        return "waiting" if self.paused_seq or self.request else "running"

    @property
    def stop_reason(self) -> StopReason | None:
        if self.failure:
            return "failed"
        return "stopped" if self.stopped_by else self.closed

    @property
    def newest_note(self) -> int:
        return self.notes[-1].seq if self.notes else 0

    def turns_in(self, round_number: int) -> list[events.Spoke]:
        return [turn.payload for turn in self.turns if turn.payload.round == round_number]

    def options(self, up_to: int | None = None) -> list[str]:
        """The moderator's options, then those that agents added in turns up to a seq."""
        if self.frame is None or self.frame.open_ended:
            return []
        held = [turn.payload.position for turn in self.turns if turn.seq <= (up_to or self.seq)]
        return list(dict.fromkeys([*self.frame.options, *filter(None, held)]))


def replay(log: list[Event[Payload]]) -> State:
    first, start = log[0], cast(events.Started, log[0].payload)
    return reduce(fold, log[1:], State(first.session, start, first.at, start.classroom.max_rounds))


def fold(state: State, event: Event[Payload]) -> State:
    state = replace(state, seq=event.seq)
    match payload := event.payload:
        case events.Started():
            return state
        case events.Framed():
            return replace(state, frame=payload)
        case events.RoundOpened():
            return replace(state, round=payload.round, round_seq=event.seq)
        case events.Spoke():
            return replace(state, turns=(*state.turns, cast(Event[events.Spoke], event)))
        case events.Answered():
            state = replace(state, answers=(*state.answers, cast(Event[events.Answered], event)))
            return _answered(state, payload.note, payload.agent)
        case events.Summarized():
            summaries = (*state.summaries, cast(Event[events.Summarized], event))
            return replace(state, summaries=summaries, summarized_round=payload.round)
        case events.Passed():
            return _passed(state, payload)
        case events.RoundHeld():
            return replace(state, request=event.seq)
        case events.Closed():
            return replace(state, closed=payload.reason)
        case events.Concluded():
            needs_approval = state.classroom.approval != "never"
            request = event.seq if needs_approval else None
            return replace(state, verdict=payload.verdict, request=request, ended=not needs_approval)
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
    return replace(state, missed_turns=(*state.missed_turns, passed))


def _steered(state: State, steered: events.Steered) -> State:
    note = Note(state.seq, steered.by, steered.text)
    owed = (*state.owed_answers, *((note, name) for name in steered.named))
    # Until the verdict is written, news from a person reopens a debate that had only run dry.
    reopens = state.verdict is None and state.closed in ("consensus", "no_new_points", "stalemate")
    return replace(state, notes=(*state.notes, note), owed_answers=owed, closed=None if reopens else state.closed)


def _resumed(state: State) -> State:
    missed = state.missed_turns
    if state.failure and not state.turns_in(state.round):  # A round in which nobody could speak is run again.
        missed = tuple(passed for passed in missed if passed.number != state.round)
    return replace(state, paused_seq=None, failure=None, missed_turns=missed)


def _decided(state: State, decided: events.Decided) -> State:
    state = replace(state, decisions=(*state.decisions, decided), request=None, failure=None)
    if decided.outcome == "rejected":
        return replace(state, ended=True, decision=decided, stopped_by=None if state.verdict else decided.by)
    if decided.outcome == "approved" and state.verdict:
        return replace(state, ended=True, decision=decided)
    # A round that Wrap up ended before anyone spoke in it does not count.
    last_round = state.turns[-1].payload.round
    return replace(
        state,
        round=last_round,
        missed_turns=tuple(passed for passed in state.missed_turns if passed.number <= last_round),
        notes=(*state.notes, Note(state.seq, decided.by, decided.note)) if decided.note else state.notes,
        released_round=last_round,
        round_limit=max(state.round_limit, last_round + 1),
        verdict=None,
        closed=None,
        wrap_up_seq=None,
    )
