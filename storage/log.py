"""Sessions and their events."""

import time
from collections.abc import Collection, Mapping
from typing import Any

from sqlmodel import col, select, update

from storage import direct
from storage.backend import to_json
from storage.database import Transaction
from storage.searching import holds, searchable
from storage.tables import DIRECT, EventRow, SessionRow

_ADVANCE = """
    UPDATE sessions SET last_seq = ?, status = ?, mode = ?, due_at = ?, updated_at = ?, settled = FALSE,
        remembered = FALSE, retry_at = 0, held_tokens = CASE WHEN ? THEN 0 ELSE held_tokens END
    WHERE id = ? AND last_seq = ?
"""
# An event's columns. Its payload is a dict.
Columns = dict[str, Any]


def launched_as(transaction: Transaction, launch_key: str) -> str | None:
    found = direct.execute(transaction, "SELECT id FROM sessions WHERE launch_key = ?", launch_key).fetchall()
    return found[0][0] if found else None


def create(transaction: Transaction, session: SessionRow, log: list[Columns]) -> None:
    session.words = searchable(session.question)
    direct.insert_row(transaction, session)
    _insert(transaction, log)


def append(transaction: Transaction, new: list[Columns], status: str, mode: str, due_at: float | None) -> bool:
    """Add the events if they are the next ones. False means that someone else appended first."""
    first, last = new[0], new[-1]
    index = (last["seq"], status, mode, due_at, last["at"], status == "finished")
    if moved := direct.execute(transaction, _ADVANCE, *index, first["session_id"], first["seq"] - 1).rowcount:
        _insert(transaction, new)
    return bool(moved)


def _insert(transaction: Transaction, log: list[Columns]) -> None:
    direct.insert(transaction, "events", [event | {"payload": to_json(event["payload"])} for event in log])


def events_after(transaction: Transaction, session_id: str, seq: int) -> list[EventRow]:
    query = select(EventRow).where(EventRow.session_id == session_id, EventRow.seq > seq)
    return list(transaction.exec(query.order_by(col(EventRow.seq))))


def last_seqs(transaction: Transaction, session_ids: Collection[str]) -> dict[str, int]:
    query = f"SELECT id, last_seq FROM sessions WHERE id IN ({direct.marks(len(session_ids))})"
    return dict(direct.execute(transaction, query, *session_ids).fetchall())


def family(transaction: Transaction, session_id: str) -> list[str]:
    """A session and those nested in it, each before its own."""
    found = [session_id]
    for parent in found:
        children = direct.execute(transaction, "SELECT id FROM sessions WHERE parent = ?", parent).fetchall()
        found.extend(child for (child,) in children)
    return found


def forks(transaction: Transaction, session_id: str) -> list[str]:
    query = select(SessionRow.id).where(SessionRow.origin == session_id)
    return list(transaction.exec(query.order_by(col(SessionRow.created_at))))


def asked_where(transaction: Transaction, session_id: str) -> tuple[str | None, str] | None:
    """Its channel and its asker."""
    found = direct.execute(transaction, "SELECT channel, asker FROM sessions WHERE id = ?", session_id).fetchall()
    return next(iter(found), None)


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
        query = query.where(holds(SessionRow.words, word) | (col(SessionRow.id) == word))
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


def count_in(transaction: Transaction, channel: str) -> int:
    query = "SELECT count(*) FROM sessions WHERE channel = ? AND parent IS NULL"
    return int(direct.execute(transaction, query, channel).fetchall()[0][0])


def last_in(transaction: Transaction, channel: str, seconds: float) -> str | None:
    query = (
        select(SessionRow.id)
        .filter_by(channel=channel, parent=None)
        .where(SessionRow.updated_at > time.time() - seconds)
    )
    return transaction.exec(query.order_by(col(SessionRow.created_at).desc()).limit(1)).first()


def asked_by(transaction: Transaction, user: str, channels: list[str] | None, limit: int) -> list[str]:
    """In those channels and in direct messages or, with None, anywhere in Slack."""
    query = select(SessionRow.id).filter_by(asker=user, parent=None).where(col(SessionRow.channel).is_not(None))
    if channels is not None:
        query = query.where(col(SessionRow.channel).in_(channels) | col(SessionRow.channel).startswith(DIRECT))
    return list(transaction.exec(query.order_by(col(SessionRow.created_at).desc()).limit(limit)))


def waiting_in(transaction: Transaction, user: str, channels: list[str], limit: int) -> list[str]:
    """In those channels, and in that person's direct messages. The oldest first."""
    direct_message = (col(SessionRow.asker) == user) & col(SessionRow.channel).startswith(DIRECT)
    query = select(SessionRow.id).where(col(SessionRow.status).in_(["waiting", "failed"]))
    query = query.where(col(SessionRow.channel).in_(channels) | direct_message)
    return list(transaction.exec(query.order_by(col(SessionRow.created_at)).limit(limit)))


def count_running_served(transaction: Transaction, channel: str | None = None) -> int:
    query = "SELECT count(*) FROM sessions WHERE served AND status = 'running' AND parent IS NULL"
    only, values = (" AND channel = ?", [channel]) if channel else ("", [])
    return int(direct.execute(transaction, query + only, *values).fetchall()[0][0])


def open_in_channels(transaction: Transaction, channel: str | None = None) -> list[str]:
    where = col(SessionRow.channel) == channel if channel else col(SessionRow.channel).is_not(None)
    query = select(SessionRow.id).where(where, SessionRow.status != "finished")
    return list(transaction.exec(query.order_by(col(SessionRow.status) != "running")))


def any_changed_since(transaction: Transaction, moment: float) -> bool:
    return bool(transaction.exec(select(SessionRow.id).where(SessionRow.updated_at > moment).limit(1)).first())


def due(transaction: Transaction) -> list[str]:
    query = select(SessionRow.id).where(col(SessionRow.served).is_(True), col(SessionRow.due_at) <= time.time())
    return list(transaction.exec(query))


def unsettled(transaction: Transaction) -> dict[str, bool]:
    """The served sessions that may have work now, oldest first, and whether each is in a channel."""
    query = "SELECT id, channel FROM sessions WHERE served AND NOT settled AND retry_at <= ? ORDER BY created_at"
    return {session: bool(channel) for session, channel in direct.execute(transaction, query, time.time()).fetchall()}


def settle(transaction: Transaction, session_id: str, seq: int) -> None:
    """Mark a session as needing no work, unless its log has grown past `seq`."""
    unchanged = (col(SessionRow.id) == session_id, col(SessionRow.last_seq) == seq)
    transaction.exec(update(SessionRow).where(*unchanged).values(settled=True, retry_wait=0))


def park(transaction: Transaction, session_id: str, seq: int | None, first: float, longest: float) -> None:
    """Leave a session whose work has failed for a while, longer each time, unless its log has grown past `seq`."""
    if (row := transaction.get(SessionRow, session_id, populate_existing=True)) and seq in (None, row.last_seq):
        row.retry_wait = min(2 * row.retry_wait or first, longest)
        row.retry_at, row.settled = time.time() + row.retry_wait, False


def unpark_all(transaction: Transaction) -> None:
    parked = update(SessionRow).where(col(SessionRow.served), ~col(SessionRow.settled), col(SessionRow.retry_wait) > 0)
    transaction.exec(parked.values(retry_at=0, retry_wait=0))
