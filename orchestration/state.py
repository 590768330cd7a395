"""A session's state: a fold of its log. It is immutable, so a step can hold the one it started from."""

from dataclasses import dataclass, field
from typing import Any, Literal

from orchestration import events
from orchestration.budgets.caps import Budget, Scope
from orchestration.classrooms import Agent, Classroom
from orchestration.events import Event
from orchestration.verdict import Claim, MadeFile, StopReason, ToolRecord, Verdict
from orchestration.whiteboard import Board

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
class Ruling:
    held: events.Held
    decided: events.Decided


@dataclass(frozen=True)
class Child:
    """A session that does one step of this one."""

    delegated: events.Delegated
    # The seq of the last change of control that it has been told of. 0 until it has been started.
    relayed_seq: int = 0
    waiting: bool = False
    # The approvers of the decisions that wait in it.
    deciders: tuple[str, ...] = ()
    report: events.Reported | None = None
    # It was stopped, or gave nothing, so the step may be delegated anew.
    discarded: bool = False
    # Its report has become its member's contribution, or its pass.
    taken: bool = False

    @property
    def open(self) -> bool:
        return not (self.report or self.discarded)

    @property
    def waits(self) -> bool:
        return self.open and self.waiting


@dataclass(frozen=True)
class ToolUse:
    agent: str
    step: str
    # The seq of the event that asked for it, with any others.
    batch: int
    call: events.ToolCall
    echo: events.Echo | None = None
    started: bool = False
    result: events.ToolReturned | None = None


@dataclass(frozen=True)
class Floor:
    """Who may speak in this round of a debate."""

    holder: str | None = None
    question: str = ""
    with_people: bool = False
    people_had_it: bool = False
    # An agent, and the seq of a turn after which it did not cut in.
    declined: frozenset[tuple[str, int]] = frozenset()


