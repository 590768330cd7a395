"""Who was right in a session, once the answer is known, and how sure each was."""

from collections import Counter
from collections.abc import Callable
from typing import Literal, NamedTuple

from orchestration.log import ballots, positions
from orchestration.log.state import State

Kind = Literal["agent", "model", "classroom"]


class Mark(NamedTuple):
    kind: Kind
    name: str
    was_right: bool
    confidence: float | None


def marks(state: State, is_right: Callable[[str | None], bool]) -> list[Mark]:
    """One for each, so that a sample's size is its number of questions. `is_right` is given None for a verdict that
    names no option. An agent states its confidence; a model's or a classroom's is its answer's share of its ballots.
    """
    verdict, room, count = state.verdict, state.start.classroom_name, ballots.deciding(state)
    if not verdict or (verdict.count and not verdict.option):
        return []
    share = verdict.count.votes.get(verdict.option or "", 0) / verdict.count.cast if verdict.count else None
    found = [Mark("classroom", room, is_right(verdict.option), share)]
    for agent, turn in positions.latest(state).items():
        found.append(Mark("agent", f"{room}/{agent}", is_right(turn.position), turn.confidence))
    cast = [ballot for ballot in (count.ballots if count else []) if ballot.answer]
    for model in dict.fromkeys(ballot.model for ballot in cast):
        own = Counter(is_right(ballot.answer) for ballot in cast if ballot.model == model)
        if own[True] != own[False]:
            found.append(Mark("model", model, own[True] > own[False], max(own.values()) / own.total()))
    return found
