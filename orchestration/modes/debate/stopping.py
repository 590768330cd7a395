"""When a debate has nothing more to give."""

from orchestration.log import evidence, positions
from orchestration.log.ballots import Count
from orchestration.log.events import Closed, Summarized
from orchestration.log.verdict import StopReason
from orchestration.modes.debate import tally
from orchestration.modes.debate.state import Debate, DebaterKeys
from orchestration.text.novelty import same_points, says_something_new

# Where there are no ballots, agreement in the first round goes unchallenged only if every agent is this sure.
SURE = 0.8


def reason_to_stop(debate: Debate) -> StopReason | None:
    """Why the debate ends with the round that has just finished, if it does."""
    state = debate.state
    if state.wrap_up_seq:
        return "wrapped_up"
    if _may_stop_early(debate):
        if reason := _is_settled(debate):
            return reason
        if 2 * len({turn.sender for turn in debate.turns if turn.payload.moves_to_close}) > len(state.available):
            return "completed"
        if state.round > 1 and not brought_news(debate):
            return "no_new_points"
    return "max_rounds" if state.round >= state.round_limit else None


def reason_after_a_recount(debate: Debate) -> StopReason | None:
    """Where the count that closed the debate has since been replaced, as when a reply was edited."""
    state, count = debate.state, debate.count
    recounted = count and count.tally.votes and count.finished and count.opened.seq > state.last_seq(Closed)
    if not (count and recounted and state.closed in ("consensus", "clear_count", "stalemate")):
        return None
    return "stalemate" if not count.clear else "clear_count" if debate.opponents or not state.turns else "consensus"


def is_stalemate(debate: Debate) -> bool:
    state, summaries = debate.state, debate.state.logged(Summarized)
    if len(summaries) < 2 or not _may_stop_early(debate):
        return False
    before, latest = summaries[-2:]
    if latest.payload.round != state.round or state.newest_note > before.seq:
        return False
    return same_points(before.payload.disputed, latest.payload.disputed)


def _may_stop_early(debate: Debate) -> bool:
    state = debate.state
    heard = {turn.payload.agent: turn.payload.heard for turn in state.turns}
    # One that passed may have done so before the note came.
    excused = state.sitting_out.union([] if state.newest_note > state.round_seq else debate.passed)
    everyone_heard_people = all(seq >= state.newest_note or agent in excused for agent, seq in heard.items())
    return debate.keys.stop_early and everyone_heard_people


def _is_settled(debate: Debate) -> StopReason | None:
    count = debate.count
    if not (count and count.tally.votes):
        return "consensus" if _agents_agree(debate) else None
    if count.clear and not debate.opponents:
        return "consensus" if len(positions.latest(debate.state)) > 1 else "clear_count"
    # Counting again and again on opinions alone would end in a lead by luck.
    if not (count.clear or debate.may_find_evidence) and _has_been_argued(debate, count):
        return "stalemate"
    return "clear_count" if count.clear and (debate.state.round > 1 or not _is_worth_a_reply(debate)) else None


def _has_been_argued(debate: Debate, count: Count) -> bool:
    if debate.sides_were_taken_unaware:  # No ballot will read the points, though people may want to.
        return debate.state.round > 1 or (debate.checkable and not _is_worth_a_reply(debate))
    return count.opened.payload.with_points


def _is_worth_a_reply(debate: Debate) -> bool:
    """Only evidence overturns a clear count, so its opponents get a round if it could bring any.

    They also get one in a classroom that is set up for agents to answer each other, which they do from round 2.
    """
    state = debate.state
    untold = any(evidence.kept_back(state, agent.name) for agent in state.available)
    converses = debate.keys.order != "parallel" or any(a.own(DebaterKeys).can_interrupt for a in state.available)
    return debate.may_find_evidence or untold or converses


def _agents_agree(debate: Debate) -> bool:
    state, turns = debate.state, [turn.payload for turn in debate.turns]
    if len(positions.vote(state)) != 1 or len(positions.latest(state)) < 2:
        return False
    silenced = state.sitting_out.union(debate.missed)
    if silenced & positions.latest(state).keys() or not all(turn.position for turn in turns):
        return False  # Someone's position is old or unclear.
    if state.round == 1:
        return len(turns) == len(state.classroom.speakers) and all((turn.confidence or 0) >= SURE for turn in turns)
    return True


def brought_news(debate: Debate) -> bool:
    state = debate.state
    if any(change.round == state.round and change.reason for change in tally.changes(state)):
        return True
    before = (turn.payload for turn in state.turns if turn.payload.round < state.round)
    earlier = [state.start.question, *(text for turn in before for text in (turn.text, *turn.ideas))]
    now, names = (turn.payload for turn in debate.turns), tally.names_in_play(state)
    return any(says_something_new(text, earlier, names) for turn in now for text in (turn.text, *turn.ideas))
