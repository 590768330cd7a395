"""Everything that can happen in a session. These are stored: a field may be added with a default, never changed."""

from dataclasses import dataclass
from typing import Annotated, Generic, Literal, TypeVar

from pydantic import Field, TypeAdapter

from orchestration.budgets.caps import Budget, Scope
from orchestration.classrooms import Classroom
from orchestration.verdict import Estimate, Fact, StopReason, Verdict


class Person(Fact):
    id: str
    name: str


class ByPerson(Fact):
    by: Person


class ByAgent(Fact):
    agent: str


class Started(ByPerson):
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
    # The session that this one follows up. Only ever referred to, so that forgetting it leaves no copy here.
    follows: str | None = None


class Recalled(Fact):
    """The channel's memories that this session is given, by id."""

    kind: Literal["recalled"] = "recalled"
    memories: list[str]
    # Why the memory could not be searched.
    error: str | None = None


class Compared(Fact):
    """The standing decisions on the topic of the one just approved, which it may supersede."""

    kind: Literal["compared"] = "compared"
    rivals: list[str]


class Framed(ByAgent):
    kind: Literal["framed"] = "framed"
    open_ended: bool
    options: list[str]
    questions: list[str]


class RoundOpened(Fact):
    kind: Literal["round_opened"] = "round_opened"
    round: int


class Spoke(ByAgent):
    kind: Literal["spoke"] = "spoke"
    round: int
    text: str
    position: str | None = None
    confidence: float | None = None
    change_reason: str = ""
    ideas: list[str] = []
    # The seq of the newest note from a person that was in the prompt.
    heard: int = 0
    model: str
    starter: bool = False
    # The agent was shown less than its memory strategy asks for, because more would not fit its model.
    compacted: bool = False


class Answered(ByAgent):
    kind: Literal["answered"] = "answered"
    note: int
    to: Person
    text: str


class Summarized(ByAgent):
    kind: Literal["summarized"] = "summarized"
    round: int
    agreed: list[str]
    refuted: list[str]
    disputed: list[str]
    goal: str
    # The seq up to which its prompt held the talk.
    covers: int = 0


class Overflowed(Fact):
    """A step's prompt would not fit its model, so the talk up to a seq must be compacted first."""

    kind: Literal["overflowed"] = "overflowed"
    step: str
    up_to: int


class Compacted(Fact):
    """The secretary's record of the talk up to a seq. Only prompts show it."""

    kind: Literal["compacted"] = "compacted"
    covers: int
    points: list[str]


class OutOfBudget(Fact):
    kind: Literal["out_of_budget"] = "out_of_budget"
    scope: Scope
    member: str


class Passed(ByAgent):
    """A member could not do its task. `number` is the round, or for an answer the seq of the note."""

    kind: Literal["passed"] = "passed"
    task: Literal["turn", "answer", "summary", "compaction"]
    number: int
    why: str


class RoundHeld(Fact):
    kind: Literal["round_held"] = "round_held"
    round: int


class Closed(Fact):
    kind: Literal["closed"] = "closed"
    reason: StopReason


class Concluded(ByAgent):
    kind: Literal["concluded"] = "concluded"
    verdict: Verdict


class Failed(Fact):
    kind: Literal["failed"] = "failed"
    why: str
    # Nobody can ever see this session, so there is nothing to resume.
    final: bool = False


class Steered(ByPerson):
    kind: Literal["steered"] = "steered"
    text: str
    named: list[str] = []
    # The person's own message, in the terms of the place where they wrote it.
    message: str | None = None
    edited_at: float = 0


class Revised(Fact):
    """A person edited or deleted their reply, and its event has been rewritten. A deleted one has no text."""

    kind: Literal["revised"] = "revised"
    reply: int


class Extended(ByPerson):
    kind: Literal["extended"] = "extended"
    budget: Budget


class Reminded(Fact):
    kind: Literal["reminded"] = "reminded"


class Lapsed(Fact):
    kind: Literal["lapsed"] = "lapsed"


class Reconciled(ByPerson):
    """A person said whether this session's decision supersedes an earlier one."""

    kind: Literal["reconciled"] = "reconciled"
    earlier: str
    supersedes: bool


class Interrupted(ByPerson):
    kind: Literal["interrupted"] = "interrupted"


class Resumed(ByPerson):
    kind: Literal["resumed"] = "resumed"


class WrappedUp(ByPerson):
    kind: Literal["wrapped_up"] = "wrapped_up"


class Stopped(ByPerson):
    kind: Literal["stopped"] = "stopped"


Outcome = Literal["approved", "sent_back", "rejected"]


class Decided(ByPerson):
    kind: Literal["decided"] = "decided"
    # The seq of the verdict or held round that this answers.
    request: int
    outcome: Outcome
    option: str | None = None
    note: str = ""


Payload = (
    Started
    | Framed
    | RoundOpened
    | Spoke
    | Answered
    | Summarized
    | Passed
    | RoundHeld
    | Closed
    | Concluded
    | Failed
    | Steered
    | Interrupted
    | Resumed
    | WrappedUp
    | Stopped
    | Decided
    | Recalled
    | Compared
    | Overflowed
    | Compacted
    | OutOfBudget
    | Revised
    | Extended
    | Reminded
    | Lapsed
    | Reconciled
)
PAYLOADS: TypeAdapter[Payload] = TypeAdapter(Annotated[Payload, Field(discriminator="kind")])

P = TypeVar("P", covariant=True)


@dataclass(frozen=True)
class Event(Generic[P]):
    id: str
    session: str
    seq: int
    at: float
    payload: P

    @property
    def sender(self) -> str:
        if isinstance(self.payload, ByPerson):
            return self.payload.by.id
        return self.payload.agent if isinstance(self.payload, ByAgent) else "homeroom"

    @property
    def addressee(self) -> str | None:
        if isinstance(self.payload, Steered):
            return ", ".join(self.payload.named) or None
        return self.payload.to.id if isinstance(self.payload, Answered) else None
