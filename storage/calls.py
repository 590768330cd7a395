"""The record of model calls."""

from typing import Any

from sqlalchemy import bindparam
from sqlmodel import col, insert, select, update

from storage import log
from storage.database import Transaction
from storage.tables import CallRow

_BEGIN, _END = insert(CallRow), update(CallRow).where(col(CallRow.id) == bindparam("call"))


def begin(transaction: Transaction, call: CallRow) -> None:
    transaction.connection().execute(_BEGIN, call.model_dump())


def end(transaction: Transaction, call_id: str, **outcome: Any) -> None:
    transaction.connection().execute(_END, {"call": call_id, **outcome})


def unended(transaction: Transaction, call_ids: list[str]) -> list[CallRow]:
    return list(transaction.exec(select(CallRow).where(col(CallRow.id).in_(call_ids), col(CallRow.ended_at).is_(None))))


def made_by(transaction: Transaction, session_id: str) -> list[CallRow]:
    """Without those of the sessions nested in it."""
    query = select(CallRow).where(CallRow.session_id == session_id)
    return list(transaction.exec(query.order_by(col(CallRow.started_at))))


def of_session(transaction: Transaction, session_id: str) -> list[CallRow]:
    query = select(CallRow).where(col(CallRow.session_id).in_(log.family(transaction, session_id)))
    return list(transaction.exec(query.order_by(col(CallRow.started_at))))


def of_channel(transaction: Transaction, channel: str, since: float, until: float) -> list[CallRow]:
    query = select(CallRow).where(CallRow.channel == channel, CallRow.started_at >= since, CallRow.started_at < until)
    return list(transaction.exec(query))
