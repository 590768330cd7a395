"""The record of model calls."""

from sqlmodel import select

from storage.database import Transaction
from storage.tables import CallRow


def save(transaction: Transaction, call: CallRow) -> None:
    transaction.merge(call)


def of_session(transaction: Transaction, session_id: str) -> list[CallRow]:
    return list(transaction.exec(select(CallRow).where(CallRow.session_id == session_id)))
