"""What each model call was sent, and what came back. A prompt is a list of lines, each stored once in its session."""

from collections.abc import Collection

from sqlalchemy.dialects.sqlite import insert
from sqlmodel import col, select, update

from storage.database import Transaction
from storage.tables import ErasureRow, PartRow, TraceRow

# In place of a line's text.
ERASED = ""


def save(transaction: Transaction, trace: TraceRow, parts: list[dict[str, object]], read_at: float) -> None:
    """A line whose owner has been erased since the prompt's sources were read is stored erased."""
    if owners := {part["owner"] for part in parts if part["owner"]}:
        query = select(ErasureRow.owner).where(col(ErasureRow.owner).in_(owners), ErasureRow.at >= read_at)
        erased = set(transaction.exec(query))
        parts = [part | {"text": ERASED} if part["owner"] in erased else part for part in parts]
    connection = transaction.connection()
    connection.execute(insert(PartRow).on_conflict_do_nothing(), parts)
    connection.execute(insert(TraceRow), trace.model_dump())


def record_reply(transaction: Transaction, call_id: str, reply: str, reasoning: str) -> None:
    transaction.exec(update(TraceRow).where(col(TraceRow.call_id) == call_id).values(reply=reply, reasoning=reasoning))


def get(transaction: Transaction, call_id: str) -> TraceRow | None:
    return transaction.get(TraceRow, call_id)


def texts(transaction: Transaction, ids: Collection[int]) -> dict[int, str]:
    return dict(transaction.exec(select(PartRow.id, PartRow.text).where(col(PartRow.id).in_(ids))).all())


def erase(transaction: Transaction, owners: Collection[str], now: float) -> None:
    """The lines that quote these replies, files or memories, in every session's prompts."""
    transaction.exec(update(PartRow).where(col(PartRow.owner).in_(owners)).values(text=ERASED))
    for owner in owners:
        transaction.merge(ErasureRow(owner=owner, at=now))
