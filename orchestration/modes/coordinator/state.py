"""The coordinator's keys and events, and what it reads from the log."""

from typing import Annotated, Literal

from pydantic import Field

from orchestration.base.definitions import Definition
from orchestration.classrooms.classroom import Agent
from orchestration.classrooms.definition import Name
from orchestration.log.events import ByAgent
from orchestration.log.state import State
from orchestration.log.verdict import Fact
from orchestration.modes.shared.assignments import WorkKeys
from orchestration.modes.shared.rounds import RoundKeys


class CoordinatorKeys(RoundKeys, WorkKeys):
    read_back: bool = False
    min_confidence: Annotated[float, Field(ge=0, le=1)] = 0.7


class WorkerKeys(Definition):
    skills: Annotated[tuple[Name, ...], Field(max_length=20)] = ()


class Subtask(Fact):
    id: str
    title: str
    instruction: str
    agent: str
    skill: str
    after: list[str]


class Planned(ByAgent):
    """The lead planned a round. With no subtasks, it has enough."""

    forkable = True
    kind: Literal["planned"] = "planned"
    round: int
    subtasks: list[Subtask]
    repairs: list[str]


class Restated(ByAgent):
    """A worker read its subtask back."""

    routine = True
    kind: Literal["restated"] = "restated"
    subtask: str
    text: str


class Confirmed(ByAgent):
    """The lead checked a read-back. Its text is the correction, if one was needed."""

    routine = True
    kind: Literal["confirmed"] = "confirmed"
    subtask: str
    text: str


def subtasks(state: State) -> list[Subtask]:
    return [subtask for plan in state.payloads(Planned) for subtask in plan.subtasks]


def skills(agent: Agent) -> tuple[str, ...]:
    return agent.own(WorkerKeys).skills
