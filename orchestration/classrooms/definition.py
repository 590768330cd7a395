"""What people may write about a classroom in any mode, with the defaults and limits. Each mode adds keys of its own."""

import re
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from orchestration.base import limits
from orchestration.base.definitions import ChannelId, Definition, MemberId, check_address, error_at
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


def _check_remote(url: str) -> str:
    if "@" in urlsplit(check_address(url)).netloc or "?" in url:
        raise ValueError("Keys do not belong in an address. Put it in .env, and give that variable's name as `key_env`")
    return url


def _check_key_variable(name: str) -> str:
    """A classroom can be made in the web view, and must not be able to send just any secret away."""
    if not re.fullmatch(r"A2A_\w{1,36}", name, re.ASCII):
        raise ValueError("Give the name of a variable that starts with A2A_, and put the key itself in .env")
    return name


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
    remote: Annotated[str, AfterValidator(_check_remote)] | None = None
    key_env: Annotated[str, AfterValidator(_check_key_variable)] | None = None
    timeout: Annotated[float, Field(gt=0, le=3600)] | None = None
    grants: tuple[Literal["memory", "files"], ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _a_classroom_needs_no_role(cls, given: Any) -> Any:
        nested = isinstance(given, dict) and (given.get("classroom") or given.get("remote"))
        return {"role": "Works on the question.", **given} if nested else given

    @model_validator(mode="after")
    def _a_classroom_has_its_own(self) -> Self:
        for key, field in type(self).model_fields.items():
            if self.classroom and NEEDS_A_MODEL in field.metadata and getattr(self, key) != field.default:
                raise ValueError(f"A member that is a classroom takes no `{key}`. Set it on that classroom's agents")
        return self

    @model_validator(mode="after")
    def _a_remote_agent_has_its_own(self) -> Self:
        for key, field in type(self).model_fields.items():
            is_set = getattr(self, key) != field.default
            if self.remote and is_set and (NEEDS_A_MODEL in field.metadata or key == "classroom"):
                raise error_at((key,), f"A remote agent takes no `{key}`. Take it out")
            if not self.remote and is_set and key in ("key_env", "timeout", "grants"):
                raise error_at((key,), f"Only an agent with `remote` takes `{key}`. Take it out")
        return self


class ClassroomDefinition(Definition):
    description: Annotated[str, Field(max_length=200)] = ""
    instructions: Annotated[str, Field(max_length=limits.TEXT_CHARACTERS)] = ""
    mode: str = DEFAULT_MODE
    whiteboard: WhiteboardDefinition | None = None
    approval: Approval = "final"
    approvers: tuple[MemberId, ...] = ()
    quorum: Annotated[int, Field(ge=1, le=20)] = 1
    channels: tuple[ChannelId, ...] = ()
    max_tool_steps: Annotated[int, Field(ge=1, le=30)] = 6
    tool_approval_hours: Annotated[float, Field(gt=0, le=168)] = 24
    model: str = DEFAULT_MODEL
    models: Annotated[tuple[str, ...], Field(max_length=limits.AGENTS)] = ()
    budget: Budget = Budget.of(1)
    over_budget: Literal["wrap_up", "batch", "person"] = "wrap_up"
    hand_to: MemberId | None = None
    moderator: ModeratorDefinition = ModeratorDefinition()
    agents: list[AgentDefinition]

    @model_validator(mode="after")
    def _a_hand_off_has_a_person(self) -> Self:
        if (self.over_budget == "person") != bool(self.hand_to):
            raise error_at(("over_budget",), "`over_budget: person` and `hand_to: MEMBER_ID` go together. Give both")
        return self

    @model_validator(mode="after")
    def _quorum_can_be_met(self) -> Self:
        if 0 < len(set(self.approvers)) < self.quorum:
            raise error_at(("quorum",), "The quorum is more than there are approvers. Lower it, or add approvers")
        return self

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
