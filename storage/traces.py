"""What each model call was sent, and what came back. A prompt is a list of parts, each stored once in its session."""

from collections.abc import Collection

from sqlmodel import col, select, update

from storage import direct
from storage.database import Transaction
from storage.tables import CallRow, ErasureRow, PartRow, TraceRow

# In place of a line's text.
ERASED = ""

_REPLY = """
    UPDATE traces SET reply = ?, reasoning = ?
    WHERE call_id = ? AND NOT EXISTS (SELECT 1 FROM erasures WHERE owner BETWEEN ? AND ? AND at >= ?)
"""


def save(transaction: Transaction, call_id: str, prompt: bytes, parts: list[dict[str, object]], read_at: float) -> None:
    """A line whose owner has been erased since the prompt's sources were read is stored erased."""
    if owners := {part["owner"] for part in parts if part["owner"]}:
        query = select(ErasureRow.owner).where(col(ErasureRow.owner).in_(owners), ErasureRow.at >= read_at)
        erased = set(transaction.exec(query))
        parts = [part | {"text": ERASED} if part["owner"] in erased else part for part in parts]
    # Most were in the prompt before, and one look costs less than an insert for each.
    known = f"SELECT id FROM parts WHERE id IN ({direct.marks(len(parts))})"
    stored = {part_id for (part_id,) in direct.execute(transaction, known, *(part["id"] for part in parts)).fetchall()}
    if new := [part for part in parts if part["id"] not in stored]:
        direct.insert(transaction, "parts", new)
    direct.insert(transaction, "traces", [{"call_id": call_id, "prompt": prompt, "reply": b"", "reasoning": b""}])


def record_reply(
    transaction: Transaction, call_id: str, session_id: str, started_at: float, reply: bytes, reasoning: bytes
) -> None:
    """Nothing, if a reply in its session was erased while the call was under way."""
    direct.execute(transaction, _REPLY, reply, reasoning, call_id, f"{session_id}:", f"{session_id};", started_at)


def get(transaction: Transaction, call_id: str) -> TraceRow | None:
    return transaction.get(TraceRow, call_id)


def texts(transaction: Transaction, ids: Collection[int]) -> list[tuple[int, str | None, str]]:
    return list(transaction.exec(select(PartRow.id, PartRow.owner, PartRow.text).where(col(PartRow.id).in_(ids))))


def erase_reasoning(transaction: Transaction, session_ids: Collection[str], since: float) -> None:
    """A model's reasoning often restates what it was told, and nobody has seen it in the thread."""
    later = select(CallRow.id).where(col(CallRow.session_id).in_(session_ids), CallRow.started_at >= since)
    transaction.exec(update(TraceRow).where(col(TraceRow.call_id).in_(later)).values(reply=b"", reasoning=b""))


def erase(transaction: Transaction, owners: Collection[str], now: float) -> None:
    """The lines that quote these replies, files or memories, in every session's prompts."""
    transaction.exec(update(PartRow).where(col(PartRow.owner).in_(owners)).values(text=ERASED))
    for owner in owners:
        transaction.merge(ErasureRow(owner=owner, at=now))
