"""A debate's own steps."""

from dataclasses import dataclass

from orchestration.log.events import CountOpened, Event
from orchestration.log.steps import Step, Turn

# Reading up to the first event is reading nothing that an agent has said.
BLIND = 1


class Frame(Step):
    """Name the options, and what it would help to know."""

    reads_files = True


@dataclass(frozen=True, kw_only=True)
class Speak(Turn):
    """Take a turn, having read what agents said up to `reads_to`."""

    round: int
    reads_to: int
    # The seq of the turn after which it is offered the chance to cut in.
    cuts_in_on: int | None = None


@dataclass(frozen=True, kw_only=True)
class Choose(Step):
    """Pick the next speaker. Whoever has waited longest is listed first."""

    among: tuple[str, ...]
    people_too: bool


@dataclass(frozen=True, kw_only=True)
class Summarize(Step):
    """Sum up the talk so far."""

    round: int


@dataclass(frozen=True, kw_only=True)
class Cast(Step):
    """Cast one blind ballot. Its index picks the model, and the order of the options."""

    count: Event[CountOpened]
    index: int

    reads_files = True


@dataclass(frozen=True, kw_only=True)
class Group(Step):
    """Say which of the ballots' wordings are one answer."""

    wordings: tuple[str, ...]
