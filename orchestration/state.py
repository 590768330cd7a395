"""A session's state: a fold of its log. It is immutable, so a step can hold the one it started from."""

from dataclasses import dataclass
from typing import Literal

from orchestration import events
from orchestration.budgets.caps import Budget, Scope
from orchestration.classrooms import Classroom
from orchestration.events import Event
from orchestration.verdict import StopReason, Verdict

REMIND_AFTER_SECONDS = 24 * 3600
LAPSE_AFTER_SECONDS = 7 * 24 * 3600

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
    budget: Budget
    seq: int = 1
    recalled: events.Recalled | None = None
    frame: events.Framed | None = None
    round: int = 0
    round_seq: int = 1
    turns: tuple[Event[events.Spoke], ...] = ()
    missed_turns: tuple[events.Passed, ...] = ()
    answers: tuple[Event[events.Answered], ...] = ()
    summaries: tuple[Event[events.Summarized], ...] = ()
    summarized_round: int = 0
    compactions: tuple[events.Compacted, ...] = ()
    # The last round after which older turns were replaced, or the secretary at least tried.
    compacted_round: int = 0
    # Steps that wait for a compaction.
    overflows: tuple[events.Overflowed, ...] = ()
    cannot_compact: bool = False
    sitting_out: frozenset[str] = frozenset()
    # The cap that has no room for more talk. "agent" when every agent sits out.
    out_of_budget: Scope | None = None
    notes: tuple[Note, ...] = ()
    # A note that named a member, with that member's name, until it has answered.
    owed_answers: tuple[tuple[Note, str], ...] = ()
    # The last round after which a person has said to go on.
    released_round: int = 0
    paused_seq: int | None = None
    wrap_up_seq: int | None = None
    closed: StopReason | None = None
    verdict: Verdict | None = None
    # A verdict that was sent back, until an agent speaks again. It returns if no call can be afforded.
    shelved_verdict: Verdict | None = None
    # The seq of the verdict or held round that waits for a person.
    request: int | None = None
    requested_at: float = 0
    reminded: bool = False
    lapsed: bool = False
    decisions: tuple[events.Decided, ...] = ()
    # The one among them that ended the session.
    decision: events.Decided | None = None
    # Earlier decisions that this one may supersede. None until they have been looked for.
    rivals: list[str] | None = None
    reconciled: tuple[events.Reconciled, ...] = ()
    failure: str | None = None
    ended: bool = False
    ended_at: float | None = None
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
            return "budget" if self.out_of_budget else "failed"
        return "stopped" if self.stopped_by else self.closed

    @property
    def due_at(self) -> float | None:
        """When a waiting decision gets its reminder or, after that, lapses."""
        if not self.request:
            return None
        return self.requested_at + (LAPSE_AFTER_SECONDS if self.reminded else REMIND_AFTER_SECONDS)

    @property
    def extendable(self) -> bool:
        """Whether more budget for this session would let it go on."""
        settled = self.decision or self.stopped_by or self.lapsed
        return self.out_of_budget == "session" and bool(self.verdict or self.failure) and not settled

    @property
    def extended_budget(self) -> Budget:
        """The classroom's own or, once it has that, as much again."""
        own, now = self.classroom.budget, self.budget
        return own if own.exceeds(now) else Budget(usd=now.usd + own.usd, tokens=now.tokens + own.tokens)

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
