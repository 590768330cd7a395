"""What can happen in a session. These are stored: a field may be added with a default, and neither is ever changed.

An event that only one mode reads is in that mode's folder.
"""

import secrets
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, ClassVar, Generic, Literal, TypeVar
from zoneinfo import ZoneInfo

from pydantic import Field, JsonValue

from orchestration.classrooms.budgets import Above, Budget, Scope
from orchestration.classrooms.classroom import Classroom
from orchestration.log.verdict import Claim, Estimate, Fact, MadeFile, StopReason, ToolRecord, Verdict


class Person(Fact):
    id: str
    name: str


class Payload(Fact):
    """What an event says. Defining a subclass with its own `kind` is all that it takes to store and read one."""

    kind: str

    # A fork can have it done again.
    forkable: ClassVar[bool] = False
    # It is part of the talk, which a quiet channel is spared.
    routine: ClassVar[bool] = False

    @classmethod
    def __pydantic_init_subclass__(cls, **_: Any) -> None:
        if not cls.model_fields["kind"].is_required():
            KINDS[cls.model_fields["kind"].default] = cls


KINDS: dict[str, type[Payload]] = {}


class UnknownKind(LookupError):
    """An event of a mode that has not been imported."""


def to_stored(payload: Payload) -> dict[str, Any]:
    """Turns are most of a log, and leave most of their fields at the default."""
    return {"kind": payload.kind} | payload.model_dump(mode="json", exclude_defaults=isinstance(payload, Contribution))


def from_stored(payload: dict[str, Any]) -> Payload:
    if payload["kind"] not in KINDS:
        raise UnknownKind(payload["kind"])
    return KINDS[payload["kind"]].model_validate(payload)


class ByPerson(Payload):
    by: Person


class ByAgent(Payload):
    agent: str


class Attachment(Fact):
    id: str = Field(default_factory=lambda: secrets.token_hex(8))
    name: str
    # Where to fetch it, in the terms of the place where it was attached. None if it came with its bytes.
    source: str | None
    # About what it adds to a prompt, for the estimate.
    tokens: int = 0
    # The name under which that place reports its edits and deletions.
    watched_as: str | None = None
    # When it was put there.
    at: float | None = None
    # A link, a thread or a forward does not count against the limit on files.
    is_file: bool = True
    # Why it is not to be read at all.
    problem: str = ""


class Excerpt(Fact):
    """A passage of a file that has become evidence. Its event is rewritten if the file is edited or deleted."""

    file: str
    passage: int
    place: str
    text: str
    # A message's own.
    at: float | None = None
    link: str | None = None
    # Only for a file of a session above.
    file_name: str = ""


class Quoting(Payload):
    excerpts: list[Excerpt] = []


def is_direct(channel: str | None) -> bool:
    """A person's own messages with Homeroom, whose id Slack begins with D."""
    return (channel or "").startswith("D")


class Origin(Fact):
    """Where a fork branched off. Its events before `seq` are copies."""

    session: str
    seq: int
    # Whose memory the shared turns were given.
    channel: str | None


Effort = Literal["answer", "debate", "review", "ask"]


class Started(ByPerson):
    """Someone asked a question. It is always the first event."""

    kind: Literal["started"] = "started"
    question: str
    classroom_name: str
    classroom: Classroom
    # The model behind each member at the launch, by the member's name.
    models: dict[str, str]
    budget: Budget
    estimate: Estimate
    channel: str | None = None
    brief: str = ""
    brief_at: float | None = None
    # The session that this one follows up. Only ever referred to, so that forgetting it leaves no copy here.
    follows: str | None = None
    # It takes that session's decision up again, and its own approval supersedes that one.
    reopens: bool = False
    # Copies of the classrooms that its members are, at any depth.
    nested: dict[str, Classroom] = {}
    # For a nested session: those that it is in, the outermost first, and what it is given to work on.
    above: list[Above] = []
    given: str = ""
    origin: Origin | None = None
    # What may be chosen for a request that names no classroom. Without any, the classroom simply begins.
    efforts: list[Effort] = []
    files: list[Attachment] = []


class Routed(Payload):
    """Homeroom has judged how much the request needs. For "ask", it waits for answers and then debates."""

    kind: Literal["routed"] = "routed"
    effort: Effort
    questions: list[str] = []
    # What is taken for granted if nobody answers them.
    assumptions: list[str] = []


class Rerouted(ByPerson):
    """A person wants a debate after all, or only a short answer."""

    kind: Literal["rerouted"] = "rerouted"
    effort: Effort


class Forked(ByPerson):
    """A fork leaves its original here, perhaps with one member changed."""

    kind: Literal["forked"] = "forked"
    # Whose turn is taken again.
    agent: str
    classroom: Classroom
    models: dict[str, str]


