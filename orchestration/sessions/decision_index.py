"""Keeping the log of decisions and the track record in step with a session's events, in the same transaction."""

from orchestration.log import ballots, events, marking, team
from orchestration.log.events import Event, Payload
from orchestration.log.state import State
from storage import decisions
from storage.database import Transaction
from storage.tables import DecisionRow, MarkRow


def update(transaction: Transaction, state: State, new: list[Event[Payload]]) -> None:
    if state.start.origin and events.is_direct(state.start.origin.channel):
        return  # A fork has no channel, and would bring a direct message into everyone's log.
    for payload in (event.payload for event in new if team.approvals(state)):
        if isinstance(payload, events.Decided | team.LookedBack):
            decisions.save(transaction, _row(state))
        if isinstance(payload, team.LookedBack):
            marks = [MarkRow(question=state.id, source="outcomes", **m._asdict()) for m in _marks(state, payload)]
            decisions.set_marks(transaction, state.id, marks)
        if isinstance(payload, events.Reconciled) and payload.supersedes:
            decisions.supersede(transaction, payload.earlier, state.id)


def _row(state: State) -> DecisionRow:
    start, terms, looked = state.start, team.terms(state), state.last(team.LookedBack)
    return DecisionRow(
        id=state.id,
        channel=start.channel,
        asker=start.by.id,
        classroom=start.classroom_name,
        at=state.logged(events.Decided)[-1].at,
        question=start.question,
        decision=team.decision_words(state),
        approvers=team.approvers(state),
        conditions=terms.conditions,
        owner=terms.owner.name if terms.owner else None,
        look_back_on=terms.look_back_on.isoformat() if terms.look_back_on else None,
        turned_out=looked.turned_out if looked else None,
        note=looked.note if looked else "",
        words="",
    )


def _marks(state: State, looked: team.LookedBack) -> list[marking.Mark]:
    """To be right is to have been for a decision that held, or against one that went wrong."""
    if looked.turned_out == "mixed":
        return []
    chosen, held = team.approvals(state)[-1].option, looked.turned_out == "held"
    return marking.marks(
        state, lambda answer: (not (answer and chosen) or ballots.is_for(state, answer, chosen)) == held
    )
