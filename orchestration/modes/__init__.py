"""Modes: pure functions from a session's state to the steps that are wanted now."""

from collections.abc import Callable

from orchestration.modes import debate
from orchestration.state import State
from orchestration.steps import Answer, Compact, Compare, Recall, Record, Step

MODES: dict[str, Callable[[State], list[Step]]] = {"debate": debate.next_steps}


def next_steps(state: State) -> list[Step]:
    """The mode's steps, under the rules that hold in every mode."""
    if state.start.channel and state.decision and state.decision.outcome == "approved" and state.rivals is None:
        return [Compare(key="compare")]
    if state.ended or state.failure:
        return []
    steps = _wanted(state)
    waiting = {overflow.step: overflow.up_to for overflow in state.overflows}
    ready = [step for step in steps if step.key not in waiting]
    if up_to := min((waiting[step.key] for step in steps if step.key in waiting), default=None):
        ready.append(Compact(key=f"make-room:{len(state.compactions)}", up_to=up_to, needed=True))
    return ready


def _wanted(state: State) -> list[Step]:
    # A pause silences everyone, except a member that is asked by name during it.
    answers: list[Step] = [
        Answer(key=f"answer:{note.seq}:{agent}", agent=agent, note=note)
        for note, agent in state.owed_answers
        if note.seq > (state.paused_seq or 0)
    ]
    if state.status == "waiting":
        return answers
    if state.start.channel and state.recalled is None:
        return [*answers, Recall(key="recall")]
    steps = MODES[state.classroom.mode](state)
    # The session moves on only after the answers, so that the others get to read them.
    return answers + [step for step in steps if not (answers and isinstance(step, Record))]
