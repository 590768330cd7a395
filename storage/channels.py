"""What a channel has chosen: its classroom, how turns are shown, and its brief."""

import time

from sqlmodel import col, update

from storage import direct
from storage.database import Transaction
from storage.tables import ChannelRow


def get(transaction: Transaction, channel: str) -> ChannelRow:
    columns = list(ChannelRow.model_fields)
    found = direct.execute(transaction, f"SELECT {', '.join(columns)} FROM channels WHERE id = ?", channel).fetchall()
    return ChannelRow(**dict(zip(columns, found[0], strict=True))) if found else ChannelRow(id=channel)


def set_classroom(transaction: Transaction, channel: str, classroom: str, display: str) -> None:
    row = get(transaction, channel)
    row.classroom, row.display = classroom, display
    transaction.merge(row)


def set_brief(transaction: Transaction, channel: str, brief: str) -> None:
    row = get(transaction, channel)
    row.brief, row.brief_at = brief, time.time()
    transaction.merge(row)


def stop_using(transaction: Transaction, classroom: str) -> None:
    transaction.exec(update(ChannelRow).where(col(ChannelRow.classroom) == classroom).values(classroom=None))
