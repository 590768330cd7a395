"""When a debate has nothing more to give."""

from orchestration import tally
from orchestration.state import State
from orchestration.text.novelty import same_points, says_something_new
from orchestration.verdict import StopReason

# Agreement in the blind round goes unchallenged only if every agent is at least this sure.
SURE = 0.8


def reason_to_stop(state: State) -> StopReason | None:
    """Why the debate ends with the round that has just finished, if it does."""
    if state.wrap_up_seq:
        return "wrapped_up"
    if _may_stop_early(state):
        if _is_consensus(state):
            return "consensus"
        if 2 * len({turn.agent for turn in state.turns_in(state.round) if turn.moves_to_close}) > len(state.available):
            return "completed"
        if state.round > 1 and not _brought_news(state):
            return "no_new_points"
    return "max_rounds" if state.round >= state.round_limit else None


def is_stalemate(state: State) -> bool:
    if len(state.summaries) < 2 or not _may_stop_early(state):
        return False
    before, latest = state.summaries[-2:]
    if latest.payload.round != state.round or state.newest_note > before.seq:
        return False
    return same_points(before.payload.disputed, latest.payload.disputed)


def _may_stop_early(state: State) -> bool:
    heard = {turn.payload.agent: turn.payload.heard for turn in state.turns}
    excused = state.sitting_out | {passed.agent for passed in state.passes if passed.number == state.round}
    if state.newest_note > state.round_seq:  # It may have passed before the note came.
        excused = state.sitting_out
    everyone_heard_people = all(seq >= state.newest_note or agent in excused for agent, seq in heard.items())
    return state.classroom.stop_early and everyone_heard_people


def _is_consensus(state: State) -> bool:
    if tally.standing(state) != "consensus":
        return False
    turns = state.turns_in(state.round)
    silenced = state.sitting_out | {passed.agent for passed in state.missed_turns if passed.number == state.round}
    if silenced & tally.latest_positions(state).keys() or not all(turn.position for turn in turns):
        return False  # Someone's position is old or unclear.
    if state.round == 1:
        return len(turns) == len(state.classroom.speakers) and all((turn.confidence or 0) >= SURE for turn in turns)
    return True


def _brought_news(state: State) -> bool:
    if any(change.round == state.round and change.reason for change in tally.changes(state)):
        return True
    earlier = [
        text
        for turn in state.turns
        if turn.payload.round < state.round
        for text in (turn.payload.text, *turn.payload.ideas)
    ]
    names = tally.names_in_play(state)
    return any(
        says_something_new(text, [state.start.question, *earlier], names)
        for turn in state.turns_in(state.round)
        for text in (turn.text, *turn.ideas)
    )
