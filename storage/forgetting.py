"""The exceptions to append-only."""

import time
from collections.abc import Mapping
from typing import Any

from sqlmodel import col, delete, select, update

from storage import audit, decisions, direct, files, log, memories, traces
from storage.database import Transaction, mark_erasure
from storage.tables import (
    CallRow,
    ErasureRow,
    EventRow,
    FiguresRow,
    MessageRow,
    PartRow,
    SessionRow,
    ThreadRow,
    TraceRow,
)


def forget_session(transaction: Transaction, session_id: str, *, audited: bool = True) -> None:
    """With its forks and those nested in it. Its channel's and month's totals stay, so forgetting frees no budget."""
    mark_erasure(transaction)
    for each in reversed(log.family(transaction, session_id)):
        for fork in log.forks(transaction, each):
            forget_session(transaction, fork)
        if audited:
            audit.keep_acts(transaction, each)
        _erase(transaction, each)


def _erase(transaction: Transaction, session_id: str) -> None:
    memories.erase(transaction, session_id, keep_decision=False)
    decisions.erase(transaction, session_id)
    own_calls = select(CallRow.id).where(CallRow.session_id == session_id)
    transaction.exec(delete(TraceRow).where(col(TraceRow.call_id).in_(own_calls)))
    files.erase(transaction, files.of_session(transaction, session_id))
    for table in (EventRow, CallRow, PartRow, ThreadRow, FiguresRow):
        transaction.exec(delete(table).where(col(table.session_id) == session_id))
    transaction.exec(delete(MessageRow).where(col(MessageRow.owner) == session_id))
    # A range, not LIKE, which SQLite would answer with a scan. ";" follows ":".
    direct.execute(
        transaction, "DELETE FROM spending WHERE account BETWEEN ? AND ?", f"{session_id}:", f"{session_id};"
    )
    transaction.exec(delete(SessionRow).where(col(SessionRow.id) == session_id))


def unscrubbed_since(transaction: Transaction) -> float | None:
    return oldest.at if (oldest := transaction.get(ErasureRow, "")) else None


def in_channel(transaction: Transaction, channel: str, only: str | None = None) -> list[str]:
    query = select(SessionRow.id).where(SessionRow.channel == channel, col(SessionRow.parent).is_(None))
    return list(transaction.exec(query.where(SessionRow.id == only) if only else query))


def untouched_since(transaction: Transaction, moment: float, limit: int) -> list[str]:
    query = select(SessionRow.id).where(SessionRow.updated_at < moment, col(SessionRow.parent).is_(None))
    return list(transaction.exec(query.limit(limit)))


def rewrite_event(transaction: Transaction, session_id: str, seq: int, payload: dict[str, Any]) -> None:
    mark_erasure(transaction)
    event = (col(EventRow.session_id) == session_id, col(EventRow.seq) == seq)
    transaction.exec(update(EventRow).where(*event).values(payload=payload))
    traces.erase_reasoning(
        transaction, log.family(transaction, session_id), transaction.get_one(EventRow, (session_id, seq)).at
    )
    traces.erase(transaction, [f"{session_id}:{seq}"], time.time())
    memories.erase(transaction, session_id, keep_decision=True)


def kin(transaction: Transaction, session_id: str) -> list[str]:
    """A session, and all that may hold copies from it: those nested in it and the forks of any, at any depth."""
    family = log.family(transaction, session_id)
    return [
        *family,
        *(each for member in family for fork in log.forks(transaction, member) for each in kin(transaction, fork)),
    ]


def rewrite_excerpts(transaction: Transaction, session_id: str, file_id: str, texts: Mapping[int, str]) -> None:
    """Give each logged passage of a file its new text, by its number. One that has none is erased."""
    mark_erasure(transaction)
    traces.erase(transaction, [file_id], time.time())

    # What a model read out of its scans.
    scans = select(CallRow.id).where(CallRow.session_id == session_id, CallRow.step == f"file:{file_id}")
    transaction.exec(update(TraceRow).where(col(TraceRow.call_id).in_(scans)).values(reply=b"", reasoning=b""))

    def rewritten(excerpt: dict[str, Any]) -> dict[str, Any]:
        if excerpt["file"] != file_id:
            return excerpt
        text = texts.get(excerpt["passage"])
        return excerpt | ({"text": text} if text else {"text": "", "place": "", "link": None})

    for each in kin(transaction, session_id):
        # For the replies of calls that are under way, and for the prompts of follow-ups.
        traces.erase(transaction, [f"{each}:files", each], time.time())
        for row in log.events_after(transaction, each, 0):
            if any(excerpt["file"] == file_id for excerpt in row.payload.get("excerpts", ())):
                row.payload = row.payload | {"excerpts": [*map(rewritten, row.payload["excerpts"])]}
                traces.erase_reasoning(transaction, log.family(transaction, each), row.at)
