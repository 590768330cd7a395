"""A classroom as a session keeps it. It is stored, so it checks no limits and refuses no keys: it must always open."""

from typing import Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict

from orchestration.classrooms.budgets import Budget

K = TypeVar("K", bound=BaseModel)
Approval = Literal["never", "final", "every_round"]

DEFAULT_MODEL = "default"
# The mode of one agent that people talk with. It never ends by itself, and has no verdict.
CHAT = "chat"
# The modes that a debate's classroom takes on for a plain question, and for a request to review something.
ANSWER, FINDINGS = "answer", "findings"
ANSWERER = "Homeroom"
_SPARE_AVATARS = "owl fox_face octopus turtle bee whale hedgehog parrot koala penguin otter elephant"


class Snapshot(BaseModel):
    model_config = ConfigDict(frozen=True, extra="allow")

    def own(self, keys: type[K]) -> K:
        """The keys that one mode has declared, as they were stored: they were checked when they were written."""
        return keys.model_construct(**self.model_extra or {})


class Memory(Snapshot):
    strategy: str
    size: int


class WhiteboardRules(Snapshot):
    """A conflict goes to a person if its key is among `high_stakes`, or it holds a number over `amount`."""

    high_stakes: tuple[str, ...] = ()
    amount: float | None = None


class Member(Snapshot):
    name: str
    role: str
    avatar: str | None
    model: str | None
    temperature: float | None
    memory: Memory
    briefing: str | None


class Agent(Member):
    budget: Budget | None
    # The name of the classroom that does this member's work, in a session of its own.
    classroom: str | None
    tools: tuple[str, ...]
    can_speak: bool = True
    # The address of another team's agent, and how it is reached and what it is shown.
    remote: str | None = None
    key_env: str | None = None
    timeout: float | None = None
    grants: tuple[str, ...] = ()


class Classroom(Snapshot):
    description: str
    instructions: str
    mode: str
    max_rounds: int = 1
    whiteboard: WhiteboardRules | None
    approval: Approval
    approvers: tuple[str, ...]
    quorum: int = 1
    over_budget: str = "wrap_up"
    hand_to: str | None = None
    # Empty for any.
    channels: tuple[str, ...]
    max_tool_steps: int
    tool_approval_hours: float
    model: str
    # The agents take these in turn.
    models: tuple[str, ...] = ()
    budget: Budget
    moderator: Member
    agents: list[Agent]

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
    def model_names(self) -> list[str]:
        """Each once: its members', and then those that only cast ballots."""
        return list(dict.fromkeys([*map(self.model_of, self.callers), *self.models]))

    def serves(self, channel: str | None) -> bool:
        """The terminal has no channel, and may ask any."""
        return not (channel and self.channels) or channel in self.channels

    def member(self, name: str) -> Member:
        return next(member for member in self.members if member.name == name)

    def agent(self, name: str) -> Agent:
        return next(agent for agent in self.agents if agent.name == name)

    def model_of(self, member: Member) -> str:
        if member.model or not self.models:
            return member.model or self.model
        if member.name == self.moderator.name:
            return self.models[0] if self.model == DEFAULT_MODEL else self.model
        return self.models[[agent.name for agent in self.agents].index(member.name) % len(self.models)]

    def avatar_of(self, member: Member) -> str:
        spares = _SPARE_AVATARS.split()
        return member.avatar or f":{spares[self.members.index(member) % len(spares)]}:"

    @property
    def is_plain_debate(self) -> bool:
        """Its agents have nothing that one model alone would lack."""
        return self.mode == "debate" and not any(a.briefing or a.tools or a.classroom or a.remote for a in self.agents)

    def answering(self) -> Self:
        """With one more agent, which gives a short answer on the moderator's model."""
        about = {"name": ANSWERER, "role": "A colleague who answers briefly.", "model": self.model_of(self.moderator)}
        nothing = {"briefing": None, "budget": None, "classroom": None, "tools": ()}
        answerer = Agent.model_validate(dict(self.moderator) | about | nothing)
        return self.model_copy(update={"mode": ANSWER, "agents": [answerer, *self.agents]})

    def alone(self, agent: Agent, mode: str) -> Self:
        """One of its agents by itself, under the same name, avatar and limits, without the keys of its old mode."""
        kept = agent.model_dump(include=Agent.model_fields.keys() - {"can_speak"})
        kept |= {"avatar": self.avatar_of(agent), "model": self.model_of(agent)}
        return self.model_copy(update={"mode": mode, "agents": [Agent.model_validate(kept)]})
