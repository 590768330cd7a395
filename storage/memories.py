"""A channel's memory: a summary for each session, and roll-ups of them by week and month."""

import time
from collections.abc import Collection
from typing import Literal

from sqlmodel import col, delete, func, or_, select, update

from storage import traces
from storage.database import Transaction
from storage.tables import DecisionRow, MemoryRow, SessionRow

Period = Literal["week", "month"]


def sessions_to_remember(transaction: Transaction, idle_since: float, limit: int, channel: str | None) -> list[str]:
    query = select(SessionRow.id).where(
        col(SessionRow.remembered).is_(False),
        col(SessionRow.channel) == channel if channel else col(SessionRow.channel).is_not(None),
        or_(
            col(SessionRow.status) == "finished",
            col(SessionRow.due_at).is_not(None),
            col(SessionRow.updated_at) < idle_since,
        ),
    )
    return list(transaction.exec(query.limit(limit)))


def remember(transaction: Transaction, session_id: str, seq: int, memory: MemoryRow | None) -> None:
    """Store what was made of a log up to `seq`, unless the log has since changed or been forgotten."""
    unchanged = update(SessionRow).where(col(SessionRow.id) == session_id, col(SessionRow.last_seq) == seq)
    if transaction.exec(unchanged.values(remembered=True)).rowcount and memory:
        decision = transaction.get(DecisionRow, session_id)
        memory.superseded_by = decision.superseded_by if decision else None
        transaction.merge(memory)


def get(transaction: Transaction, channel: str, ids: Collection[str]) -> list[MemoryRow]:
    """In the order asked for, without those that are gone or belong to another channel."""
    query = select(MemoryRow).where(MemoryRow.channel == channel, col(MemoryRow.id).in_(ids))
    found = {row.id: row for row in transaction.exec(query)}
    return [found[memory_id] for memory_id in ids if memory_id in found]


def has_any(transaction: Transaction, channel: str, besides: str) -> bool:
    query = select(MemoryRow.id).where(MemoryRow.channel == channel, MemoryRow.id != besides)
    return transaction.exec(query.limit(1)).first() is not None


def vectors(transaction: Transaction, channel: str, embedder: str) -> list[tuple[str, bytes]]:
    query = select(MemoryRow.id, MemoryRow.vector).where(MemoryRow.channel == channel, MemoryRow.embedder == embedder)
    # The driver's own tuples: thousands of row objects would set off a full garbage collection.
    with transaction.connection().execute(query) as result:
        return list(result.cursor.fetchall())


def unembedded(transaction: Transaction, embedder: str, limit: int, channel: str | None) -> list[MemoryRow]:
    # Two ranges, because the index cannot serve "not equal".
    query = select(MemoryRow).where(or_(col(MemoryRow.embedder) < embedder, col(MemoryRow.embedder) > embedder))
    return list(transaction.exec((query.where(MemoryRow.channel == channel) if channel else query).limit(limit)))


def set_vector(transaction: Transaction, memory: MemoryRow, embedder: str, packed: bytes) -> None:
    """Only if the memory still says what was embedded."""
    same = (col(MemoryRow.id) == memory.id, col(MemoryRow.summary) == memory.summary)
    transaction.exec(update(MemoryRow).where(*same).values(embedder=embedder, vector=packed))


def rollup_id(channel: str, period_name: str) -> str:
    return f"{channel}:{period_name}"


def rollups_due(transaction: Transaction, period: Period, before: str) -> list[tuple[str, str]]:
    """The channels and periods with several sessions and no roll-up of exactly those."""
    name = col(getattr(MemoryRow, period))
    query = select(MemoryRow.channel, name, func.sum(MemoryRow.version)).where(
        MemoryRow.kind == "session", name < before
    )
    groups = transaction.exec(query.group_by(col(MemoryRow.channel), name).having(func.count() > 1)).all()
    made = dict(transaction.exec(select(MemoryRow.id, MemoryRow.version).where(MemoryRow.kind == period)).all())
    return [(channel, named) for channel, named, version in groups if made.get(rollup_id(channel, named)) != version]


def sources(transaction: Transaction, channel: str, period: Period, name: str) -> list[MemoryRow]:
    query = select(MemoryRow).where(MemoryRow.channel == channel, MemoryRow.kind == "session")
    return list(transaction.exec(query.where(getattr(MemoryRow, period) == name).order_by(col(MemoryRow.at))))


def save_rollup(transaction: Transaction, rollup: MemoryRow, period: Period, made_from: list[MemoryRow]) -> None:
    """Only if none of its sources was forgotten or changed while it was being written."""
    now = sources(transaction, rollup.channel, period, getattr(made_from[0], period))
    if [(row.id, row.summary) for row in now] == [(row.id, row.summary) for row in made_from]:
        transaction.merge(rollup)


def erase(transaction: Transaction, session_id: str, *, keep_decision: bool) -> None:
    """Remove a session's summary and embeddings, and the roll-ups that they went into."""
    traces.erase(transaction, [session_id], time.time())
    if not (memory := transaction.get(MemoryRow, session_id)):
        return
    rollups = [rollup_id(memory.channel, memory.week), rollup_id(memory.channel, memory.month)]
    traces.erase(transaction, rollups, time.time())
    transaction.exec(delete(MemoryRow).where(col(MemoryRow.id).in_(rollups)))
    if keep_decision:
        memory.summary, memory.embedder, memory.vector = "", "", b""
    else:
        transaction.delete(memory)
