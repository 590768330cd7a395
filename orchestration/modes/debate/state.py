"""A debate's keys, and what it reads from the log."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal

from pydantic import Field

from orchestration.base import limits
from orchestration.base.definitions import Definition
from orchestration.classrooms.classroom import Member
from orchestration.classrooms.definition import NEEDS_A_MODEL, Name
from orchestration.log import positions
from orchestration.log.ballots import Count, is_for
from orchestration.log.events import (
    Compacted,
    CountOpened,
    Event,
    FloorGiven,
    Framed,
    OutOfBudget,
    Passed,
    RoundOpened,
    Spoke,
    Summarized,
)
from orchestration.log.state import State
from orchestration.modes.shared.rounds import RoundKeys


class DebateKeys(RoundKeys):
    outcome: Literal["auto", "vote", "ideas"] = "auto"
    order: Literal["parallel", "in_turn", "chosen"] = "parallel"
    summarize_every: Annotated[int, Field(ge=0, le=limits.ROUNDS)] = 2
    stop_early: bool = True


class Subscription(Definition):
    """A message is seen if it is from one of the senders, or of one of the kinds."""

    senders: tuple[Name, ...] = ()
    kinds: tuple[Literal["turn", "answer", "summary"], ...] = ()


class DebaterKeys(Definition):
    can_speak: bool = True
    can_interrupt: Annotated[bool, NEEDS_A_MODEL] = False
    max_consecutive: Annotated[int, Field(ge=1, le=limits.AGENTS)] = 2
    subscribe: Annotated[Subscription | None, NEEDS_A_MODEL] = None


def subscription_of(member: Member) -> Subscription | None:
    stored = member.own(DebaterKeys).subscribe
    return None if stored is None else Subscription.model_construct(**dict(stored))


@dataclass(frozen=True)
class Debate:
    """Where the current round stands."""

    state: State

    @cached_property
    def keys(self) -> DebateKeys:
        return self.state.classroom.own(DebateKeys)

    @cached_property
    def turns(self) -> list[Event[Spoke]]:
        return list(
            self.state.turns[bisect_left(self.state.turns, self.state.round, key=lambda turn: turn.payload.round) :]
        )

    @cached_property
    def count(self) -> Count | None:
        """The newest, finished or not."""
        opened = self.state.logged(CountOpened)
        return Count(self.state, opened[-1]) if opened else None

    @cached_property
    def opponents(self) -> list[str]:
        """The agents who hold something other than what leads the count."""
        leader = next(iter(self.count.tally.votes), None) if self.count else None
        against = (
            agents for option, agents in positions.vote(self.state).items() if not is_for(self.state, option, leader)
        )
        return [agent for agents in against for agent in agents]

    @property
    def checkable(self) -> bool:
        frame = self.state.last(Framed)
        return frame is not None and frame.checkable

    @property
    def sides_were_taken_unaware(self) -> bool:
        """Of each other's briefings. Agents go on defending those sides, so their points would mislead a ballot."""
        return any(turn.payload.discloses for turn in self.state.turns)

    @property
    def may_find_evidence(self) -> bool:
        speakers = self.state.classroom.speakers
        return self.state.agents_can_dig or any(agent.tools or agent.classroom for agent in speakers)

    @cached_property
    def passed(self) -> list[str]:
        """Those who chose to say nothing."""
        return [each.agent for each in self.passes("pass") if each.number == self.state.round]

    @cached_property
    def missed(self) -> list[str]:
        """Those who could not answer."""
        return [each.agent for each in self.state.missed_turns if each.number == self.state.round]

    @property
    def spoken(self) -> list[str]:
        return [turn.payload.agent for turn in self.turns if not turn.payload.cut_in]

    @property
    def waiting(self) -> list[str]:
        done = (*self.spoken, *self.missed, *self.passed)
        return [agent.name for agent in self.state.available if agent.name not in done]

    @property
    def people_had_the_floor(self) -> bool:
        return any(given.seq > self.state.round_seq and not given.payload.to for given in self.state.logged(FloorGiven))

    @property
    def floor(self) -> FloorGiven | None:
        """The moderator's last call on an agent, until that agent has taken its turn or lost it."""
        state = self.state
        given, given_at = state.last(FloorGiven), state.last_seq(FloorGiven)
        if not (given and given.to) or given_at < state.round_seq:
            return None
        passes = (each for each in state.logged(Passed) if each.payload.task in ("turn", "pass"))
        done = [each.sender for each in (*self.turns, *passes) if each.seq > given_at]
        done += [e.payload.member for e in state.logged(OutOfBudget) if e.seq > given_at and e.payload.scope == "agent"]
        return None if given.to in done else given

    @property
    def summarized_round(self) -> int:
        """The last that the moderator summed up, or tried to."""
        summed_up = [summary.round for summary in self.state.payloads(Summarized)]
        return max([0, *summed_up, *(each.number for each in self.passes("summary"))])

    @property
    def compacted_round(self) -> int:
        """The last after which older turns were replaced, or the secretary at least tried."""
        state, compacted_at = self.state, self.state.last_seq(Compacted)
        replaced = [opened.payload.round for opened in state.logged(RoundOpened) if opened.seq < compacted_at]
        replaced += [summary.round for summary in state.payloads(Summarized)]
        return max([0, *replaced, *(each.number for each in self.passes("compaction"))])

    def passes(self, task: str) -> list[Passed]:
        return [each for each in self.state.payloads(Passed) if each.task == task]
