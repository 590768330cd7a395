"""The audit and metrics pages."""

from fastapi import APIRouter, Request, Response

from bot.web.api import oversight
from bot.web.operator import TheOperator
from bot.web.pages.rendering import page
from orchestration.reports.track_record import track_record

router = APIRouter()


@router.get("/audit")
async def audit_page(request: Request, operator: TheOperator, before: float | None = None) -> Response:
    return page(request, "audit.html", acts=await oversight.audit(operator, before))


@router.get("/overview")
async def metrics_page(request: Request, operator: TheOperator) -> Response:
    return page(
        request,
        "metrics.html",
        metrics=await operator.metrics(),
        records=await track_record(operator.homeroom.database),
    )
