"""The audit and metrics pages."""

from fastapi import APIRouter, Request, Response

from bot.web.api import oversight
from bot.web.desk import AtDesk
from bot.web.pages.rendering import page

router = APIRouter()


@router.get("/audit")
async def audit_page(request: Request, desk: AtDesk, before: float | None = None) -> Response:
    return page(request, "audit.html", acts=await oversight.audit(desk, before))


@router.get("/overview")
async def metrics_page(request: Request, desk: AtDesk) -> Response:
    return page(request, "metrics.html", metrics=await desk.measurer.metrics())
