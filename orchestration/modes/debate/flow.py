"""What a debate wants next."""

from orchestration.log.events import Framed
from orchestration.log.state import State
from orchestration.log.steps import Compact, Step
from orchestration.modes.debate import floor
from orchestration.modes.debate.state import Debate
from orchestration.modes.debate.steps import Frame, Summarize
from orchestration.modes.debate.stopping import is_stalemate, reason_to_stop
from orchestration.modes.shared import rounds

# Rounds, where the moderator's summaries are off or further apart.
SECRETARY_EVERY = 3


def next_steps(state: State) -> list[Step]:
    if rounds.is_ending(state):
        return rounds.last_steps(state)
    if not state.last(Framed):
        return [Frame(key="frame")]
    if state.round == state.released_round:
        return [rounds.open_round(state)]
    debate = Debate(state)
    return floor.turns_wanted(debate) or [_after_round(debate)]


def _after_round(debate: Debate) -> Step:
    state, every = debate.state, debate.keys.summarize_every
    if not (debate.turns or debate.passed):
        return rounds.nobody_answered(state)
    if reason := reason_to_stop(debate):
        return rounds.close(state, reason)
    if every and state.round % every == 0 and debate.summarized_round < state.round:
        return Summarize(key=f"summary:{state.round}", round=state.round)
    if is_stalemate(debate):
        return rounds.close(state, "stalemate")
    reads_summaries = any(member.memory.strategy == "summary" for member in state.classroom.members)
    if reads_summaries and state.round - debate.compacted_round >= SECRETARY_EVERY:
        return Compact(key=f"compact:{state.round}", up_to=state.seq, needed=False)
    return rounds.next_round(state)