class Recalled(Payload):
    """The channel's memories that this session is given, by id."""

    kind: Literal["recalled"] = "recalled"
    memories: list[str]
    dates: dict[str, float] = {}
    # Why the memory could not be searched.
    error: str | None = None


class Compared(Payload):
    """The standing decisions on the topic of the one just approved, which it may supersede."""

    kind: Literal["compared"] = "compared"
    rivals: list[str]


class Framed(ByAgent):
    """The moderator named the options, or found that the question is an open one."""

    forkable = routine = True
    kind: Literal["framed"] = "framed"
    open_ended: bool
    options: list[str]
    questions: list[str]
    # It has one right answer that can be worked out, such as a sum.
    checkable: bool = False


class RoundOpened(Payload):
    """A round began."""

    kind: Literal["round_opened"] = "round_opened"
    round: int
    # The one point that it is about.
    crux: str = ""
    raised_by: str = ""


class CountOpened(Payload):
    """A count of blind ballots began, on the evidence so far."""

    kind: Literal["count_opened"] = "count_opened"
    options: list[str]
    # The count before was close, so these ballots also read the points that were made.
    with_points: bool


class Balloted(Payload):
    """One blind ballot was cast."""

    kind: Literal["balloted"] = "balloted"
    # The seq at which its count was opened.
    count: int
    index: int
    model: str
    # As it was written. None if there was none, and then `problem` says why.
    answer: str | None
    reasoning: str = ""
    problem: str = ""


class Grouped(ByAgent):
    """The moderator said which wordings are one answer."""

    kind: Literal["grouped"] = "grouped"
    # From a wording to the one that it counts under.
    same: dict[str, str]


class Chose(Payload):
    """`auto` has picked who works on the question. The session goes on as that classroom."""

    kind: Literal["chose"] = "chose"
    profile: dict[str, str]
    choice: str
    why: str
    classroom: Classroom
    models: dict[str, str]


class FloorGiven(ByAgent):
    """The moderator asked one agent to speak next, or the people, which pauses the session."""

    kind: Literal["floor_given"] = "floor_given"
    # None for the people.
    to: str | None
    question: str = ""


class Attached(Quoting):
    """A file has been read, or could not be. A short one brings all its passages."""

    kind: Literal["attached"] = "attached"
    file: str
    note: str = ""
    # Why it could not be read.
    problem: str | None = None
    # Such as "200 pages".
    extent: str = ""
    # When it was written, if that is known.
    at: float | None = None
    passages: int = 0
    images: int = 0
    # The names under which code finds its long tables.
    tables: list[str] = []
    # Those that came with it, as a thread's do.
    files: list[Attachment] = []

    @property
    def is_long(self) -> bool:
        return len(self.excerpts) < self.passages


class Searched(Quoting):
    """The long files were searched, for the question or for a round's crux."""

    kind: Literal["searched"] = "searched"
    # The seq of the event that called for it.
    asked_at: int
    for_crux: bool
    # What kept it from being thorough.
    note: str = ""


class Doubted(Payload):
    """People were asked whether some evidence that has expired still holds."""

    kind: Literal["doubted"] = "doubted"
    numbers: list[int]


class ToolCall(Fact):
    id: str
    tool: str
    arguments: dict[str, JsonValue]
    # It needs no approval.
    safe: bool
    # The type and text of the error, for a call that is not to run at all.
    refusal: tuple[str, str] | None = None
    # The call whose result had expired, and which this one repeats.
    renews: str | None = None


class Echo(Fact):
    """What a model that reasons must be sent back with the results of its calls. Nothing here can be read."""

    model: str
    # The model call whose stored reasoning goes back. The log does not hold it, since it is private and erasable.
    reasoning_of: str | None
    sealed: list[dict[str, JsonValue]]
    # One for each tool call.
    signatures: list[JsonValue]


class ToolsRequested(ByAgent):
    """An agent asked for tool calls. Its step waits until each has an outcome."""

    kind: Literal["tools_requested"] = "tools_requested"
    step: str
    calls: list[ToolCall]
    echo: Echo | None = None


class ToolStarted(Payload):
    """An approved call is about to be made. It is never made again."""

    kind: Literal["tool_started"] = "tool_started"
    call: str


class ToolReturned(Quoting):
    """A tool call has its outcome, which may be that it was refused."""

    kind: Literal["tool_returned"] = "tool_returned"
    call: str
    # The error's type.
    error: str | None
    text: str
    ran: bool
    files: list[MadeFile] = []
    # The tools that its code called.
    inner: list[str] = []
    expires_at: float | None = None


class ToolEvidence(Fact):
    calls: list[ToolRecord]
    # Granted tools that could not be used, and why.
    withheld: dict[str, str]
    false_citations: list[str]


