"""Rounds, and the ways to end."""

from orchestration.base.definitions import Definition
from orchestration.classrooms.budgets import Scope, explain
from orchestration.classrooms.definition import Rounds
from orchestration.log import events
from orchestration.log.state import State
from orchestration.log.steps import Conclude, Record, Step
from orchestration.log.verdict import StopReason
from orchestration.text.language import tr

# What estimates expect of talk that may stop early.
USUAL_ROUNDS = 2


class RoundKeys(Definition):
    max_rounds: Rounds = 6


def is_ending(state: State) -> bool:
    """Wrap up waits for a first contribution, and for any nested session that is still writing its verdict."""
    wrapping_up = state.wrap_up_seq and state.contributions and state.contributions[0].seq < state.wrap_up_seq
    return bool(state.closed or state.out_of_budget or (wrapping_up and not state.reports_due))


def last_steps(state: State) -> list[Step]:
    if state.closed:
        # A new note changes the key, so the verdict is written again with that note in view, if there is money.
        heard = 0 if state.out_of_budget else state.newest_note
        return [] if state.owed_answers else [Conclude(key=f"verdict:{state.round}:{heard}")]
    return [close_for_budget(state, state.out_of_budget) if state.out_of_budget else close(state, "wrapped_up")]


def progress(state: State) -> str:
    return tr("Round {round} of {round_limit}", round=state.round, round_limit=state.round_limit) if state.round else ""


def close(state: State, reason: StopReason) -> Step:
    # People see the last contribution before the work closes, so a reply typed until then still counts.
    return Record(key=f"close:{reason}", payload=events.Closed(reason=reason), after_shown=state.last_work)


def close_for_budget(state: State, scope: Scope) -> Step:
    return close(state, "budget") if state.last_work else fail(explain(scope))


def fail(why: str) -> Step:
    return Record(key="fail", payload=events.Failed(why=why))


def nobody_answered(state: State) -> Step:
    causes = dict.fromkeys(passed.why for passed in state.missed_turns if passed.number == state.round)
    return fail(tr("No agent could answer in round {round}. {causes}", round=state.round, causes=" ".join(causes)))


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
