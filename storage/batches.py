"""Calls that have gone to a provider's batch API, and how far each has got."""

from sqlalchemy import delete, or_, update
from sqlmodel import Session as Transaction
from sqlmodel import col, select

from storage.tables import BatchRow, CallRow, SessionRow


def get(transaction: Transaction, key: str) -> tuple[BatchRow, CallRow] | None:
    query = select(BatchRow, CallRow).join(CallRow, col(CallRow.id) == BatchRow.call_id)
    return transaction.exec(query.where(BatchRow.key == key)).first()


def add(transaction: Transaction, row: BatchRow) -> None:
    transaction.add(row)


def note(transaction: Transaction, key: str, ids: dict[str, str]) -> None:
    transaction.exec(update(BatchRow).where(col(BatchRow.key) == key).values(**ids))


def left_over(transaction: Transaction) -> list[BatchRow]:
    """Those whose session has ended or been forgotten."""
    query = select(BatchRow).outerjoin(SessionRow, col(SessionRow.id) == BatchRow.session_id)
    return list(transaction.exec(query.where(or_(col(SessionRow.id).is_(None), col(SessionRow.status) == "finished"))))


def remove(transaction: Transaction, key: str) -> None:
    transaction.exec(delete(BatchRow).where(col(BatchRow.key) == key))