class Contribution(ByAgent):
    """What an agent gives in its turn, in any mode."""

    forkable = routine = True
    round: int
    text: str
    # Its gist in one sentence, which is all that Slack shows at first.
    point: str = ""
    confidence: float | None = None
    affects: str = ""
    claims: list[Claim] = []
    # The numbers of the evidence that it cites, and its figures that are in none.
    cites: list[int] = []
    estimates: list[str] = []
    evidence: ToolEvidence | None = None
    # The seq of the newest note from a person that was in the prompt.
    heard: int = 0
    model: str
    starter: bool = False
    # The agent was shown less than its memory strategy asks for, because more would not fit its model.
    compacted: bool = False


class Spoke(Contribution):
    """A turn of talk, with the agent's position or its best ideas."""

    kind: Literal["spoke"] = "spoke"
    position: str | None = None
    change_reason: str = ""
    ideas: list[str] = []
    to: str | None = None
    cut_in: bool = False
    moves_to_close: bool = False
    # The point on which its position turns.
    crux: str = ""
    # Passages of its briefing, copied by code.
    discloses: list[str] = []


class Produced(Contribution):
    """What came of an assignment."""

    kind: Literal["produced"] = "produced"
    task: str
    title: str
    conclusion: str
    # Named by a model, in format 1.
    sources: list[str] = []
    data: JsonValue = None
    # Why it cannot be used as it is.
    problem: str | None = None


class Reconsidered(ByAgent):
    """The writer of a stale whiteboard entry read the current one, and insists or withdraws."""

    routine = True
    kind: Literal["reconsidered"] = "reconsidered"
    conflict: str
    insists: bool
    why: str


class Arbitrated(ByAgent):
    """The moderator settled a conflict on the whiteboard."""

    kind: Literal["arbitrated"] = "arbitrated"
    conflict: str
    takes_new: bool
    kept: Claim
    dropped: Claim
    why: str


class Held(ByAgent):
    """A product, a conflict, a tool call or the unknown outcome of one waits for a person."""

    kind: Literal["held"] = "held"
    topic: Literal["approval", "shortfall", "conflict", "tool", "unknown"]
    subject: str
    title: str
    why: str
    # Rejecting it ends the session.
    vital: bool

    @property
    def can_be_sent_back(self) -> bool:
        return self.topic in ("approval", "shortfall")

    @property
    def is_about_a_call(self) -> bool:
        return self.topic in ("tool", "unknown")


Order = Literal["run", "pause", "wrap_up", "stop"]
ChildStatus = Literal["running", "waiting", "done"]


class Delegated(ByAgent):
    """A step was handed to a member that is a classroom."""

    kind: Literal["delegated"] = "delegated"
    step: str
    child: str
    question: str
    given: str
    # The newest note that the nested session is sure to have in its prompts.
    heard: int


class Relayed(Payload):
    """A nested session has been told to run, pause, wrap up or stop."""

    kind: Literal["relayed"] = "relayed"
    child: str
    order: Order
    # The seq of the change of control that was passed down.
    control: int


class ChildWaits(Payload):
    """A nested session began or ceased to wait for a person."""

    kind: Literal["child_waits"] = "child_waits"
    child: str
    waiting: bool
    deciders: tuple[str, ...]


class Reported(Payload):
    """A nested session ended, with or without a verdict."""

    kind: Literal["reported"] = "reported"
    child: str
    verdict: Verdict | None
    # For a report with no verdict.
    why: str
    out_of_budget: Scope | None
    tools: list[ToolRecord]
    files: list[MadeFile]


class Told(Payload):
    """The session above has been told how this one stands."""

    kind: Literal["told"] = "told"
    standing: ChildStatus


class Answered(ByAgent):
    """A member answered a person who named it or, with the `note` 0, gave the session's short answer."""

    forkable = True
    kind: Literal["answered"] = "answered"
    note: int
    to: Person
    text: str
    cites: list[int] = []
    estimates: list[str] = []
    evidence: ToolEvidence | None = None


class Summarized(ByAgent):
    """The moderator summed up. In prompts, this replaces the turns that it covers."""

    forkable = True
    kind: Literal["summarized"] = "summarized"
    round: int
    agreed: list[str]
    refuted: list[str]
    disputed: list[str]
    goal: str
    estimates: list[str] = []
    # The seq up to which its prompt held the talk.
    covers: int = 0


class Overflowed(Payload):
    """A step's prompt would not fit its model, so the talk up to a seq must be compacted first."""

    kind: Literal["overflowed"] = "overflowed"
    step: str
    up_to: int


class Compacted(Payload):
    """The secretary's record of the talk up to a seq. Only prompts show it."""

    kind: Literal["compacted"] = "compacted"
    covers: int
    points: list[str]


