"""Agents and classrooms, as the config describes them and as a session's first event copies them."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, JsonValue, model_validator

from orchestration import limits, output_schemas
from orchestration.budgets.caps import Budget
from orchestration.definitions import ChannelId, Definition, MemberId
from orchestration.errors import Refusal, suggest
from orchestration.graphs import find_cycle

DEFAULT_MODEL = "default"
_SPARE_AVATARS = "owl fox_face octopus turtle bee whale hedgehog parrot koala penguin otter elephant"

# `chat` is what the chat command makes of one agent.
Mode = Literal["debate", "pipeline", "coordinator", "review", "auto", "chat"]
# Keys that mean something in some modes only. Elsewhere they are an error, not ignored.
AGENT_KEY_MODES: dict[str, tuple[Mode, ...]] = {
    "after": ("pipeline",),
    "approval": ("pipeline",),
    "output": ("pipeline", "review"),
    **dict.fromkeys(("can_speak", "can_interrupt", "max_consecutive", "subscribe"), ("debate",)),
}
_NOT_FOR_A_CLASSROOM = ("model", "temperature", "briefing", "output", "can_interrupt", "subscribe", "tools")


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


class MemoryStrategy(Definition):
    strategy: Literal["summary", "window", "full"] = "summary"
    # For `window`: how many of the latest turns.
    size: Annotated[int, Field(ge=1, le=1000)] = 8


class Subscription(Definition):
    """A message is seen if it is from one of the senders, or of one of the kinds."""

    senders: tuple[Name, ...] = ()
    kinds: tuple[Literal["turn", "answer", "summary"], ...] = ()


class WhiteboardRules(Definition):
    """A conflict goes to a person if its key is among `high_stakes`, or it holds a number over `amount`."""

    high_stakes: tuple[Name, ...] = ()
    amount: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None


class Member(Definition):
    name: Name
    role: Text
    avatar: Avatar | None = None
    model: str | None = None
    temperature: Temperature | None = None
    memory: MemoryStrategy = MemoryStrategy()
    briefing: Text | None = None


class Agent(Member):
    budget: Budget | None = None
    # The name of the classroom that does this member's work, in a session of its own.
    classroom: str | None = None
    tools: Annotated[tuple[str, ...], Field(max_length=50)] = ()
    skills: Annotated[tuple[Name, ...], Field(max_length=20)] = ()
    after: tuple[Name, ...] | None = None
    approval: bool = False
    output: Annotated[dict[str, JsonValue], AfterValidator(output_schemas.check)] | None = None
    can_speak: bool = True
    can_interrupt: bool = False
    max_consecutive: Annotated[int, Field(ge=1, le=limits.AGENTS)] = 2
    subscribe: Subscription | None = None

    @model_validator(mode="before")
    @classmethod
    def _a_classroom_needs_no_role(cls, given: Any) -> Any:
        nested = isinstance(given, dict) and given.get("classroom")
        return {"role": "Works on the question.", **given} if nested else given

    @model_validator(mode="after")
    def _a_classroom_has_its_own(self) -> Self:
        if self.classroom and (key := next(filter(self.sets, _NOT_FOR_A_CLASSROOM), None)):
            raise ValueError(f"A member that is a classroom takes no `{key}`. Set it on that classroom's agents")
        return self

    def sets(self, key: str) -> bool:
        return bool(getattr(self, key) != Agent.model_fields[key].default)


class Moderator(Member):
    name: Name = "Moderator"
    role: Text = "Stays neutral, keeps the talk on the question, and reports disagreement faithfully."
    avatar: Avatar | None = ":scales:"


class Classroom(Definition):
    description: Annotated[str, Field(max_length=200)] = ""
    instructions: Annotated[str, Field(max_length=limits.TEXT_CHARACTERS)] = ""
    mode: Mode = "debate"
    outcome: Literal["auto", "vote", "ideas"] = "auto"
    order: Literal["parallel", "in_turn", "chosen"] = "parallel"
    max_rounds: Annotated[int, Field(ge=1, le=limits.ROUNDS)] = 6
    summarize_every: Annotated[int, Field(ge=0, le=limits.ROUNDS)] = 2
    stop_early: bool = True
    parallel: bool = True
    read_back: bool = False
    min_confidence: Annotated[float, Field(ge=0, le=1)] = 0.7
    whiteboard: WhiteboardRules | None = None
    approval: Literal["never", "final", "every_round"] = "final"
    approvers: tuple[MemberId, ...] = ()
    # Empty for any.
    channels: tuple[ChannelId, ...] = ()
    max_tool_steps: Annotated[int, Field(ge=1, le=30)] = 6
    tool_approval_hours: Annotated[float, Field(gt=0, le=168)] = 24
    model: str = DEFAULT_MODEL
    budget: Budget = Budget.of(1)
    moderator: Moderator = Moderator()
    agents: Annotated[list[Agent], Field(min_length=1, max_length=limits.AGENTS)]

    @model_validator(mode="after")
    def _names_differ_and_exist(self) -> Self:
        names = [member.name for member in self.members]
        for name in names:
            if [other.casefold() for other in names].count(name.casefold()) > 1:
                raise ValueError(f"Two members are named “{name}”. Give each its own name, the moderator too")
        for agent in self.agents:
            references = [(name, names[:-1]) for name in agent.after or ()]
            references += [(name, names) for name in (agent.subscribe.senders if agent.subscribe else ())]
            for name, known in references:
                if name not in known:
                    raise ValueError(f"{agent.name} names “{name}”, which is not here. {suggest(name, known)[:-1]}")
        return self

    @model_validator(mode="after")
    def _fits_its_mode(self) -> Self:
        for agent in self.agents:
            for key, modes in AGENT_KEY_MODES.items():
                if agent.sets(key) and self.mode not in modes:
                    raise ValueError(f"{agent.name} has `{key}`, which needs `mode: {modes[0]}`. Change one of them")
        if not self.speakers:
            raise ValueError("Every agent has `can_speak: false`. Let at least one speak")
        if self.mode == "review" and len(self.agents) < 2:
            raise ValueError("A review needs an author, then at least one reviewer")
        if self.mode == "review" and any(agent.output for agent in self.agents[1:]):
            raise ValueError("In a review only the author, who is listed first, takes `output`")
        if cycle := find_cycle({agent.name: agent.after or () for agent in self.agents}):
            raise ValueError(f"The stages wait for each other: {' → '.join(cycle)}. Take one `after` out")
        return self

    @property
    def members(self) -> list[Member]:
        return [*self.agents, self.moderator]

    @property
    def speakers(self) -> list[Agent]:
        return [agent for agent in self.agents if agent.can_speak]

    @property
    def callers(self) -> list[Member]:
        """The members that call a model themselves."""
        return [*(agent for agent in self.agents if not agent.classroom), self.moderator]

    @property
    def has_whiteboard(self) -> bool:
        # Debaters are there to disagree, and settling each clash on a whiteboard would cost calls.
        return self.mode != "debate" or self.whiteboard is not None

    def serves(self, channel: str | None) -> bool:
        """The terminal has no channel, and may ask any."""
        return not (channel and self.channels) or channel in self.channels

    def member(self, name: str) -> Member:
        return next(member for member in self.members if member.name == name)

    def agent(self, name: str) -> Agent:
        return next(agent for agent in self.agents if agent.name == name)

    def model_of(self, member: Member) -> str:
        return member.model or self.model

    def avatar_of(self, member: Member) -> str:
        return member.avatar or f":{_SPARE_AVATARS.split()[self.members.index(member) % limits.AGENTS]}:"

    def alone(self, agent: Agent, mode: Mode) -> Self:
        """One of its agents by itself, under the same name, avatar and limits."""
        plain = {key: Agent.model_fields[key].default for key in AGENT_KEY_MODES}
        only = agent.model_copy(update=plain | {"avatar": self.avatar_of(agent)})
        return self.model_copy(update={"mode": mode, "agents": [only]})

    def with_limits(self, rounds: int | None, every: int | None) -> Self:
        """This classroom under a launch's `--rounds` and `--every`."""
        if rounds is not None and not 1 <= rounds <= limits.ROUNDS:
            raise Refusal(f"--rounds takes a whole number from 1 to {limits.ROUNDS}, not {rounds}.")
        if every is not None and not 0 <= every <= limits.ROUNDS:
            raise Refusal(f"--every takes a whole number from 0 (no summaries) to {limits.ROUNDS}, not {every}.")
        changes = {"max_rounds": rounds, "summarize_every": every}
        return self.model_copy(update={key: value for key, value in changes.items() if value is not None})
