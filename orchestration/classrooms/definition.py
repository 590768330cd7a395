"""What people may write about a classroom in any mode, with the defaults and limits. Each mode adds keys of its own."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from orchestration.base import limits
from orchestration.base.definitions import ChannelId, Definition, MemberId
from orchestration.base.errors import suggest
from orchestration.classrooms.budgets import Budget
from orchestration.classrooms.classroom import DEFAULT_MODEL, Approval

DEFAULT_MODE = "debate"
# Marks a key that means nothing for a member that is a classroom.
NEEDS_A_MODEL = object()


def _check_avatar(avatar: str) -> str:
    if avatar.startswith("https://"):
        return avatar
    if emoji := re.fullmatch(r":?([a-z0-9_+'-]+(?:::skin-tone-[2-6])?):?", avatar):
        return f":{emoji[1]}:"
    raise ValueError('Give the name of a Slack emoji, such as ":owl:", or the https:// address of an image')


Name = Annotated[str, Field(min_length=1, max_length=40), AfterValidator(lambda name: " ".join(name.split()))]
Text = Annotated[str, Field(min_length=1, max_length=limits.TEXT_CHARACTERS)]
Avatar = Annotated[str, AfterValidator(_check_avatar)]
Temperature = Annotated[float, Field(ge=0, le=2)]
Rounds = Annotated[int, Field(ge=1, le=limits.ROUNDS)]


class MemoryDefinition(Definition):
    strategy: Literal["summary", "window", "full"] = "summary"
    # For `window`: how many of the latest turns.
    size: Annotated[int, Field(ge=1, le=1000)] = 8


class WhiteboardDefinition(Definition):
    high_stakes: tuple[Name, ...] = ()
    amount: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None


class MemberDefinition(Definition):
    name: Name
    role: Text
    avatar: Avatar | None = None
    model: Annotated[str | None, NEEDS_A_MODEL] = None
    temperature: Annotated[Temperature | None, NEEDS_A_MODEL] = None
    memory: MemoryDefinition = MemoryDefinition()
    briefing: Annotated[Text | None, NEEDS_A_MODEL] = None


class ModeratorDefinition(MemberDefinition):
    name: Name = "Moderator"
    role: Text = "Stays neutral, keeps the talk on the question, and reports disagreement faithfully."
    avatar: Avatar | None = ":scales:"


class AgentDefinition(MemberDefinition):
    budget: Budget | None = None
    classroom: str | None = None
    tools: Annotated[tuple[str, ...], Field(max_length=50), NEEDS_A_MODEL] = ()

    @model_validator(mode="before")
    @classmethod
    def _a_classroom_needs_no_role(cls, given: Any) -> Any:
        nested = isinstance(given, dict) and given.get("classroom")
        return {"role": "Works on the question.", **given} if nested else given

    @model_validator(mode="after")
    def _a_classroom_has_its_own(self) -> Self:
        for key, field in type(self).model_fields.items():
            if self.classroom and NEEDS_A_MODEL in field.metadata and getattr(self, key) != field.default:
                raise ValueError(f"A member that is a classroom takes no `{key}`. Set it on that classroom's agents")
        return self


class ClassroomDefinition(Definition):
    description: Annotated[str, Field(max_length=200)] = ""
    instructions: Annotated[str, Field(max_length=limits.TEXT_CHARACTERS)] = ""
    mode: str = DEFAULT_MODE
    whiteboard: WhiteboardDefinition | None = None
    approval: Approval = "final"
    approvers: tuple[MemberId, ...] = ()
    channels: tuple[ChannelId, ...] = ()
    max_tool_steps: Annotated[int, Field(ge=1, le=30)] = 6
    tool_approval_hours: Annotated[float, Field(gt=0, le=168)] = 24
    model: str = DEFAULT_MODEL
    models: Annotated[tuple[str, ...], Field(max_length=limits.AGENTS)] = ()
    budget: Budget = Budget.of(1)
    moderator: ModeratorDefinition = ModeratorDefinition()
    agents: list[AgentDefinition]

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        names = [member.name for member in (*self.agents, self.moderator)]
        for name in names:
            if [other.casefold() for other in names].count(name.casefold()) > 1:
                raise ValueError(f"Two members are named “{name}”. Give each its own name, the moderator too")
        return self


def check_names(agent: str, named: tuple[str, ...], known: list[str]) -> None:
    """For a key in which an agent names other members."""
    for name in named:
        if name not in known:
            raise ValueError(f"{agent} names “{name}”, which is not here. {suggest(name, known)}")
