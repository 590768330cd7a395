"""What a mode can ask the runner to do."""

from dataclasses import dataclass

from orchestration.events import Payload
from orchestration.state import Note

# Reading up to the first event is reading nothing that an agent has said.
BLIND = 1


@dataclass(frozen=True, kw_only=True)
class BaseStep:
    # The same step has the same key whenever it is wanted: after a crash, a pause or any other event.
    key: str
    # It starts only once people have been shown the log up to this seq.
    after_shown: int = 1


@dataclass(frozen=True, kw_only=True)
class Recall(BaseStep):
    pass


@dataclass(frozen=True, kw_only=True)
class Compare(BaseStep):
    pass


@dataclass(frozen=True, kw_only=True)
class Frame(BaseStep):
    pass


@dataclass(frozen=True, kw_only=True)
class Speak(BaseStep):
    agent: str
    round: int
    # It may read what agents said up to this seq. What people said is never hidden.
    reads_to: int


@dataclass(frozen=True, kw_only=True)
class Answer(BaseStep):
    agent: str
    note: Note


@dataclass(frozen=True, kw_only=True)
class Summarize(BaseStep):
    round: int


@dataclass(frozen=True, kw_only=True)
class Compact(BaseStep):
    up_to: int
    # A prompt is waiting for it, so it cannot be skipped.
    needed: bool


@dataclass(frozen=True, kw_only=True)
class Conclude(BaseStep):
    pass


@dataclass(frozen=True, kw_only=True)
class Record(BaseStep):
    """Something that code has decided, with no model involved."""

    payload: Payload


Step = Recall | Compare | Frame | Speak | Answer | Summarize | Compact | Conclude | Record
