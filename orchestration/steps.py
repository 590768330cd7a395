"""What a mode can ask the runner to do."""

from dataclasses import dataclass

from orchestration.events import Attachment, ChildStatus, Payload, Produced, Subtask, ToolCall
from orchestration.state import Child, Note
from orchestration.whiteboard import Conflict

# Reading up to the first event is reading nothing that an agent has said.
BLIND = 1


@dataclass(frozen=True, kw_only=True)
class Step:
    # The same step has the same key whenever it is wanted: after a crash, a pause or any other event.
    key: str
    # It starts only once people have been shown the log up to this seq.
    after_shown: int = 1


@dataclass(frozen=True, kw_only=True)
class AgentStep(Step):
    """Any other step is the moderator's, or needs no model."""

    agent: str


@dataclass(frozen=True, kw_only=True)
class Record(Step):
    """Something that code has decided, with no model involved."""

    payload: Payload


class Recall(Step):
    pass


class Compare(Step):
    pass


class Profile(Step):
    pass


class Frame(Step):
    pass


class Plan(Step):
    pass


class Conclude(Step):
    pass


@dataclass(frozen=True, kw_only=True)
class Speak(AgentStep):
    round: int
    # It may read what agents said up to this seq. What people said is never hidden.
    reads_to: int
    # The seq of the turn after which it is offered the chance to cut in.
    cuts_in_on: int | None = None


@dataclass(frozen=True, kw_only=True)
class Choose(Step):
    # Whoever has waited longest comes first.
    among: tuple[str, ...]
    people_too: bool


@dataclass(frozen=True, kw_only=True)
class Answer(AgentStep):
    note: Note


@dataclass(frozen=True, kw_only=True)
class Summarize(Step):
    round: int


@dataclass(frozen=True, kw_only=True)
class Compact(Step):
    up_to: int
    # A prompt is waiting for it, so it cannot be skipped.
    needed: bool


@dataclass(frozen=True, kw_only=True)
class Assignment:
    """A stage, a subtask or a draft."""

    id: str
    agent: str
    title: str
    instruction: str
    # Given whole.
    inputs: tuple[Produced, ...] = ()
    # Given as their conclusions only.
    earlier: tuple[Produced, ...] = ()
    # A product from before this seq is out of date.
    since: int = 0
    needs_approval: bool = False
    # Where this is set, the session can go on without the product.
    min_confidence: float | None = None


@dataclass(frozen=True, kw_only=True)
class Work(AgentStep):
    assignment: Assignment
    previous: Produced | None = None
    redo_because: str = ""


@dataclass(frozen=True, kw_only=True)
class Review(AgentStep):
    draft: Produced


@dataclass(frozen=True, kw_only=True)
class Restate(AgentStep):
    subtask: Subtask


@dataclass(frozen=True, kw_only=True)
class Confirm(Step):
    subtask: Subtask
    restated: str


@dataclass(frozen=True, kw_only=True)
class Reread(AgentStep):
    conflict: Conflict


@dataclass(frozen=True, kw_only=True)
class Arbitrate(Step):
    conflict: Conflict


@dataclass(frozen=True, kw_only=True)
class Relay(Step):
    """Start a nested session if need be, and bring it into line with this one."""

    child: Child


@dataclass(frozen=True, kw_only=True)
class Tell(Step):
    """Let the session above know how this one stands."""

    standing: ChildStatus


@dataclass(frozen=True, kw_only=True)
class RunTool(AgentStep):
    call: ToolCall


@dataclass(frozen=True, kw_only=True)
class TakeIn(Step):
    file: Attachment


# The steps in which an agent gives its own view: it has its tools and the files, or its classroom does the step.
Turn = Speak | Work | Review | Answer
