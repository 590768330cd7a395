"""What a log adds up to in any mode. It is immutable, so a step can hold the state that it started from.

A mode reads its own state from the same events, with `logged`, `payloads` and `last`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from orchestration.classrooms.budgets import Budget, Scope
from orchestration.classrooms.classroom import ANSWER, CHAT, Agent, Classroom
from orchestration.log import events
from orchestration.log.approvals import Approvals
from orchestration.log.children import Child
from orchestration.log.events import Event, Order, Payload, Person, Started
from orchestration.log.verdict import Claim, MadeFile, StopReason, ToolRecord, Verdict
from orchestration.log.whiteboard import Board
from orchestration.text.language import language_in

P = TypeVar("P", bound=Payload)
Status = Literal["running", "waiting", "finished", "failed"]

LAPSE_AFTER_SECONDS = 7 * 24 * 3600
GO_AHEAD_AFTER_SECONDS = 600


@dataclass(frozen=True)
class Note:
    """Something that a person told the classroom."""

    session: str
    seq: int
    by: Person
    text: str
    at: float

    @property
    def id(self) -> str:
        return f"{self.session}:{self.seq}"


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
class State:
    id: str
    start: Started
    started_at: float
    updated_at: float
    # These start as the first event has them. `auto`, a fork, Send back and Extend can change them.
    classroom: Classroom
    models: dict[str, str]
    round_limit: int
    budget: Budget
    seq: int = 1
    # The later events, under each class that they are of.
    history: Mapping[type, tuple[Event[Any], ...]] = field(default_factory=dict)

    round: int = 0
    # The last round after which a person has said to go on.
    released_round: int = 0
    missed_turns: tuple[events.Passed, ...] = ()
    sitting_out: frozenset[str] = frozenset()
    claims: tuple[Claim, ...] = ()
    board: Board = field(default_factory=Board)
    tool_uses: tuple[ToolUse, ...] = ()
    # Steps that wait for the talk to be compacted.
    overflows: tuple[events.Overflowed, ...] = ()
    cannot_compact: bool = False
    children: tuple[Child, ...] = ()
    # The seq at which `order` last changed.
    control_seq: int = 1

    notes: tuple[Note, ...] = ()
    # A note that named a member, with that member's name, until it has answered.
    owed_answers: tuple[tuple[Note, str], ...] = ()
    paused_seq: int | None = None
    wrap_up_seq: int | None = None
    approvals: Approvals = field(default_factory=Approvals)

    # The cap that has no room for more talk. "agent" when every agent sits out.
    out_of_budget: Scope | None = None
    closed: StopReason | None = None
    verdict: Verdict | None = None
    # A verdict that was sent back, until an agent speaks again. It returns if no call can be afforded.
    shelved_verdict: Verdict | None = None
    failure: str | None = None
    ended_at: float | None = None
    stopped_by: Person | None = None

    def but(self, **changes: Any) -> "State":
        """As `dataclasses.replace`, which takes ten times as long."""
        changed = object.__new__(State)
        vars(changed).update(vars(self), **changes)
        return changed

    def logged(self, kind: type[P]) -> tuple[Event[P], ...]:
        return self.history.get(kind, ())

    def payloads(self, kind: type[P]) -> list[P]:
        return [event.payload for event in self.logged(kind)]

    def last(self, kind: type[P]) -> P | None:
        found = self.logged(kind)
        return found[-1].payload if found else None

    def last_seq(self, kind: type[Payload]) -> int:
        """0 if there has been none."""
        found = self.logged(kind)
        return found[-1].seq if found else 0

    @property
    def contributions(self) -> tuple[Event[events.Contribution], ...]:
        return self.logged(events.Contribution)

    @property
    def turns(self) -> tuple[Event[events.Spoke], ...]:
        return self.logged(events.Spoke)

    @property
    def last_work(self) -> int:
        """The seq of the newest contribution or readable ballot, or 0 while there is nothing to make a verdict of."""
        read = (ballot.seq for ballot in reversed(self.logged(events.Balloted)) if ballot.payload.answer)
        return max(self.last_seq(events.Contribution), next(read, 0))

    @property
    def last_revised(self) -> int:
        return self.last_seq(events.Rewritten)

    @property
    def round_seq(self) -> int:
        return self.last_seq(events.RoundOpened) or 1

    @property
    def last_round(self) -> int:
        """The last in which an agent contributed."""
        return self.contributions[-1].payload.round if self.contributions else 0

    @property
    def available(self) -> list[Agent]:
        return [agent for agent in self.classroom.speakers if agent.name not in self.sitting_out]

    @property
    def newest_note(self) -> int:
        return self.notes[-1].seq if self.notes else 0

    @property
    def is_chat(self) -> bool:
        return self.classroom.mode == CHAT

    @property
    def has_a_team(self) -> bool:
        """It is in a channel, and not in one person's direct messages."""
        return bool(self.start.channel and not events.is_direct(self.start.channel))

    @property
    def language(self) -> str:
        return language_in(self.start.question)

    @property
    def routed_seq(self) -> int:
        return max(self.last_seq(events.Routed), self.last_seq(events.Rerouted))

    @property
    def is_routing(self) -> bool:
        return bool(self.start.efforts) and not self.routed_seq

    @property
    def is_short_answer(self) -> bool:
        return self.classroom.mode == ANSWER

    @property
    def short_answer(self) -> events.Answered | None:
        return next((answer for answer in reversed(self.payloads(events.Answered)) if not answer.note), None)

    @property
    def goes_ahead_at(self) -> float | None:
        """While it waits for answers to its first questions."""
        routed = self.logged(events.Routed)
        waits = routed and self.paused_seq == routed[-1].seq and not self.ended
        return routed[-1].at + GO_AHEAD_AFTER_SECONDS if waits else None

    @property
    def assumed(self) -> list[str]:
        """What it takes for granted, having gone ahead with its questions unanswered."""
        routed = self.last(events.Routed)
        return routed.assumptions if routed and not (self.notes or self.goes_ahead_at) else []

    @property
    def ended(self) -> bool:
        return self.ended_at is not None

    @property
    def lapsed(self) -> bool:
        return events.Lapsed in self.history

    @property
    def halted(self) -> bool:
        """Only Resume goes on with it."""
        return bool(self.paused_seq or self.failure)

    @property
    def asks_the_team(self) -> bool:
        """It is paused for people's answer to the moderator."""
        return self.paused_seq in (self.last_seq(events.FloorGiven), self.last_seq(events.Routed))

    @property
    def status(self) -> Status:
        if self.failure:
            return "failed"
        if self.ended:
            return "finished"
        listening = self.is_chat and not self.owed_answers
        below = any(child.waits for child in self.children)
        return "waiting" if self.paused_seq or self.approvals.open_requests or below or listening else "running"

    @property
    def stop_reason(self) -> StopReason | None:
        if self.failure:
            return "budget" if self.out_of_budget else "failed"
        return "stopped" if self.stopped_by else self.closed

    @property
    def order(self) -> Order:
        """What the sessions below this one should be doing."""
        if self.ended or self.closed:
            return "stop"
        return "pause" if self.halted else "wrap_up" if self.wrap_up_seq else "run"

    @property
    def lapses_at(self) -> float | None:
        since = self.updated_at if self.is_chat and not self.ended else self.approvals.waiting_since
        return None if since is None else since + LAPSE_AFTER_SECONDS

    @property
    def expiries(self) -> dict[int, float]:
        """When each tool call that waits for approval expires, by its hold's seq."""
        seconds = self.classroom.tool_approval_hours * 3600
        return {hold.seq: hold.at + seconds for hold in self.approvals.holds if hold.payload.topic == "tool"}

    @property
    def batched(self) -> events.Batched | None:
        return self.last(events.Batched) if self.last_seq(events.Batched) > self.last_seq(events.Extended) else None

    @property
    def handed_to(self) -> str | None:
        """The member of Slack who takes over, now that the budget has run out."""
        return self.classroom.hand_to if self.out_of_budget and not self.start.above else None

    @property
    def extendable(self) -> bool:
        """Whether more budget for this session would let it go on."""
        settled = self.approvals.decision or self.stopped_by or self.lapsed or self.start.above
        return self.out_of_budget == "session" and bool(self.verdict or self.failure) and not settled

    @property
    def extended_budget(self) -> Budget:
        """The classroom's own or, once it has that, as much again."""
        own, now = self.classroom.budget, self.budget
        return own if own.exceeds(now) else Budget(usd=now.usd + own.usd, tokens=now.tokens + own.tokens)

    @property
    def reports_due(self) -> list[str]:
        """The steps whose nested sessions are at work, or have a verdict that is not yet a contribution here."""
        return [child.delegated.step for child in self.children if not (child.discarded or child.taken or child.waits)]

    def child_for(self, step_key: str) -> Child | None:
        return next((c for c in self.children if c.delegated.step == step_key and not c.discarded), None)

    def tool_use(self, call_id: str) -> ToolUse:
        return next(use for use in self.tool_uses if use.call.id == call_id)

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
    def attachments(self) -> list[events.Attachment]:
        """With those that came with another, and without those that have been deleted."""
        found = [*self.start.files, *(file for reply in self.payloads(events.Steered) for file in reply.files)]
        for attached in self.payloads(events.Attached):
            found += attached.files if attached.files and any(file.id == attached.file for file in found) else []
        deleted = {revised.file for revised in self.payloads(events.FileRevised) if revised.deleted}
        return [file for file in found if file.id not in deleted]

    @property
    def unread_files(self) -> list[events.Attachment]:
        read = {attached.file for attached in self.payloads(events.Attached)}
        return [file for file in self.attachments if file.id not in read]

    @property
    def read_files(self) -> list[tuple[events.Attachment, events.Attached]]:
        read = {attached.file: attached for attached in self.payloads(events.Attached) if not attached.problem}
        return [(file, read[file.id]) for file in self.attachments if file.id in read] if read else []

    @property
    def agents_can_dig(self) -> bool:
        """A file is too long to be given whole, or a table to be summed by eye, so agents have tools for it."""
        return any(read.is_long or read.tables for _, read in self.read_files)

    @property
    def search_due(self) -> Event[Payload] | None:
        """The long file that has not been searched for the question, or else the round whose crux has not been."""
        if not (long := {file.id for file, read in self.read_files if read.is_long}):
            return None
        done = self.payloads(events.Searched)
        newest = [read for read in self.logged(events.Attached) if read.payload.file in long][-1]
        if not any(each.asked_at >= newest.seq and not each.for_crux for each in done):
            return newest
        opened = self.logged(events.RoundOpened)
        is_due = opened and opened[-1].payload.crux and all(each.asked_at != opened[-1].seq for each in done)
        return opened[-1] if is_due and not self.closed else None
