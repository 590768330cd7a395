"""What the modes' courses share: rounds, and the ways to end."""

from orchestration import events
from orchestration.budgets.caps import Scope, explain
from orchestration.state import State
from orchestration.steps import Conclude, Record, Step
from orchestration.verdict import StopReason


def ending(state: State) -> list[Step] | None:
    """The last steps, once the work is closed, out of budget or being wrapped up. Otherwise None."""
    if state.closed:
        # A new note changes the key, so the verdict is written again with that note in view, if there is money.
        heard = 0 if state.out_of_budget else state.newest_note
        return [] if state.owed_answers else [Conclude(key=f"verdict:{state.round}:{heard}")]
    if state.out_of_budget:
        return [close_for_budget(state, state.out_of_budget)]
    if state.wrap_up_seq and state.contributions and state.contributions[0].seq < state.wrap_up_seq:
        return wrap_up(state)
    return None


def wrap_up(state: State) -> list[Step] | None:
    """None while a nested session is still writing its verdict, or that is still to be taken in."""
    return None if state.reports_due else [close(state, "wrapped_up")]


def close(state: State, reason: StopReason) -> Step:
    # People see the last contribution before the work closes, so a reply typed until then still counts.
    return Record(key=f"close:{reason}", payload=events.Closed(reason=reason), after_shown=state.contributions[-1].seq)


def close_for_budget(state: State, scope: Scope) -> Step:
    return close(state, "budget") if state.contributions else fail(explain(scope))


def fail(why: str) -> Step:
    return Record(key="fail", payload=events.Failed(why=why))


def nobody_answered(state: State) -> Step:
    causes = dict.fromkeys(passed.why for passed in state.missed_turns if passed.number == state.round)
    return fail(f"No agent could answer in round {state.round}. {' '.join(causes)}")


def open_round(state: State) -> Step:
    opened = events.RoundOpened(round=state.round + 1)
    return Record(key=f"round:{opened.round}", payload=opened, after_shown=state.round_seq)


def next_round(state: State) -> Step:
    if state.wrap_up_seq:
        return close(state, "wrapped_up")
    if state.round >= state.round_limit:
        return close(state, "max_rounds")
    if state.classroom.approval == "every_round":
        return Record(key=f"hold:{state.round}", payload=events.RoundHeld(round=state.round))
    return open_round(state)
