"""What a digest lists, straight from the indexes, so that its cost hardly grows with the number of sessions."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import and_, exists, or_
from sqlmodel import Session as Transaction
from sqlmodel import col, select

from storage.tables import DecisionRow, EventRow, MessageRow, SessionRow, ThreadRow
from storage.threads import CARD


class Line(NamedTuple):
    id: str
    question: str
    status: str
    mode: str
    # Something happened in it during the period.
    active: bool
    decided: bool
    card: str
    thread: str | None


def lines(transaction: Transaction, channel: str, since: float, until: float, no_news: Collection[str]) -> list[Line]:
    """The outermost sessions that have a card, and have changed since then or wait for a person. The oldest first."""
    is_news = col(EventRow.payload)["kind"].as_string().not_in(no_news)
    in_period = and_(col(EventRow.session_id) == SessionRow.id, col(EventRow.at) >= since, col(EventRow.at) < until)
    decided = exists().where(col(DecisionRow.id) == SessionRow.id)
    own = (SessionRow.id, SessionRow.question, SessionRow.status, SessionRow.mode)
    query = (
        select(*own, exists().where(in_period, is_news), decided, MessageRow.ts, ThreadRow.root)  # type: ignore[call-overload]
        .join(MessageRow, and_(col(MessageRow.owner) == SessionRow.id, col(MessageRow.key) == CARD))
        .join(ThreadRow, col(ThreadRow.session_id) == SessionRow.id)
        .where(SessionRow.channel == channel, col(SessionRow.parent).is_(None), col(MessageRow.ts).is_not(None))
        .where(or_(col(SessionRow.updated_at) >= since, col(SessionRow.status).in_(["waiting", "failed"])))
    )
    return [Line(*row) for row in transaction.exec(query.order_by(col(SessionRow.created_at)))]
