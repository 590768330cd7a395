"""Who speaks next in a debate's round."""

from itertools import takewhile

from orchestration import events
from orchestration.classrooms import Agent
from orchestration.state import State
from orchestration.steps import BLIND, Choose, Record, Speak, Step


def turns_wanted(state: State) -> list[Step]:
    """Nothing, once the round is over."""
    spoken = [turn.agent for turn in state.turns_in(state.round) if not turn.cut_in]
    silent = [passed.agent for passed in (*state.missed_turns, *state.passes) if passed.number == state.round]
    waiting = [agent.name for agent in state.available if agent.name not in (*spoken, *silent)]
    if state.round == 1:
        return [_speak(state, name, BLIND) for name in waiting]
    match state.classroom.order:
        case "parallel":
            return [_speak(state, name, state.round_seq) for name in waiting] or _cut_in(state, [])
        case "in_turn":
            return _cut_in(state, waiting[:1]) or [_speak(state, name, state.seq) for name in waiting[:1]]
    if holder := state.floor.holder:
        return [_speak(state, holder, state.seq, f":{len(spoken)}")]
    return _cut_in(state, []) or _choice(state, len(spoken) + len(silent), silent)


def _speak(state: State, name: str, reads_to: int, suffix: str = "") -> Step:
    return Speak(key=f"turn:{state.round}:{name}{suffix}", agent=name, round=state.round, reads_to=reads_to)


def _choice(state: State, taken: int, silent: list[str]) -> list[Step]:
    """A round has as many turns as there are speakers, whoever takes them."""
    free = [agent for agent in state.available if agent.name not in silent]
    # The limit yields only where a round could otherwise not begin.
    eligible = [agent for agent in free if _may_speak_again(state, agent)] or (free if taken == 0 else [])
    if taken >= len(state.available) or not eligible:
        return []
    last_spoke = {turn.payload.agent: turn.seq for turn in state.turns}
    among = tuple(sorted((agent.name for agent in eligible), key=lambda name: last_spoke.get(name, 0)))
    key = f"floor:{state.round}:{taken}:{len(state.sitting_out)}:{state.floor.people_had_it}"
    if len(among) == 1:
        return [Record(key=key, payload=events.FloorGiven(agent=state.classroom.moderator.name, to=among[0]))]
    return [Choose(key=key, among=among, people_too=not state.floor.people_had_it)]


def _cut_in(state: State, next_anyway: list[str]) -> list[Step]:
    turns = [turn for turn in state.turns if turn.payload.round == state.round]
    if not (last := next((turn for turn in reversed(turns) if not turn.payload.cut_in), None)):
        return []
    barred = {*next_anyway, *(turn.payload.agent for turn in turns if turn.payload.cut_in)}
    if state.classroom.order != "parallel":
        barred.add(last.payload.agent)
    for agent in state.available:
        asked = (agent.name, last.seq) in state.floor.declined
        if agent.can_interrupt and agent.name not in barred and not asked and _may_speak_again(state, agent):
            key = f"cut-in:{last.seq}:{agent.name}"
            return [Speak(key=key, agent=agent.name, round=state.round, reads_to=state.seq, cuts_in_on=last.seq)]
    return []


def _may_speak_again(state: State, agent: Agent) -> bool:
    in_a_row = takewhile(lambda turn: turn.payload.agent == agent.name, reversed(state.turns))
    return len(list(in_a_row)) < agent.max_consecutive
