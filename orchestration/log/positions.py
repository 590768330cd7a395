"""Who holds what, wherever agents take positions."""

from collections.abc import Iterable

from orchestration.log import ballots
from orchestration.log.events import Framed, Spoke
from orchestration.log.state import State
from orchestration.log.verdict import Vote


def is_open_ended(state: State) -> bool:
    """The question asks for ideas, so there is nothing to vote on."""
    frame = state.last(Framed)
    return frame is not None and frame.open_ended


def options(state: State, up_to: int | None = None) -> list[str]:
    """The moderator's options, then those that agents added in turns up to a seq, then any of the verdict's ballots."""
    frame = state.last(Framed)
    if frame is None or frame.open_ended:
        return []
    up_to = up_to or state.seq
    held = [turn.payload.position for turn in state.turns if turn.seq <= up_to]
    decided = state.verdict.count.votes if state.verdict and state.verdict.count else ()
    return list(dict.fromkeys([*frame.options, *filter(None, held), *decided]))


def latest(state: State) -> dict[str, Spoke]:
    """Each agent's last turn that took a position. It stands until the agent takes another."""
    last = {turn.agent: turn for turn in state.payloads(Spoke) if turn.position}
    return {agent.name: last[agent.name] for agent in state.classroom.agents if agent.name in last}


def of_our_own(state: State) -> dict[str, Spoke]:
    """For wherever positions decide: another team's agent has a voice, and no vote."""
    return {name: turn for name, turn in latest(state).items() if not state.classroom.agent(name).remote}


def vote(state: State, turns: Iterable[Spoke] | None = None) -> Vote:
    """Of these turns, or else as it stands now."""
    held: Vote = {}
    same = ballots.regrouped(state)
    for turn in latest(state).values() if turns is None else turns:
        if turn.position and not is_open_ended(state):
            held.setdefault(same.get(turn.position, turn.position), []).append(turn.agent)
    return dict(sorted(held.items(), key=lambda entry: -len(entry[1])))
