"""What a debate wants next: agents argue in the open, and ballots are cast blind."""

from orchestration.log import positions
from orchestration.log.events import Framed, RoundOpened, Summarized
from orchestration.log.state import State
from orchestration.log.steps import Compact, Record, Step
from orchestration.modes.debate import counting, floor
from orchestration.modes.debate.state import Debate
from orchestration.modes.debate.steps import Frame, Summarize
from orchestration.modes.debate.stopping import is_stalemate, reason_after_a_recount, reason_to_stop
from orchestration.modes.shared import rounds

# Rounds, where the moderator's summaries are off or further apart.
SECRETARY_EVERY = 3


def next_steps(state: State) -> list[Step]:
    debate, frame = Debate(state), state.last(Framed)
    votes = bool(frame and not frame.open_ended)
    if rounds.is_ending(state):
        # Until the verdict is written, it is decided by ballots that have seen all the evidence.
        last_count = votes and not state.out_of_budget and (debate.count or not state.closed)
        if recount := last_count and (counting.under_way(debate) or counting.again(debate)):
            return recount
        reason = reason_after_a_recount(debate)
        return [rounds.close(state, reason)] if reason != state.closed and reason else rounds.last_steps(state)
    if frame is None:
        return [Frame(key="frame")]
    ballots = counting.under_way(debate) or counting.first(debate) if votes else []
    if votes and _needs_no_talk(debate, frame):
        if ballots:
            return ballots
        if debate.count and debate.count.clear:
            return [rounds.close(state, "clear_count")]
    if state.round == state.released_round:
        return [*ballots, _with_crux(rounds.open_round(state), debate)]
    if wanted := [*ballots, *floor.turns_wanted(debate)]:
        return wanted
    if not (debate.turns or debate.passed):
        return [rounds.nobody_answered(state)]
    return (votes and counting.again(debate)) or [_after_round(debate)]


def _needs_no_talk(debate: Debate, frame: Framed) -> bool:
    """A question with one checkable answer is debated only if its ballots are close, or a person joins in."""
    state = debate.state
    alone = not (state.round or state.notes or state.verdict or state.shelved_verdict or counting.pools_first(state))
    return frame.checkable and debate.keys.stop_early and alone


def _after_round(debate: Debate) -> Step:
    state, every = debate.state, debate.keys.summarize_every
    if reason := reason_to_stop(debate):
        return rounds.close(state, reason)
    if every and state.round % every == 0 and debate.summarized_round < state.round:
        return Summarize(key=f"summary:{state.round}", round=state.round)
    if is_stalemate(debate):
        return rounds.close(state, "stalemate")
    reads_summaries = any(member.memory.strategy == "summary" for member in state.classroom.members)
    if reads_summaries and state.round - debate.compacted_round >= SECRETARY_EVERY:
        return Compact(key=f"compact:{state.round}", up_to=state.seq, needed=False)
    return _with_crux(rounds.next_round(state), debate)


def _with_crux(step: Step, debate: Debate) -> Step:
    """A later round is about one point: the moderator's goal if it has just summed up, or else the surest doubter's."""
    state, summary = debate.state, debate.state.last(Summarized)
    if not (isinstance(step, Record) and isinstance(step.payload, RoundOpened)) or positions.is_open_ended(state):
        return step
    # What a person has just said is the point to take up.
    if not state.round or any(turn.payload.heard < state.newest_note for turn in debate.turns):
        return step
    raised = [turn for turn in positions.latest(state).values() if turn.crux]
    doubter = max(raised, key=lambda turn: (turn.agent in debate.opponents, turn.confidence or 0), default=None)
    crux = {"crux": doubter.crux, "raised_by": doubter.agent} if doubter else {}
    if summary and summary.round == state.round:
        crux = {"crux": summary.goal, "raised_by": summary.agent}
    return Record(key=step.key, payload=step.payload.model_copy(update=crux), after_shown=step.after_shown)
