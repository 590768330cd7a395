"""The moderated debate: frame, rounds with summaries, verdict."""

from orchestration import events
from orchestration.budgets.caps import explain
from orchestration.modes.stopping import is_stalemate, reason_to_stop
from orchestration.state import State
from orchestration.steps import BLIND, Compact, Conclude, Frame, Record, Speak, Step, Summarize
from orchestration.verdict import StopReason

# Rounds, where the moderator's summaries are off or further apart.
SECRETARY_EVERY = 3


def next_steps(state: State) -> list[Step]:
    if state.closed:
        # A new note changes the key, so the verdict is written again with that note in view, if there is money.
        heard = 0 if state.out_of_budget else state.newest_note
        return [] if state.owed_answers else [Conclude(key=f"verdict:{state.round}:{heard}")]
    if state.out_of_budget:
        why = explain(state.out_of_budget)
        return [_close(state, "budget") if state.turns else Record(key="fail", payload=events.Failed(why=why))]
    if state.frame is None:
        return [Frame(key="frame")]
    if state.wrap_up_seq and state.turns and state.turns[0].seq < state.wrap_up_seq:
        return [_close(state, "wrapped_up")]
    if state.round == state.released_round:
        return [_open_round(state)]
    return _turns_wanted(state) or [_after_round(state)]


def _turns_wanted(state: State) -> list[Step]:
    done = {turn.agent for turn in state.turns_in(state.round)} | state.sitting_out
    done |= {passed.agent for passed in state.missed_turns if passed.number == state.round}
    waiting = [agent.name for agent in state.classroom.agents if agent.name not in done]
    reads_to = BLIND if state.round == 1 else state.round_seq
    if state.round > 1 and state.classroom.order == "in_turn":
        waiting, reads_to = waiting[:1], state.seq
    return [
        Speak(key=f"turn:{state.round}:{name}", agent=name, round=state.round, reads_to=reads_to) for name in waiting
    ]


def _after_round(state: State) -> Step:
    if not state.turns_in(state.round):
        causes = dict.fromkeys(passed.why for passed in state.missed_turns if passed.number == state.round)
        why = f"No agent could answer in round {state.round}. {' '.join(causes)}"
        return Record(key="fail", payload=events.Failed(why=why))
    if reason := reason_to_stop(state):
        return _close(state, reason)
    every = state.classroom.summarize_every
    if every and state.round % every == 0 and state.summarized_round < state.round:
        return Summarize(key=f"summary:{state.round}", round=state.round)
    if is_stalemate(state):
        return _close(state, "stalemate")
    if _secretary_is_due(state):
        return Compact(key=f"compact:{state.round}", up_to=state.seq, needed=False)
    if state.classroom.approval == "every_round":
        return Record(key=f"hold:{state.round}", payload=events.RoundHeld(round=state.round))
    return _open_round(state)


def _secretary_is_due(state: State) -> bool:
    wanted = any(member.memory.strategy == "summary" for member in state.classroom.members)
    return wanted and state.round - state.compacted_round >= SECRETARY_EVERY


def _open_round(state: State) -> Step:
    opened = events.RoundOpened(round=state.round + 1)
    return Record(key=f"round:{opened.round}", payload=opened, after_shown=state.round_seq)


def _close(state: State, reason: StopReason) -> Step:
    # People see the last turn before the debate closes, so a reply typed until then still counts.
    return Record(key=f"close:{reason}", payload=events.Closed(reason=reason), after_shown=state.turns[-1].seq)
