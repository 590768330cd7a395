"""What the runner can be asked to do in any mode. A mode's own steps are in its folder."""

from dataclasses import dataclass
from typing import ClassVar

from orchestration.log.children import Child
from orchestration.log.events import Attachment, ChildStatus, Payload, ToolCall
from orchestration.log.state import Note
from orchestration.log.whiteboard import Conflict


@dataclass(frozen=True, kw_only=True)
class Step:
    """Unless it names an agent, a step is the moderator's or needs no model."""

    # The same step has the same key whenever it is wanted: after a crash, a pause or any other event.
    key: str
    # It starts only once people have been shown the log up to this seq.
    after_shown: int = 1

    reads_files: ClassVar[bool] = False


@dataclass(frozen=True, kw_only=True)
class AgentStep(Step):
    agent: str


class Turn(AgentStep):
    """An agent gives its own view, with its tools and the files."""

    reads_files = True


@dataclass(frozen=True, kw_only=True)
class Record(Step):
    """Append something that code has decided, with no model involved."""

    payload: Payload


class Route(Step):
    """Judge how much the request needs."""


class Recall(Step):
    """Search the channel's memory for this question."""


class Compare(Step):
    """Look for earlier decisions that the one just approved may supersede."""


class Conclude(Step):
    """Write the verdict."""


@dataclass(frozen=True, kw_only=True)
class Answer(Turn):
    """Answer a person who named this member."""

    note: Note


@dataclass(frozen=True, kw_only=True)
class Compact(Step):
    """Have the secretary shorten the talk up to a seq."""

    up_to: int
    # A prompt is waiting for it, so it cannot be skipped.
    needed: bool


@dataclass(frozen=True, kw_only=True)
class Reread(AgentStep):
    """Show a writer the whiteboard entry that changed under it."""

    conflict: Conflict


@dataclass(frozen=True, kw_only=True)
class Arbitrate(Step):
    """Settle a conflict on which the writer insists."""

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
    """Make a tool call that is safe or approved."""

    call: ToolCall


@dataclass(frozen=True, kw_only=True)
class TakeIn(Step):
    """Fetch and read an attached file."""

    file: Attachment


@dataclass(frozen=True, kw_only=True)
class Search(Step):
    """Find the passages of long files that bear on the question, or on a crux."""

    asked_at: int
    query: str
    files: tuple[str, ...]
    for_crux: bool
