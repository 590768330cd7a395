"""Slack delivery: a position in each session's log, and each message's `ts`."""

import time
from typing import NamedTuple

from sqlmodel import col, delete, select

from storage import direct, log
from storage.database import Transaction
from storage.tables import MessageRow, ThreadRow

# The key of the message that shows where a session stands.
CARD = "card"
_COLUMNS = tuple(ThreadRow.model_fields)
# Each thread's columns, `session_id` first, and then whether its session holds an event. Every reply waits for this.
_THREADS_THERE = f"""
    SELECT {", ".join(f"threads.{name}" for name in _COLUMNS)},
        EXISTS (SELECT 1 FROM events WHERE events.session_id = threads.session_id AND events.id = ?)
    FROM threads JOIN sessions ON sessions.id = threads.session_id
    WHERE (threads.channel = ? AND root = ?) OR threads.session_id = ?
    ORDER BY status = 'finished', created_at DESC
"""


def create(transaction: Transaction, thread: ThreadRow) -> None:
    direct.insert_row(transaction, thread)


def get(transaction: Transaction, session_id: str) -> ThreadRow:
    return transaction.get_one(ThreadRow, session_id)


def find(transaction: Transaction, session_id: str) -> ThreadRow | None:
    return transaction.get(ThreadRow, session_id)


class Found(NamedTuple):
    """What Homeroom has in one thread."""

    # The session that a new message there is about.
    current: ThreadRow | None = None
    # The session that holds a given event already.
    holder: str | None = None
    # The thread hangs under one of Homeroom's own messages.
    is_ours: bool = False


def sessions_in(transaction: Transaction, channel: str, root: str, owner: str | None, event_id: str) -> Found:
    """`owner` is the session that posted the thread's first message. One that is still open comes before the newest."""
    rows = direct.execute(transaction, _THREADS_THERE, event_id, channel, root, owner).fetchall()
    holder = log.launched_as(transaction, event_id) or next((row[0] for row in rows if row[-1]), None)
    current = ThreadRow(**dict(zip(_COLUMNS, rows[0], strict=False))) if rows else None
    return Found(current, holder, owner is not None)


def place_of(transaction: Transaction, session_id: str, key: str) -> tuple[str, str | None] | None:
    """A message's `ts`, and that of the people's thread that it is in."""
    query = "SELECT ts, root FROM messages JOIN threads ON session_id = owner WHERE owner = ? AND key = ? AND ts > ''"
    return next(iter(direct.execute(transaction, query, session_id, key).fetchall()), None)


def move_out(transaction: Transaction, session_id: str) -> None:
    """Into a thread of its own."""
    get(transaction, session_id).root = None


def living_under(transaction: Transaction, channel: str, ts: str, card_key: str) -> list[str]:
    """The sessions whose card that is, or in whose thread they are answered."""
    cards = select(MessageRow.owner).filter_by(channel=channel, ts=ts, key=card_key)
    return [
        *transaction.exec(cards),
        *transaction.exec(select(ThreadRow.session_id).filter_by(channel=channel, root=ts)),
    ]


def get_or_inherit(transaction: Transaction, session_id: str, parent: str) -> ThreadRow:
    """A nested session shows where its parent does, always in a thread of its own."""
    if not transaction.get(ThreadRow, session_id):
        above = get(transaction, parent)
        display = "quiet" if above.display == "quiet" else "thread"
        create(transaction, ThreadRow(session_id=session_id, channel=above.channel, display=display, response_url=None))
    return get(transaction, session_id)


def advance(transaction: Transaction, session_id: str, seq: int, edited_seq: int) -> None:
    statement = "UPDATE threads SET delivered_seq = ?, edited_seq = ? WHERE session_id = ? AND delivered_seq <= ?"
    direct.execute(transaction, statement, seq, edited_seq, session_id, seq)


class Message(NamedTuple):
    attempted_at: float
    ts: str | None
    echoed: bool


def message(transaction: Transaction, owner: str, key: str) -> Message | None:
    query = "SELECT attempted_at, ts, echoed FROM messages WHERE owner = ? AND key = ?"
    return next((Message(*row) for row in direct.execute(transaction, query, owner, key).fetchall()), None)


def record_attempt(transaction: Transaction, owner: str, key: str, channel: str, after: float | None) -> float | None:
    """Note that a post is about to be sent, and return when. None if it has arrived, or been tried since `after`."""
    known = message(transaction, owner, key)
    if known and (known.ts or known.attempted_at != after):
        return None
    row = {"owner": owner, "key": key, "channel": channel, "attempted_at": (now := time.time()), "echoed": False}
    direct.insert(
        transaction, "messages", [row], "ON CONFLICT (owner, key) DO UPDATE SET attempted_at = excluded.attempted_at"
    )
    return now


def forget_attempt(transaction: Transaction, owner: str, key: str) -> None:
    transaction.exec(
        delete(MessageRow).where(
            col(MessageRow.owner) == owner, col(MessageRow.key) == key, col(MessageRow.ts).is_(None)
        )
    )


def record_arrival(transaction: Transaction, owner: str, key: str, ts: str, *, echoed: bool) -> str:
    """Store a message's `ts` unless it has one. Returns the `ts` that counts: any other is a double."""
    statement = "UPDATE messages SET ts = coalesce(ts, ?), echoed = echoed OR ? WHERE owner = ? AND key = ?"
    direct.execute(transaction, statement, ts, echoed, owner, key)
    return known.ts if (known := message(transaction, owner, key)) and known.ts else ts


def session_of_message(transaction: Transaction, channel: str, ts: str) -> str | None:
    query = "SELECT owner FROM messages JOIN threads ON session_id = owner WHERE messages.channel = ? AND ts = ?"
    return next((row[0] for row in direct.execute(transaction, query, channel, ts).fetchall()), None)


def any_unconfirmed(transaction: Transaction, channel: str, since: float, until: float) -> bool:
    query = select(MessageRow.key).where(MessageRow.channel == channel, col(MessageRow.ts).is_(None))
    return transaction.exec(query.where(col(MessageRow.attempted_at).between(since, until))).first() is not None


def all_ts(transaction: Transaction, owner: str) -> set[str | None]:
    return set(transaction.exec(select(MessageRow.ts).where(MessageRow.owner == owner)))
