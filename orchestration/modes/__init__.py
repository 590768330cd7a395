"""Modes: pure functions from a session's state to the steps that are wanted now."""

from collections.abc import Callable

from orchestration.classrooms import Mode
from orchestration.modes import conflicts, coordinator, debate, nesting, pipeline, review, solo, tools
from orchestration.state import State
from orchestration.steps import Answer, Compact, Compare, Conclude, Recall, Record, Step, TakeIn

MODES: dict[Mode, Callable[[State], list[Step]]] = {
    "debate": debate.next_steps,
    "pipeline": pipeline.next_steps,
    "coordinator": coordinator.next_steps,
    "review": review.next_steps,
    "auto": solo.auto,
    "chat": solo.chat,
}


def next_steps(state: State) -> list[Step]:
    """The mode's steps, under the rules that hold in every mode."""
    steps = [] if state.ended or state.failure else _with_files_read(state, _with_room_made(state, _wanted(state)))
    steps = tools.with_calls(state, steps) if state.tool_uses else steps
    if state.start.channel and state.decision and state.decision.outcome == "approved" and state.rivals is None:
        steps.append(Compare(key="compare"))
    return [*nesting.next_steps(state), *(step for step in steps if not nesting.is_delegated(state, step))]


def _with_files_read(state: State, steps: list[Step]) -> list[Step]:
    """Turns that are under way go on. A new one waits for the files itself, before it composes its prompt."""
    unread: list[Step] = [TakeIn(key=f"file:{file.id}", file=file) for file in state.unread_files]
    return unread + [step for step in steps if not (unread and isinstance(step, Record | Conclude))]


def _with_room_made(state: State, steps: list[Step]) -> list[Step]:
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
    if state.paused_seq or state.request:
        return answers
    if state.start.channel and state.recalled is None and state.classroom.mode != "chat" and not state.start.above:
        return [*answers, Recall(key="recall")]
    # The session moves on only after answers and conflicts, so that the others get to read what came of them.
    unsettled = answers or conflicts.to_settle(state)
    steps = (step for step in MODES[state.classroom.mode](state) if not (unsettled and isinstance(step, Record)))
    if state.wrap_up_seq and state.contributions and not (state.closed or state.out_of_budget) and state.reports_due:
        return [*answers, *(step for step in steps if step.key in state.reports_due)]  # Nothing new is begun.
    return [*answers, *conflicts.next_steps(state), *steps]
