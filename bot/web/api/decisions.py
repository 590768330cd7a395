"""`/api/decisions` and `/api/track-record`."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query, Response

from bot.web import downloads
from bot.web.api.shapes import Cursor, Limit, Page
from bot.web.operator import TheOperator
from orchestration.reports import decision_log
from orchestration.reports.track_record import Record, track_record
from storage.decisions import Status

router = APIRouter(tags=["decisions"])
Words = Annotated[str, Query(description="Words that its question, decision, conditions, people or note hold.")]


@router.get("/decisions")
async def list_decisions(
    operator: TheOperator,
    q: Words = "",
    status: Status | None = None,
    channel: str | None = None,
    cursor: Cursor = None,
    limit: Limit = 50,
) -> Page[decision_log.Listed]:
    """The approved verdicts, newest first. Those in direct messages come only when their `channel` is named."""
    found, following = await operator.decisions(q, status, channel, cursor, limit)
    return Page(items=found, next=following)


@router.get("/decisions.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}})
async def export_decisions(
    operator: TheOperator, q: Words = "", status: Status | None = None, channel: str | None = None
) -> Response:
    found, _ = await operator.decisions(q, status, channel, None, None)
    return downloads.download(await asyncio.to_thread(decision_log.as_csv, found), "decisions.csv", "text/csv")


@router.get("/track-record")
async def read_track_record(operator: TheOperator) -> list[Record]:
    return await track_record(operator.homeroom.database)
