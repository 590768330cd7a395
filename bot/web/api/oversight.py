"""`/api/audit` and `/api/metrics`."""

from fastapi import APIRouter

from bot.web.api.shapes import Cursor, Limit, Page
from bot.web.operator import TheOperator
from orchestration.reports.audit import Act, acts
from orchestration.reports.measures import Metrics

router = APIRouter(tags=["oversight"])


@router.get("/audit")
async def audit(operator: TheOperator, cursor: Cursor = None, limit: Limit = 50) -> Page[Act]:
    """Who launched, steered, decided, forgot and changed what, newest first."""
    found, following = await acts(operator.homeroom.database, operator.homeroom.sessions, cursor, limit)
    return Page(items=found, next=following)


@router.get("/metrics")
async def metrics(operator: TheOperator) -> Metrics:
    return await operator.metrics()
