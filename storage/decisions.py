"""The log of decisions, and the marks that make up a track record."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from sqlalchemy import and_, case, delete, func, or_, update
from sqlalchemy.orm import aliased
from sqlmodel import Session as Transaction
from sqlmodel import col, select

from storage import direct
from storage.searching import holds, searchable
from storage.tables import DIRECT, DecisionRow, MarkRow, MemoryRow, MessageRow, SessionRow, ThreadRow
from storage.threads import CARD

Status = Literal["current", "superseded", "reopened"]

_AGAIN = aliased(SessionRow)
_STATUS = case(
    (col(DecisionRow.superseded_by).is_not(None), "superseded"),
    (col(_AGAIN.status) != "finished", "reopened"),
    else_="current",
)


class Entry(NamedTuple):
    row: DecisionRow
    status: Status
    # Its card in Slack, and the people's thread that this stands in.
    card: str | None
    thread: str | None


@dataclass(frozen=True)
class Filter:
    words: Sequence[str] = ()
    status: str | None = None
    # None is all but direct messages.
    channels: Collection[str] | None = None
    # Beside those channels, this asker's decisions outside Slack.
    own: str | None = None
    since: float = 0
    before: float | None = None
    # Only those that stand and have no outcome, whose date to look back is this day or earlier.
    due_on: str | None = None


def save(transaction: Transaction, row: DecisionRow) -> None:
    row.words = searchable(row.id, row.question, row.decision, row.conditions, row.owner, row.approvers, row.note)
    if earlier := transaction.get(DecisionRow, row.id):
        row.superseded_by, row.reopened_as = earlier.superseded_by, earlier.reopened_as
    transaction.merge(row)


def supersede(transaction: Transaction, earlier: str, by: str) -> None:
    for table in (DecisionRow, MemoryRow):
        standing = (col(table.id) == earlier, col(table.superseded_by).is_(None))
        transaction.exec(update(table).where(*standing).values(superseded_by=by))


def reopen(transaction: Transaction, earlier: str, again: str) -> None:
    transaction.exec(update(DecisionRow).where(col(DecisionRow.id) == earlier).values(reopened_as=again))


def get(transaction: Transaction, session_id: str) -> Entry | None:
    return next((Entry(*row) for row in transaction.exec(_entries().where(DecisionRow.id == session_id))), None)


def search(transaction: Transaction, wanted: Filter, limit: int | None) -> list[Entry]:
    """The newest first."""
    query = _entries().where(*_conditions(wanted)).order_by(col(DecisionRow.at).desc()).limit(limit)
    return [Entry(*row) for row in transaction.exec(query)]


def count(transaction: Transaction, wanted: Filter) -> int:
    query = select(func.count()).select_from(DecisionRow).outerjoin(_AGAIN, col(_AGAIN.id) == DecisionRow.reopened_as)
    return transaction.exec(query.where(*_conditions(wanted))).one()


def _entries() -> Any:
    return (
        select(DecisionRow, _STATUS, MessageRow.ts, ThreadRow.root)
        .outerjoin(_AGAIN, col(_AGAIN.id) == DecisionRow.reopened_as)
        .outerjoin(MessageRow, and_(col(MessageRow.owner) == DecisionRow.id, col(MessageRow.key) == CARD))
        .outerjoin(ThreadRow, col(ThreadRow.session_id) == DecisionRow.id)
    )


def _conditions(wanted: Filter) -> list[Any]:
    channel, at = col(DecisionRow.channel), col(DecisionRow.at)
    if wanted.channels is None:
        place = or_(channel.is_(None), ~channel.startswith(DIRECT))
    else:
        own = [and_(channel.is_(None), col(DecisionRow.asker) == wanted.own)] if wanted.own else []
        place = or_(channel.in_(wanted.channels), *own)
    found = [place, at >= wanted.since, *(holds(DecisionRow.words, word) for word in wanted.words)]
    found += [at < wanted.before] if wanted.before else []
    found += [_STATUS.in_([wanted.status])] if wanted.status else []
    if wanted.due_on:
        found += [col(DecisionRow.look_back_on) <= wanted.due_on, col(DecisionRow.turned_out).is_(None)]
        found.append(col(DecisionRow.superseded_by).is_(None))
    return found


def erase(transaction: Transaction, session_id: str) -> None:
    transaction.exec(delete(DecisionRow).where(col(DecisionRow.id) == session_id))
    set_marks(transaction, session_id, [])


def set_marks(transaction: Transaction, question: str, marks: list[MarkRow]) -> None:
    transaction.exec(delete(MarkRow).where(col(MarkRow.question) == question))
    if marks:
        direct.insert(transaction, "marks", [mark.model_dump() for mark in marks])


def marks(transaction: Transaction) -> list[tuple[str, str, str, bool, float | None]]:
    query = "SELECT source, kind, name, was_right, confidence FROM marks ORDER BY source DESC, kind, name"
    return list(direct.execute(transaction, query).fetchall())
