"""Modes: pure functions from a session's state to the steps that are wanted now."""

from collections.abc import Callable

from orchestration.modes import debate
from orchestration.state import State
from orchestration.steps import Answer, Record, Step

MODES: dict[str, Callable[[State], list[Step]]] = {"debate": debate.next_steps}


def next_steps(state: State) -> list[Step]:
    """The mode's steps, under the rules that hold in every mode."""
    if state.ended or state.failure:
        return []
    # A pause silences everyone, except a member that is asked by name during it.
    answers: list[Step] = [
        Answer(key=f"answer:{note.seq}:{agent}", agent=agent, note=note)
        for note, agent in state.owed_answers
        if note.seq > (state.paused_seq or 0)
    ]
    if state.status == "waiting":
        return answers
    steps = MODES[state.classroom.mode](state)
    # The session moves on only after the answers, so that the others get to read them.
    return answers + [step for step in steps if not (answers and isinstance(step, Record))]
