"""What each model call was sent, and what came back. A prompt is a list of lines, each stored once in its session."""

from collections.abc import Collection

from sqlalchemy import bindparam, exists
from sqlalchemy.dialects.sqlite import insert
from sqlmodel import col, select, update

from storage.database import Transaction
from storage.tables import CallRow, ErasureRow, PartRow, TraceRow

# In place of a line's text.
ERASED = ""

_NEW_PART, _NEW_TRACE = insert(PartRow).on_conflict_do_nothing(), insert(TraceRow)
_REPLY = update(TraceRow).where(
    col(TraceRow.call_id) == bindparam("call"),
    ~exists().where(
        col(ErasureRow.owner).between(bindparam("first"), bindparam("last")), col(ErasureRow.at) >= bindparam("since")
    ),
)


def save(transaction: Transaction, trace: TraceRow, parts: list[dict[str, object]], read_at: float) -> None:
    """A line whose owner has been erased since the prompt's sources were read is stored erased."""
    if owners := {part["owner"] for part in parts if part["owner"]}:
        query = select(ErasureRow.owner).where(col(ErasureRow.owner).in_(owners), ErasureRow.at >= read_at)
        erased = set(transaction.exec(query))
        parts = [part | {"text": ERASED} if part["owner"] in erased else part for part in parts]
    connection = transaction.connection()
    connection.execute(_NEW_PART, parts)
    connection.execute(_NEW_TRACE, trace.model_dump())


def record_reply(transaction: Transaction, call: CallRow, reply: str, reasoning: str) -> None:
    """Nothing, if a reply in its session was erased while the call was under way."""
    owners = {"first": f"{call.session_id}:", "last": f"{call.session_id};", "since": call.started_at}
    transaction.connection().execute(_REPLY, {"call": call.id, "reply": reply, "reasoning": reasoning, **owners})


def get(transaction: Transaction, call_id: str) -> TraceRow | None:
    return transaction.get(TraceRow, call_id)


def texts(transaction: Transaction, ids: Collection[int]) -> list[tuple[int, str | None, str]]:
    return list(transaction.exec(select(PartRow.id, PartRow.owner, PartRow.text).where(col(PartRow.id).in_(ids))))


def erase_reasoning(transaction: Transaction, session_ids: Collection[str], since: float) -> None:
    """A model's reasoning often restates what it was told, and nobody has seen it in the thread."""
    later = select(CallRow.id).where(col(CallRow.session_id).in_(session_ids), CallRow.started_at >= since)
    transaction.exec(update(TraceRow).where(col(TraceRow.call_id).in_(later)).values(reply=ERASED, reasoning=ERASED))


def erase(transaction: Transaction, owners: Collection[str], now: float) -> None:
    """The lines that quote these replies, files or memories, in every session's prompts."""
    transaction.exec(update(PartRow).where(col(PartRow.owner).in_(owners)).values(text=ERASED))
    for owner in owners:
        transaction.merge(ErasureRow(owner=owner, at=now))
