"""Who speaks next in a debate's round."""

from itertools import takewhile

from orchestration.classrooms.classroom import Agent
from orchestration.log.events import FloorGiven
from orchestration.log.state import State
from orchestration.log.steps import Record, Step
from orchestration.modes.debate.state import Debate, DebaterKeys
from orchestration.modes.debate.steps import BLIND, Choose, Speak


def turns_wanted(debate: Debate) -> list[Step]:
    """Nothing, once the round is over."""
    state, waiting = debate.state, debate.waiting
    if state.round == 1:
        return [_speak(state, name, BLIND) for name in waiting]
    match debate.keys.order:
        case "parallel":
            return [_speak(state, name, state.round_seq) for name in waiting] or _cut_in(debate, [])
        case "in_turn":
            return _cut_in(debate, waiting[:1]) or [_speak(state, name, state.seq) for name in waiting[:1]]
    if debate.floor and debate.floor.to:
        return [_speak(state, debate.floor.to, state.seq, f":{len(debate.spoken)}")]
    return _cut_in(debate, []) or _choice(debate)


def _speak(state: State, name: str, reads_to: int, suffix: str = "") -> Step:
    return Speak(key=f"turn:{state.round}:{name}{suffix}", agent=name, round=state.round, reads_to=reads_to)


def _choice(debate: Debate) -> list[Step]:
    """A round has as many turns as there are speakers, whoever takes them."""
    state, silent = debate.state, [*debate.missed, *debate.passed]
    taken = len(debate.spoken) + len(silent)
    free = [agent for agent in state.available if agent.name not in silent]
    # The limit yields only where a round could otherwise not begin.
    eligible = [agent for agent in free if _may_speak_again(state, agent)] or (free if taken == 0 else [])
    if taken >= len(state.available) or not eligible:
        return []
    last_spoke = {turn.payload.agent: turn.seq for turn in state.turns}
    among = tuple(sorted((agent.name for agent in eligible), key=lambda name: last_spoke.get(name, 0)))
    key = f"floor:{state.round}:{taken}:{len(state.sitting_out)}:{debate.people_had_the_floor}"
    if len(among) == 1:
        return [Record(key=key, payload=FloorGiven(agent=state.classroom.moderator.name, to=among[0]))]
    return [Choose(key=key, among=among, people_too=not debate.people_had_the_floor)]


def _cut_in(debate: Debate, next_anyway: list[str]) -> list[Step]:
    state = debate.state
    last = next((turn for turn in reversed(debate.turns) if not turn.payload.cut_in), None)
    if last is None:
        return []
    barred = {*next_anyway, *(turn.payload.agent for turn in debate.turns if turn.payload.cut_in)}
    barred |= {declined.agent for declined in debate.passes("cut_in") if declined.number == last.seq}
    if debate.keys.order != "parallel":
        barred.add(last.payload.agent)
    for agent in state.available:
        if agent.name not in barred and agent.own(DebaterKeys).can_interrupt and _may_speak_again(state, agent):
            key = f"cut-in:{last.seq}:{agent.name}"
            return [Speak(key=key, agent=agent.name, round=state.round, reads_to=state.seq, cuts_in_on=last.seq)]
    return []


def _may_speak_again(state: State, agent: Agent) -> bool:
    in_a_row = takewhile(lambda turn: turn.payload.agent == agent.name, reversed(state.turns))
    return len(list(in_a_row)) < agent.own(DebaterKeys).max_consecutive
