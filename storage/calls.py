"""The record of model calls."""

from collections.abc import Mapping
from typing import NamedTuple

from sqlmodel import col, select

from storage import direct, log
from storage.database import Transaction
from storage.tables import CallRow, SessionRow

_NESTED = "SELECT id, parent FROM sessions WHERE channel = ? AND updated_at >= ? AND parent IS NOT NULL"


def begin(transaction: Transaction, columns: Mapping[str, object]) -> None:
    direct.insert(transaction, "calls", [columns])


def end(transaction: Transaction, call_id: str, columns: Mapping[str, object]) -> None:
    changes = ", ".join(f"{column} = ?" for column in columns)
    direct.execute(transaction, f"UPDATE calls SET {changes} WHERE id = ?", *columns.values(), call_id)


def unended(transaction: Transaction, call_ids: list[str]) -> list[CallRow]:
    return list(transaction.exec(select(CallRow).where(col(CallRow.id).in_(call_ids), col(CallRow.ended_at).is_(None))))


def under_way(transaction: Transaction, since: float, besides: str) -> list[tuple[str | None, str | None]]:
    """The session and channel of each unended call of a running session, but for those whose id starts `besides`."""
    query = select(CallRow.session_id, CallRow.channel).join(SessionRow).where(SessionRow.status == "running")
    unended = (col(CallRow.ended_at).is_(None), CallRow.started_at > since, ~col(CallRow.id).startswith(besides))
    return list(transaction.exec(query.where(*unended)))


def made_by(transaction: Transaction, session_id: str) -> list[CallRow]:
    """Without those of the sessions nested in it."""
    query = select(CallRow).where(CallRow.session_id == session_id)
    return list(transaction.exec(query.order_by(col(CallRow.started_at))))


def of_session(transaction: Transaction, session_id: str) -> list[CallRow]:
    query = select(CallRow).where(col(CallRow.session_id).in_(log.family(transaction, session_id)))
    return list(transaction.exec(query.order_by(col(CallRow.started_at))))


class Bill(NamedTuple):
    id: str
    ended_at: float | None
    confirmed: bool
    input_tokens: int
    output_tokens: int
    cost: float | None


def bills(transaction: Transaction, session_id: str) -> list[Bill]:
    """The figures of `of_session`, without the cost of building rows: every edit of a card asks for them."""
    family = log.family(transaction, session_id)
    query = f"SELECT {', '.join(Bill._fields)} FROM calls WHERE session_id IN ({direct.marks(len(family))})"
    return [Bill(*row) for row in direct.execute(transaction, query, *family).fetchall()]


def of_channel(transaction: Transaction, channel: str, since: float, until: float) -> dict[str | None, list[Bill]]:
    """By outermost session."""
    parents = dict(direct.execute(transaction, _NESTED, channel, since).fetchall())
    query = f"SELECT session_id, {', '.join(Bill._fields)} FROM calls"
    query += " WHERE channel = ? AND started_at >= ? AND started_at < ?"
    found: dict[str | None, list[Bill]] = {}
    for session_id, *bill in direct.execute(transaction, query, channel, since, until).fetchall():
        outermost = session_id
        while outermost in parents:
            outermost = parents[outermost]
        found.setdefault(outermost, []).append(Bill(*bill))
    return found
