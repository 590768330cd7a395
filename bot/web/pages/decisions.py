"""The log of decisions, and what the operator can add to one."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from bot.web.operator import Named, TheOperator
from bot.web.pages.rendering import Field, page, to_session
from orchestration.log.team import TurnedOut

router = APIRouter()
PAGE = 30


@router.get("/decisions")
async def log_page(
    request: Request, operator: TheOperator, q: str = "", status: str = "", before: float | None = None
) -> Response:
    found, following = await operator.decisions(q, status, None, before, PAGE)
    return page(request, "decisions.html", found=found, following=following, filters={"q": q, "status": status})


@router.post("/sessions/{session_id}/dissent")
async def dissent(operator: TheOperator, session: Named, text: Field = "") -> Response:
    await operator.dissent(session, text)
    return to_session(session)


@router.post("/sessions/{session_id}/outcome")
async def look_back(
    operator: TheOperator, session: Named, turned_out: Annotated[TurnedOut, Form()], note: Field = ""
) -> Response:
    await operator.look_back(session, turned_out, note)
    return to_session(session)


@router.post("/sessions/{session_id}/reopen")
async def reopen(operator: TheOperator, session: Named, text: Field = "", key: Field = "") -> Response:
    return to_session(await operator.reopen(session, text, key or None, typed=True))
