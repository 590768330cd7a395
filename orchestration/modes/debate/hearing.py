"""How much of the talk a debater hears."""

from collections.abc import Iterator
from dataclasses import dataclass

from orchestration.classrooms.classroom import Member
from orchestration.log.events import Answered, Spoke, Summarized
from orchestration.log.state import State
from orchestration.modes.debate.state import DebateKeys, Subscription, subscription_of
from orchestration.modes.debate.steps import BLIND
from orchestration.prompts.talk import Talk, View


@dataclass(frozen=True)
class Hearing(Talk):
    # It must answer specific points, so it keeps the last round's turns even where a summary covers them.
    rebuts: bool = False

    def views(self) -> Iterator[View]:
        subscription = subscription_of(self.member)
        if subscription is None:
            yield from self._remembered()
            return
        if "summary" not in subscription.kinds and self.state.classroom.moderator.name not in subscription.senders:
            yield self._filtered(View("", self.everything()), subscription)
        yield from (self._filtered(view, subscription) for view in self._remembered())

    def _remembered(self) -> Iterator[View]:
        state, summary = self.state, self.state.last(Summarized)
        # With summaries further apart, one more round in every prompt would cost too much.
        often = 0 < state.classroom.own(DebateKeys).summarize_every <= 2
        covers_last_round = summary and summary.round >= state.round - 1
        if self.rebuts and summary and covers_last_round and often and self.member.memory.strategy == "summary":
            first = next((turn.seq for turn in state.turns if turn.payload.round >= summary.round), state.seq)
            yield View(self.shortest().record, self.everything(first - 1))
        yield from super().views()

    def _filtered(self, view: View, subscription: Subscription) -> View:
        def wanted(said: Spoke | Answered) -> bool:
            concerns_it = self.member.name in (said.agent, said.to)
            kind = "turn" if isinstance(said, Spoke) else "answer"
            return concerns_it or said.agent in subscription.senders or kind in subscription.kinds

        return View(view.record, [event for event in view.said if wanted(event.payload)])


class Nameless(Talk):
    """For the moderator and for ballots, which must weigh the points and not count heads."""

    named = False

    def views(self) -> Iterator[View]:
        names = tuple(agent.name for agent in self.state.classroom.agents)
        return (View(view.record, view.said, names) for view in super().views())


def for_an_answer(state: State, member: Member) -> Talk:
    """Until the blind round is over, not even an answer may read the others."""
    opening = state.round <= 1 and not state.closed and len(state.turns) < len(state.classroom.speakers)
    return Hearing(state, member, BLIND if opening else state.seq)
