"""Files that people attached, and that code made."""

import time
from collections.abc import Collection

from sqlmodel import col, delete, select

from storage import traces
from storage.database import Transaction
from storage.tables import FileRow, SessionRow


def save(transaction: Transaction, row: FileRow) -> None:
    """Nothing, if its session has been forgotten meanwhile."""
    if transaction.get(SessionRow, row.session_id):
        transaction.merge(row)


def get(transaction: Transaction, file_id: str) -> FileRow | None:
    return transaction.get(FileRow, file_id)


def shown(transaction: Transaction, file_ids: Collection[str]) -> dict[str, tuple[str, bytes]]:
    query = select(FileRow.id, FileRow.text, FileRow.image).where(col(FileRow.id).in_(file_ids))
    return {file_id: (text, image) for file_id, text, image in transaction.exec(query)}


def erase(transaction: Transaction, file_ids: Collection[str]) -> None:
    traces.erase(transaction, file_ids, time.time())
    transaction.exec(delete(FileRow).where(col(FileRow.id).in_(file_ids)))
