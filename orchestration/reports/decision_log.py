"""The log of decisions as the terminal, the web view, the API and MCP give it."""

import csv
import io
from datetime import date, datetime
from functools import partial

from pydantic import BaseModel

from orchestration.base import limits
from orchestration.log.team import TurnedOut
from orchestration.reports.report import moment
from orchestration.text.permalinks import permalink
from orchestration.text.words import clean
from storage import decisions
from storage.database import Database

MOST_WORDS = 10
_FILLERS = ("", "about", "on", "for", "the", "a", "an", "of", "our", "regarding", "or", "and")
# Slack sends anyone who is signed in on to their own workspace.
_SLACK = "https://slack.com"


class Listed(BaseModel):
    id: str
    decided_at: datetime
    status: decisions.Status
    question: str
    decision: str
    conditions: str
    approvers: str
    owner: str | None
    look_back_on: date | None
    turned_out: TurnedOut | None
    note: str
    classroom: str
    channel: str | None
    # The session that has superseded or reopened it.
    successor: str | None
    # To its card in Slack, or else to the web view, where that has a public address.
    link: str | None


def words_in(text: str) -> list[str]:
    limits.check_length("search", text)
    bare = (word.strip("\"'“”‘’?？,，.。`") for word in clean(text).split()[:MOST_WORDS])
    return [word for word in bare if word.lower() not in _FILLERS]


async def search(
    database: Database, wanted: decisions.Filter, limit: int | None, public_url: str | None
) -> tuple[list[Listed], float | None]:
    """A page, newest first, and the `before` of the next one."""
    found = await database.read(partial(decisions.search, wanted=wanted, limit=limit and limit + 1))
    return [listed(entry, public_url) for entry in found[:limit]], found[-2].row.at if limit and found[limit:] else None


def listed(entry: decisions.Entry, public_url: str | None) -> Listed:
    row, link = entry.row, public_url and f"{public_url}/sessions/{entry.row.id}"
    if entry.card:
        link = permalink(_SLACK, row.channel or "", entry.card, entry.thread)
    successor = {"superseded": row.superseded_by, "reopened": row.reopened_as}.get(entry.status)
    derived = {"decided_at": moment(row.at), "status": entry.status, "successor": successor, "link": link}
    return Listed.model_validate(vars(row) | derived)


def as_csv(log: list[Listed]) -> bytes:
    """With the mark by which Excel knows UTF-8."""
    table = csv.writer(text := io.StringIO())
    table.writerow(Listed.model_fields)
    for each in log:
        # An id such as 1234e56789 would be read as a number.
        cells = each.model_dump(mode="json") | {"id": f"session {each.id}"}
        cells["successor"] = each.successor and f"session {each.successor}"
        table.writerow(_inert(cell or "") for cell in cells.values())
    return text.getvalue().encode("utf-8-sig", errors="replace")


def _inert(cell: str) -> str:
    """A spreadsheet would run a cell that starts with one of these, or with its full-width twin."""
    return f"'{cell}" if cell.lstrip().startswith((*"=+-@＝＋－＠",)) else cell