class Batched(Payload):
    """The dollar cap has room for the rest only at batch prices, so calls go by batch until the budget is extended."""

    kind: Literal["batched"] = "batched"
    verdict_by: float


class OutOfBudget(Payload):
    """A cap had no room for a member's call."""

    kind: Literal["out_of_budget"] = "out_of_budget"
    scope: Scope
    member: str


class Passed(ByAgent):
    """A member could not do its task or, with no `why`, chose not to.

    `number` is the round, or the seq of the note to answer or of the turn to cut in on.
    """

    kind: Literal["passed"] = "passed"
    task: Literal["turn", "pass", "cut_in", "answer", "summary", "compaction"]
    number: int
    why: str


class RoundHeld(Payload):
    """A finished round waits for a person's approval."""

    kind: Literal["round_held"] = "round_held"
    round: int


class Closed(Payload):
    """The work is over, and only the verdict is left to write."""

    kind: Literal["closed"] = "closed"
    reason: StopReason


class Concluded(ByAgent):
    """The verdict is written."""

    forkable = True
    kind: Literal["concluded"] = "concluded"
    verdict: Verdict


class Failed(Payload):
    """The session cannot go on until something is mended."""

    kind: Literal["failed"] = "failed"
    why: str
    # Nobody can ever see this session, so there is nothing to resume.
    final: bool = False


class Steered(ByPerson):
    """A person replied."""

    kind: Literal["steered"] = "steered"
    text: str
    named: list[str] = []
    # The person's own message, in the terms of the place where they wrote it.
    message: str | None = None
    edited_at: float = 0
    files: list[Attachment] = []


class Rewritten(Payload):
    """Earlier events have been rewritten, so the log must be read again."""


class FileRevised(Rewritten, Quoting):
    """A file was deleted, or a message of a thread was edited or deleted. It brings what an edit has added."""

    kind: Literal["file_revised"] = "file_revised"
    file: str
    deleted: bool


class Revised(Rewritten):
    """A person edited or deleted their reply, and its event has been rewritten. A deleted one has no text."""

    kind: Literal["revised"] = "revised"
    reply: int


class Extended(ByPerson):
    """A person gave the session more budget."""

    kind: Literal["extended"] = "extended"
    budget: Budget


class Reminded(Payload):
    """People were reminded of a decision that waits."""

    kind: Literal["reminded"] = "reminded"


class Lapsed(Payload):
    """Nobody decided, or went on with a chat, for seven days."""

    kind: Literal["lapsed"] = "lapsed"


class Reconciled(ByPerson):
    """A person said whether this session's decision supersedes an earlier one."""

    kind: Literal["reconciled"] = "reconciled"
    earlier: str
    supersedes: bool


class Interrupted(ByPerson):
    """A person paused the session."""

    kind: Literal["interrupted"] = "interrupted"


class Resumed(ByPerson):
    """A person had it go on, after a pause or a failure."""

    kind: Literal["resumed"] = "resumed"


class WrappedUp(ByPerson):
    """A person asked for the verdict now."""

    kind: Literal["wrapped_up"] = "wrapped_up"


class Stopped(ByPerson):
    """A person ended the session for good."""

    kind: Literal["stopped"] = "stopped"
    # Its card was deleted, so there is nowhere to say anything more.
    unseen: bool = False


Outcome = Literal["approved", "sent_back", "rejected"]


class Terms(Fact):
    """What an approval may add to a decision."""

    conditions: str = ""
    owner: Person | None = None
    look_back_on: date | None = None
    # That of the person who chose the date.
    zone: str = "UTC"

    @property
    def look_back_at(self) -> float | None:
        day = self.look_back_on
        return datetime(day.year, day.month, day.day, 9, tzinfo=ZoneInfo(self.zone)).timestamp() if day else None


class Decided(ByPerson):
    """A person approved, sent back or rejected something that waited."""

    kind: Literal["decided"] = "decided"
    # The seq of the verdict, held round or hold that this answers.
    request: int
    outcome: Outcome
    option: str | None = None
    note: str = ""
    terms: Terms | None = None


P = TypeVar("P", covariant=True)


@dataclass(frozen=True)
class Event(Generic[P]):
    id: str
    session: str
    seq: int
    at: float
    payload: P

    @property
    def step(self) -> str:
        """The key of the step that it came of, which the runner puts in its id."""
        return self.id.rpartition("#")[0]

    @property
    def sender(self) -> str:
        if isinstance(self.payload, ByPerson):
            return self.payload.by.id
        return self.payload.agent if isinstance(self.payload, ByAgent) else "homeroom"

    @property
    def addressee(self) -> str | None:
        if isinstance(self.payload, Steered):
            return ", ".join(self.payload.named) or None
        if isinstance(self.payload, Spoke | FloorGiven):
            return self.payload.to
        return self.payload.to.id if isinstance(self.payload, Answered) else None
