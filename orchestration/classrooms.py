"""Agents and classrooms, as the config describes them and as a session's first event copies them."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from orchestration import limits
from orchestration.budgets.caps import Budget
from orchestration.definitions import Definition, MemberId
from orchestration.errors import Refusal

DEFAULT_MODEL = "default"
_SPARE_AVATARS = "owl fox_face octopus turtle bee whale hedgehog parrot koala penguin otter elephant"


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


class Member(Definition):
    name: Name
    role: Text
    avatar: Avatar | None = None
    model: str | None = None
    temperature: Temperature | None = None
    memory: MemoryStrategy = MemoryStrategy()


class Agent(Member):
    budget: Budget | None = None


class Moderator(Member):
    name: Name = "Moderator"
    role: Text = "Stays neutral, keeps the talk on the question, and reports disagreement faithfully."
    avatar: Avatar | None = ":scales:"


class Classroom(Definition):
    description: Annotated[str, Field(max_length=200)] = ""
    instructions: Annotated[str, Field(max_length=limits.TEXT_CHARACTERS)] = ""
    mode: Literal["debate"] = "debate"
    outcome: Literal["auto", "vote", "ideas"] = "auto"
    order: Literal["parallel", "in_turn"] = "parallel"
    max_rounds: Annotated[int, Field(ge=1, le=limits.ROUNDS)] = 6
    summarize_every: Annotated[int, Field(ge=0, le=limits.ROUNDS)] = 2
    stop_early: bool = True
    approval: Literal["never", "final", "every_round"] = "final"
    approvers: tuple[MemberId, ...] = ()
    model: str = DEFAULT_MODEL
    budget: Budget = Budget.of(1)
    moderator: Moderator = Moderator()
    agents: Annotated[list[Agent], Field(min_length=1, max_length=limits.AGENTS)]

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        names = [member.name.casefold() for member in self.members]
        for member in self.members:
            if names.count(member.name.casefold()) > 1:
                raise ValueError(f"Two members are named “{member.name}”. Give each its own name, the moderator too")
        return self

    @property
    def members(self) -> list[Member]:
        return [*self.agents, self.moderator]

    def member(self, name: str) -> Member:
        return next(member for member in self.members if member.name == name)

    def model_of(self, member: Member) -> str:
        return member.model or self.model

    def avatar_of(self, member: Member) -> str:
        return member.avatar or f":{_SPARE_AVATARS.split()[self.members.index(member) % limits.AGENTS]}:"

    def with_limits(self, rounds: int | None, every: int | None) -> Self:
        """This classroom under a launch's `--rounds` and `--every`."""
        if rounds is not None and not 1 <= rounds <= limits.ROUNDS:
            raise Refusal(f"--rounds takes a whole number from 1 to {limits.ROUNDS}, not {rounds}.")
        if every is not None and not 0 <= every <= limits.ROUNDS:
            raise Refusal(f"--every takes a whole number from 0 (no summaries) to {limits.ROUNDS}, not {every}.")
        changes = {"max_rounds": rounds, "summarize_every": every}
        return self.model_copy(update={key: value for key, value in changes.items() if value is not None})
