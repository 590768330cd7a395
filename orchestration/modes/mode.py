"""All that the rest of Homeroom knows of a mode."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from types import GenericAlias
from typing import Annotated, Any, NamedTuple

from pydantic import Field, create_model

from orchestration.base import limits
from orchestration.base.definitions import Definition
from orchestration.calling.caller import Caller, Question
from orchestration.classrooms.classroom import Classroom, Member
from orchestration.classrooms.definition import AgentDefinition, ClassroomDefinition
from orchestration.log.events import Payload
from orchestration.log.state import State
from orchestration.log.steps import Step
from orchestration.log.verdict import DraftVerdict, StopReason
from orchestration.modes.shared import prompts, rounds
from orchestration.modes.shared.workload import Call, one_piece_each
from orchestration.prompts.talk import Talk
from orchestration.text.language import tr

# Carries out one kind of step, and gives the event that comes of it.
Task = Callable[[Caller, Any], Awaitable[Payload]]


class NoKeys(Definition):
    pass


class Piece(NamedTuple):
    """A stage or a subtask, for the picture of what waits for what."""

    title: str
    agent: str
    needs: tuple[str, ...]
    done: bool


@dataclass(frozen=True, kw_only=True)
class Mode:
    name: str
    # How the forms offer it. Without one, no classroom can have this mode.
    label: str = ""
    # Whom a model should draft for it.
    cast: str = "agents with different roles"

    # Its own keys in the config, for a classroom and for an agent.
    keys: type[Definition] = NoKeys
    agent_keys: type[Definition] = NoKeys
    # Raises ValueError for a classroom that cannot work so.
    check: Callable[[Classroom], None] = lambda _: None
    # The calls that a session usually makes, for the estimate.
    workload: Callable[[Classroom], Iterable[Call]] = one_piece_each

    # Pure: the steps that are wanted now.
    next_steps: Callable[[State], list[Step]]
    tasks: Mapping[type[Step], Task] = field(default_factory=dict)
    # The last chance to reword a step's result, against the state that it is appended to.
    settle: Callable[[Payload, State], Payload] = lambda result, _: result
    # While this holds, no agent may be shown what another has written.
    is_blind: Callable[[State], bool] = lambda _: False
    # For a mode that only chooses who works: each classroom that a session may become, given those nested in it.
    choices: Callable[[Classroom, Mapping[str, Classroom]], Mapping[str, Classroom]] | None = None

    # The first sentence of every prompt.
    setting: str = prompts.SETTING
    # What a member reads when it answers a person.
    answers_from: Callable[[State, Member], Talk | str] = prompts.work_so_far
    # The moderator's last call. Without one, code alone writes the verdict.
    closing: Callable[[State], Question[Any]] | None = None
    # Given the closing call's answer, or else as text why there is none. Only a mode that never closes has none.
    verdict: Callable[[State, Any], DraftVerdict] | None = None

    # Plain words for people: what it is doing, how far it is, why it stopped, and what Send back has set off.
    activity: Callable[[State], str] = lambda _: tr("Working")
    progress: Callable[[State], str] = rounds.progress
    stop_reasons: Mapping[StopReason, str] = field(default_factory=dict)
    redoing: Callable[[State], str] = lambda _: ""
    pieces: Callable[[State], Mapping[str, Piece]] = lambda _: {}
    pieces_title: str = ""

    @property
    def has_rounds(self) -> bool:
        return "max_rounds" in self.keys.model_fields

    @cached_property
    def definition(self) -> type[ClassroomDefinition]:
        """The common keys and its own. Any other is refused."""
        title = self.name.title()
        agent = create_model(f"{title}Agent", __base__=(self.agent_keys, AgentDefinition))
        agents: Any = Annotated[GenericAlias(list, agent), Field(min_length=1, max_length=limits.AGENTS)]
        bases: Any = (self.keys, ClassroomDefinition)
        return create_model(f"{title}Classroom", __base__=bases, agents=agents)
