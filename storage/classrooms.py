"""Classrooms that people made in forms."""

from sqlmodel import col, delete, select

from storage import direct
from storage.database import Transaction
from storage.tables import ClassroomRow


def all_stored(transaction: Transaction) -> list[ClassroomRow]:
    """Every launch asks, and mostly there are none."""
    if not direct.execute(transaction, "SELECT 1 FROM classrooms LIMIT 1").fetchall():
        return []
    return list(transaction.exec(select(ClassroomRow).order_by(col(ClassroomRow.name))))


def save(transaction: Transaction, row: ClassroomRow) -> None:
    transaction.merge(row)
    transaction.flush()  # An import reads them all again before it saves the next.


def remove(transaction: Transaction, name: str) -> None:
    transaction.exec(delete(ClassroomRow).where(col(ClassroomRow.name) == name))