@dataclass(frozen=True)
class State:
    id: str
    start: events.Started
    started_at: float
    # These start as the first event has them. `auto`, a fork, Send back and Extend can change them.
    classroom: Classroom
    models: dict[str, str]
    round_limit: int
    budget: Budget
    seq: int = 1
    updated_at: float = 0
    recalled: events.Recalled | None = None
    chosen: events.Chose | None = None
    round: int = 0
    round_seq: int = 1
    # The last round after which a person has said to go on.
    released_round: int = 0

    # What members have contributed, in order, and by kind.
    contributions: tuple[Event[events.Contribution], ...] = ()
    turns: tuple[Event[events.Spoke], ...] = ()
    products: tuple[Event[events.Produced], ...] = ()
    reviews: tuple[Event[events.Reviewed], ...] = ()
    claims: tuple[Claim, ...] = ()
    board: Board = field(default_factory=Board)
    frame: events.Framed | None = None
    floor: Floor = field(default_factory=Floor)
    missed_turns: tuple[events.Passed, ...] = ()
    # Turns that an agent chose not to take.
    passes: tuple[events.Passed, ...] = ()
    plans: tuple[Event[events.Planned], ...] = ()
    read_backs: tuple[events.Restated | events.Confirmed, ...] = ()
    answers: tuple[Event[events.Answered], ...] = ()
    tool_uses: tuple[ToolUse, ...] = ()
    attachments: tuple[events.Attachment, ...] = ()
    attached: tuple[events.Attached, ...] = ()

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

    children: tuple[Child, ...] = ()
    # The seq at which `order` last changed.
    control_seq: int = 1
    # What the session above has been told of this one.
    told: events.ChildStatus = "running"

    notes: tuple[Note, ...] = ()
    # A note that named a member, with that member's name, until it has answered.
    owed_answers: tuple[tuple[Note, str], ...] = ()
    paused_seq: int | None = None
    wrap_up_seq: int | None = None
    # The seq of the verdict or held round that waits for a person. Nothing else goes on meanwhile.
    request: int | None = None
    requested_at: float = 0
    # Single results that wait for a person, while other work goes on.
    holds: tuple[Event[events.Held], ...] = ()
    rulings: tuple[Ruling, ...] = ()
    # The `waiting_since` for which the reminder has been sent.
    reminded_for: float | None = None
    decisions: tuple[events.Decided, ...] = ()
    # The note with which the verdict was last sent back.
    sent_back: Note | None = None

    closed: StopReason | None = None
    verdict: Verdict | None = None
    # A verdict that was sent back, until an agent speaks again. It returns if no call can be afforded.
    shelved_verdict: Verdict | None = None
    # The decision that ended the session.
    decision: events.Decided | None = None
    # Earlier decisions that this one may supersede. None until they have been looked for.
    rivals: list[str] | None = None
    reconciled: tuple[events.Reconciled, ...] = ()
    failure: str | None = None
    lapsed: bool = False
    ended: bool = False
    ended_at: float | None = None
    stopped_by: events.Person | None = None

    def but(self, **changes: Any) -> "State":
        """As `dataclasses.replace`, which takes twenty times as long over this many fields."""
        changed = object.__new__(State)
        vars(changed).update(vars(self), **changes)
        return changed

    @property
    def open_ended(self) -> bool:
        return self.frame is not None and self.frame.open_ended

    @property
    def status(self) -> Status:
        if self.failure:
            return "failed"
        if self.ended:
            return "finished"
        listening = self.classroom.mode == "chat" and not self.owed_answers
        below = any(child.waits for child in self.children)
        return "waiting" if self.paused_seq or self.request or self.holds or below or listening else "running"

    @property
    def stop_reason(self) -> StopReason | None:
        if self.failure:
            return "budget" if self.out_of_budget else "failed"
        return "stopped" if self.stopped_by else self.closed

    @property
    def order(self) -> events.Order:
        """What the sessions below this one should be doing."""
        if self.ended or self.closed:
            return "stop"
        if self.paused_seq or self.failure:
            return "pause"
        return "wrap_up" if self.wrap_up_seq else "run"

    @property
    def open_requests(self) -> list[int]:
        return [*(hold.seq for hold in self.holds), *([self.request] if self.request else [])]

    @property
    def waiting_since(self) -> float | None:
        """When the oldest decision that still waits was asked for."""
        return min(
            [
                *(hold.at for hold in self.holds if hold.payload.topic != "tool"),
                *([self.requested_at] if self.request else []),
            ],
            default=None,
        )

    @property
    def lapses_at(self) -> float | None:
        since = self.updated_at if self.classroom.mode == "chat" and not self.ended else self.waiting_since
        return None if since is None else since + LAPSE_AFTER_SECONDS

    @property
    def reminder_at(self) -> float | None:
        since = self.waiting_since
        return None if since is None or since == self.reminded_for else since + REMIND_AFTER_SECONDS

    @property
    def expiries(self) -> dict[int, float]:
        """When each tool call that waits for approval expires, by its hold's seq."""
        seconds = self.classroom.tool_approval_hours * 3600
        return {hold.seq: hold.at + seconds for hold in self.holds if hold.payload.topic == "tool"}

    @property
    def due_at(self) -> float | None:
        """When time alone next changes something."""
        return min(filter(None, [self.reminder_at, self.lapses_at, *self.expiries.values()]), default=None)

    @property
    def own_budget_is_spent(self) -> bool:
        """Unlike a day's or a month's, it does not renew."""
        return self.out_of_budget in ("session", "agent")

    @property
    def extendable(self) -> bool:
        """Whether more budget for this session would let it go on."""
        settled = self.decision or self.stopped_by or self.lapsed or self.start.above
        return self.out_of_budget == "session" and bool(self.verdict or self.failure) and not settled

    @property
    def extended_budget(self) -> Budget:
        """The classroom's own or, once it has that, as much again."""
        own, now = self.classroom.budget, self.budget
        return own if own.exceeds(now) else Budget(usd=now.usd + own.usd, tokens=now.tokens + own.tokens)

    @property
    def newest_note(self) -> int:
        return self.notes[-1].seq if self.notes else 0

    @property
    def last_round(self) -> int:
        """The last in which an agent contributed."""
        return self.contributions[-1].payload.round if self.contributions else 0

    @property
    def available(self) -> list[Agent]:
        return [agent for agent in self.classroom.speakers if agent.name not in self.sitting_out]

    @property
    def reports_due(self) -> list[str]:
        """The steps whose nested sessions are at work, or have a verdict that is not yet a contribution here."""
        return [child.delegated.step for child in self.children if not (child.discarded or child.taken or child.waits)]

    @property
    def subtasks(self) -> list[events.Subtask]:
        return [subtask for plan in self.plans for subtask in plan.payload.subtasks]

    @property
    def tool_records(self) -> list[ToolRecord]:
        """Those of the sessions that have reported to it too. A call that was cut off is of unknown outcome."""
        records = [record for child in self.children if child.report for record in child.report.tools]
        for use in self.tool_uses:
            if use.result or use.started:
                result = use.result or events.ToolReturned(call=use.call.id, error="Unknown", text="", ran=True)
                outcome = result.model_dump(include={"ran", "error", "inner"})
                records.append(ToolRecord(id=use.call.id, agent=use.agent, tool=use.call.tool, **outcome))
        return records

    @property
    def files_made(self) -> list[MadeFile]:
        """The newest of each name."""
        made = [file for child in self.children if child.report for file in child.report.files]
        made += [file for use in self.tool_uses if use.result for file in use.result.files]
        return list({file.name: file for file in made}.values())

    @property
    def unread_files(self) -> list[events.Attachment]:
        return [file for file in self.attachments if all(attached.file != file.id for attached in self.attached)]

    def tool_use(self, call_id: str) -> ToolUse:
        return next(use for use in self.tool_uses if use.call.id == call_id)

    def child_for(self, step_key: str) -> Child | None:
        return next((c for c in self.children if c.delegated.step == step_key and not c.discarded), None)

    def turns_in(self, round_number: int) -> list[events.Spoke]:
        return [turn.payload for turn in self.turns if turn.payload.round == round_number]

    def options(self, up_to: int | None = None) -> list[str]:
        """The moderator's options, then those that agents added in turns up to a seq."""
        if self.frame is None or self.frame.open_ended:
            return []
        held = [turn.payload.position for turn in self.turns if turn.seq <= (up_to or self.seq)]
        return list(dict.fromkeys([*self.frame.options, *filter(None, held)]))
