"""Sessions and their events."""

import time
from collections.abc import Collection, Mapping

from sqlalchemy import bindparam
from sqlmodel import col, func, insert, select, update

from storage.database import Transaction
from storage.tables import EventRow, SessionRow

_ADVANCE = update(SessionRow).where(
    col(SessionRow.id) == bindparam("session"), col(SessionRow.last_seq) == bindparam("before")
)
_APPEND = insert(EventRow)
_LAST_SEQS = select(SessionRow.id, SessionRow.last_seq).where(col(SessionRow.id).in_(bindparam("ids", expanding=True)))


def launched_as(transaction: Transaction, launch_key: str) -> str | None:
    return transaction.exec(select(SessionRow.id).where(SessionRow.launch_key == launch_key)).first()


def create(transaction: Transaction, session: SessionRow, log: list[EventRow]) -> None:
    transaction.add(session)
    transaction.flush()
    transaction.add_all(log)


def append(transaction: Transaction, event: EventRow, status: str, due_at: float | None) -> bool:
    """Add the event if it is the next one. False means that someone else appended first."""
    index = {"last_seq": event.seq, "status": status, "due_at": due_at, "updated_at": event.at}
    connection, where = transaction.connection(), {"session": event.session_id, "before": event.seq - 1}
    if moved := connection.execute(_ADVANCE, where | index | {"settled": False, "remembered": False}).rowcount:
        connection.execute(_APPEND, event.model_dump())
    return bool(moved)


def events_after(transaction: Transaction, session_id: str, seq: int) -> list[EventRow]:
    query = select(EventRow).where(EventRow.session_id == session_id, EventRow.seq > seq)
    return list(transaction.exec(query.order_by(col(EventRow.seq))))


def last_seqs(transaction: Transaction, session_ids: Collection[str]) -> dict[str, int]:
    return {row.id: row.last_seq for row in transaction.connection().execute(_LAST_SEQS, {"ids": list(session_ids)})}


def family(transaction: Transaction, session_id: str) -> list[str]:
    """A session and those nested in it, each before its own."""
    found = level = [session_id]
    while level := list(transaction.exec(select(SessionRow.id).where(col(SessionRow.parent).in_(level)))):
        found = found + level
    return found


def forks(transaction: Transaction, session_id: str) -> list[str]:
    query = select(SessionRow.id).where(SessionRow.origin == session_id)
    return list(transaction.exec(query.order_by(col(SessionRow.created_at))))


def is_served(transaction: Transaction, session_id: str) -> bool:
    return bool(transaction.exec(select(SessionRow.served).where(SessionRow.id == session_id)).first())


def hand_to_serve(transaction: Transaction, root: str) -> None:
    transaction.exec(update(SessionRow).where(col(SessionRow.id).in_(family(transaction, root))).values(served=True))


def search(
    transaction: Transaction, words: list[str], where: Mapping[str, str], before: float | None, limit: int
) -> list[SessionRow]:
    """Outermost sessions, newest first. `where` gives columns' values."""
    query = select(SessionRow).filter_by(parent=None, **where)
    for word in words:
        query = query.where(col(SessionRow.question).icontains(word, autoescape=True) | (col(SessionRow.id) == word))
    query = query.where(SessionRow.created_at < before) if before else query
    return list(transaction.exec(query.order_by(col(SessionRow.created_at).desc()).limit(limit)))


def started_since(transaction: Transaction, moment: float, limit: int) -> dict[str, int]:
    query = select(SessionRow.id, SessionRow.last_seq).where(SessionRow.created_at >= moment)
    return dict(transaction.exec(query.order_by(col(SessionRow.created_at).desc()).limit(limit)).all())


def acts(transaction: Transaction, before: float | None, limit: int) -> list[EventRow]:
    """What people did, newest first."""
    query = select(EventRow).where(col(EventRow.act).is_(True))
    query = query.where(EventRow.at < before) if before else query
    return list(transaction.exec(query.order_by(col(EventRow.at).desc()).limit(limit)))


def ids_starting(transaction: Transaction, start: str) -> list[str]:
    return list(transaction.exec(select(SessionRow.id).where(col(SessionRow.id).startswith(start, autoescape=True))))


def newest(transaction: Transaction, limit: int, *, channel: str | None = None) -> list[str]:
    """Unfinished sessions first, so that none that needs a person scrolls out of a list."""
    query = select(SessionRow.id).order_by(col(SessionRow.status) == "finished", col(SessionRow.created_at).desc())
    query = query.where(col(SessionRow.parent).is_(None))
    if channel:
        query = query.where(SessionRow.channel == channel)
    return list(transaction.exec(query.limit(limit)))


def count_running_served(transaction: Transaction) -> int:
    query = select(func.count()).where(col(SessionRow.served).is_(True), SessionRow.status == "running")
    return transaction.exec(query.where(col(SessionRow.parent).is_(None))).one()


def open_in_channels(transaction: Transaction, channel: str | None = None) -> list[str]:
    where = col(SessionRow.channel) == channel if channel else col(SessionRow.channel).is_not(None)
    query = select(SessionRow.id).where(where, SessionRow.status != "finished")
    return list(transaction.exec(query.order_by(col(SessionRow.status) != "running")))


def due(transaction: Transaction) -> list[str]:
    query = select(SessionRow.id).where(col(SessionRow.served).is_(True), col(SessionRow.due_at) <= time.time())
    return list(transaction.exec(query))


def active_or_waiting(transaction: Transaction, channel: str, since: float) -> list[str]:
    """A channel's sessions that changed since then or wait for a decision, oldest first."""
    wanted = (col(SessionRow.updated_at) >= since) | col(SessionRow.due_at).is_not(None)
    query = select(SessionRow.id).where(SessionRow.channel == channel, wanted)
    return list(transaction.exec(query.order_by(col(SessionRow.created_at))))


def unsettled(transaction: Transaction, *, in_channels: bool) -> dict[str, int]:
    """The served sessions that may have work, each with its last seq, oldest first."""
    query = select(SessionRow.id, SessionRow.last_seq).where(col(SessionRow.served), col(SessionRow.settled).is_(False))
    query = query.where(col(SessionRow.channel).is_not(None) if in_channels else col(SessionRow.channel).is_(None))
    return dict(transaction.exec(query.order_by(col(SessionRow.created_at))).all())


def settle(transaction: Transaction, session_id: str, seq: int) -> None:
    """Mark a session as needing no work, unless its log has grown past `seq`."""
    transaction.exec(
        update(SessionRow).where(col(SessionRow.id) == session_id, col(SessionRow.last_seq) == seq).values(settled=True)
    )
