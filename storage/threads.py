"""Slack delivery: a position in each session's log, and each message's `ts`."""

from sqlmodel import col, delete, select

from storage import direct
from storage.database import Transaction
from storage.tables import MessageRow, ThreadRow


def create(transaction: Transaction, thread: ThreadRow) -> None:
    transaction.add(thread)


def get(transaction: Transaction, session_id: str) -> ThreadRow:
    return transaction.get_one(ThreadRow, session_id)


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


def message(transaction: Transaction, owner: str, key: str) -> MessageRow | None:
    return transaction.get(MessageRow, (owner, key))


def record_attempt(transaction: Transaction, attempt: MessageRow, after: float | None) -> bool:
    """Note that a post is about to be sent. False if it has arrived, or been tried since the attempt at `after`."""
    known = message(transaction, attempt.owner, attempt.key)
    if known and (known.ts or known.attempted_at != after):
        return False
    if known:
        known.attempted_at = attempt.attempted_at
    else:
        transaction.add(attempt)
    return True


def forget_attempt(transaction: Transaction, owner: str, key: str) -> None:
    transaction.exec(
        delete(MessageRow).where(
            col(MessageRow.owner) == owner, col(MessageRow.key) == key, col(MessageRow.ts).is_(None)
        )
    )


def record_arrival(transaction: Transaction, owner: str, key: str, ts: str, *, echoed: bool) -> str:
    """Store a message's `ts` unless it has one. Returns the `ts` that counts: any other is a double."""
    row = message(transaction, owner, key)
    if row is None:
        return ts
    row.ts, row.echoed = row.ts or ts, row.echoed or echoed
    return row.ts


def session_of_message(transaction: Transaction, channel: str, ts: str) -> str | None:
    query = select(ThreadRow.session_id).where(MessageRow.owner == ThreadRow.session_id)
    return transaction.exec(query.where(MessageRow.channel == channel, MessageRow.ts == ts)).first()


def any_unconfirmed(transaction: Transaction, channel: str, since: float, until: float) -> bool:
    query = select(MessageRow.key).where(MessageRow.channel == channel, col(MessageRow.ts).is_(None))
    return transaction.exec(query.where(col(MessageRow.attempted_at).between(since, until))).first() is not None


def all_ts(transaction: Transaction, owner: str) -> set[str | None]:
    return set(transaction.exec(select(MessageRow.ts).where(MessageRow.owner == owner)))
