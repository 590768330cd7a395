"""The moderated debate: frame, rounds with summaries, verdict."""

from orchestration.modes import course, floor
from orchestration.modes.stopping import is_stalemate, reason_to_stop
from orchestration.state import State
from orchestration.steps import Compact, Frame, Step, Summarize

# Rounds, where the moderator's summaries are off or further apart.
SECRETARY_EVERY = 3


def next_steps(state: State) -> list[Step]:
    if (last := course.ending(state)) is not None:
        return last
    if state.frame is None:
        return [Frame(key="frame")]
    if state.round == state.released_round:
        return [course.open_round(state)]
    return floor.turns_wanted(state) or [_after_round(state)]


def _after_round(state: State) -> Step:
    if not (state.turns_in(state.round) or any(passed.number == state.round for passed in state.passes)):
        return course.nobody_answered(state)
    if reason := reason_to_stop(state):
        return course.close(state, reason)
    every = state.classroom.summarize_every
    if every and state.round % every == 0 and state.summarized_round < state.round:
        return Summarize(key=f"summary:{state.round}", round=state.round)
    if is_stalemate(state):
        return course.close(state, "stalemate")
    if _secretary_is_due(state):
        return Compact(key=f"compact:{state.round}", up_to=state.seq, needed=False)
    return course.next_round(state)


def _secretary_is_due(state: State) -> bool:
    wanted = any(member.memory.strategy == "summary" for member in state.classroom.members)
    return wanted and state.round - state.compacted_round >= SECRETARY_EVERY
