"""`/api/audit` and `/api/metrics`."""

from fastapi import APIRouter

from bot.web.api.shapes import Act, Cursor, Limit, Page
from bot.web.operator import TheOperator
from orchestration.log import events
from orchestration.log.events import Event, Payload
from orchestration.log.state import State
from orchestration.reports.measures import Metrics
from orchestration.reports.report import moment
from orchestration.text.words import clip

router = APIRouter(tags=["oversight"])


@router.get("/audit")
async def audit(operator: TheOperator, cursor: Cursor = None, limit: Limit = 50) -> Page[Act]:
    """Who launched, steered and decided what, newest first."""
    acts, following = await operator.acts(cursor, limit)
    return Page(
        items=[_act(act, (await operator.homeroom.sessions.get(act.session)).state) for act in acts], next=following
    )


@router.get("/metrics")
async def metrics(operator: TheOperator) -> Metrics:
    return await operator.measurer.metrics()


def _act(event: Event[Payload], state: State) -> Act:
    payload = event.payload
    assert isinstance(payload, events.ByPerson)
    what = f"{payload.kind.replace('_', ' ').capitalize()} “{clip(state.start.question, 80)}”"
    match payload:
        case events.Steered():
            what = f"Replied: {clip(payload.text, 200)}" if payload.text else "Replied, and since deleted it"
        case events.Decided():
            held = state.approvals.subject_of(payload)
            subject = (
                f"{held.topic}: {held.title}"
                if held
                else f"{payload.option or 'the result'} for “{clip(state.start.question, 80)}”"
            )
            what = f"{payload.outcome.replace('_', ' ').capitalize()} {subject}" + (
                f". {clip(payload.note, 200)}" if payload.note else ""
            )
    return Act(at=moment(event.at), session=event.session, seq=event.seq, by=payload.by, kind=payload.kind, what=what)
