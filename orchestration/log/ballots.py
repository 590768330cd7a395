"""Counting blind ballots. No model has a say in it."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

from orchestration.log.events import Balloted, CountOpened, Event, Framed, Grouped
from orchestration.log.state import State
from orchestration.log.verdict import Tally
from orchestration.text import answers
from orchestration.text.options import asks_for_a_figure, match_option

# Replayed on nine models' recorded answers, this lead is as often right as all nine, on under half the ballots.
CLEAR_LEAD, MOST_BALLOTS = 3, 9


@lru_cache(maxsize=256)
def tally(said: tuple[str | None, ...], options: tuple[str, ...] = (), a_figure: bool = False) -> Tally:
    """None is a ballot that could not be read."""
    groups = answers.count(filter(None, said), options, a_figure=a_figure)
    return Tally(votes={name: len(group) for name, group in groups.items()}, unread=said.count(None))


def is_clear(counted: Tally) -> bool:
    return counted.lead >= CLEAR_LEAD


def still_wanted(counted: Tally) -> int:
    """As many ballots as could settle it."""
    if not counted.votes:  # A model that gives none in a whole batch is not asked again and again.
        return max(CLEAR_LEAD - counted.unread, 0)
    return max(min(CLEAR_LEAD - counted.lead, MOST_BALLOTS - counted.cast - counted.unread), 0)


@dataclass(frozen=True)
class Count:
    state: State
    opened: Event[CountOpened]

    @cached_property
    def ballots(self) -> list[Balloted]:
        return [ballot for ballot in self.state.payloads(Balloted) if ballot.count == self.opened.seq]

    @cached_property
    def tally(self) -> Tally:
        options = (*framed_options(self.state), *self.opened.payload.options)
        said = tuple(ballot.answer and _as_counted(self.state, ballot.answer) for ballot in self.ballots)
        return tally(said, tuple(dict.fromkeys(options)), asks_for_a_figure(self.state.start.question))

    @property
    def finished(self) -> bool:
        return not still_wanted(self.tally)

    @property
    def clear(self) -> bool:
        return is_clear(self.tally)


def framed_options(state: State) -> list[str]:
    """Those that the debate began with, as against wordings that came up in it."""
    frame = state.last(Framed)
    return frame.options if frame else []


def is_for(state: State, position: str, option: str | None) -> bool:
    """Whether the count would take an agent's position for that option."""
    held, a_figure = _as_counted(state, position), asks_for_a_figure(state.start.question)
    return option is not None and (position == option or answers.same(held, option, a_figure=a_figure))


def _as_counted(state: State, answer: str) -> str:
    """Without an echo of the question, and under the wording that the moderator has grouped it with."""
    if not match_option(answer, framed_options(state)):
        answer = answers.without_echo(answer, state.start.question)
    return next((name for wording, name in regrouped(state).items() if answers.same(answer, wording)), answer)


def counts(state: State) -> list[Count]:
    return [Count(state, opened) for opened in state.logged(CountOpened)]


def deciding(state: State) -> Count | None:
    """The last that was finished, or else what there is of one. None if no ballot could be read."""
    best = None
    for count in reversed(counts(state)):
        if count.tally.votes and count.finished:
            return count
        best = best or (count if count.tally.votes else None)
    return best


def regrouped(state: State) -> dict[str, str]:
    """Each wording that the moderator has put under another."""
    return {wording: name for grouped in state.payloads(Grouped) for wording, name in grouped.same.items()}
