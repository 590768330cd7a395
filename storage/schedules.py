"""Digest schedules, and the claims that make a scheduled post happen once."""

from collections.abc import Collection

from sqlmodel import col, delete, select, update

from storage.database import Transaction
from storage.tables import NoticeRow, ScheduleRow


def get(transaction: Transaction, channel: str) -> ScheduleRow | None:
    return transaction.get(ScheduleRow, channel)


def save(transaction: Transaction, schedule: ScheduleRow) -> None:
    """A changed schedule goes on from where the old one had reported to."""
    if earlier := get(transaction, schedule.channel):
        schedule.reported_until = earlier.reported_until
    transaction.merge(schedule)


def remove(transaction: Transaction, channel: str) -> None:
    transaction.exec(delete(ScheduleRow).where(col(ScheduleRow.channel) == channel))


def due(transaction: Transaction, now: float) -> list[ScheduleRow]:
    return list(transaction.exec(select(ScheduleRow).where(ScheduleRow.next_at <= now)))


def claim_slot(transaction: Transaction, schedule: ScheduleRow, now: float, next_at: float) -> None:
    """Turn a due slot into a digest to post, once. Slots missed since then, or during an outage, are part of it."""
    channel, since = schedule.channel, schedule.reported_until
    if any(notice.to == channel for notice in unposted(transaction, ["digest"])):
        return
    unclaimed = (col(ScheduleRow.channel) == channel, col(ScheduleRow.next_at) == schedule.next_at)
    if transaction.exec(update(ScheduleRow).where(*unclaimed).values(next_at=next_at, reported_until=now)).rowcount:
        slot = f"digest:{channel}:{schedule.next_at:.0f}"
        claim(transaction, NoticeRow(id=slot, kind="digest", to=channel, zone=schedule.zone, since=since, until=now))


def claim(transaction: Transaction, notice: NoticeRow) -> bool:
    """False if it has been claimed before."""
    if is_new := not is_claimed(transaction, notice.id):
        transaction.merge(notice)
    return is_new


def is_claimed(transaction: Transaction, notice_id: str) -> bool:
    return get_notice(transaction, notice_id) is not None


def get_notice(transaction: Transaction, notice_id: str) -> NoticeRow | None:
    return transaction.get(NoticeRow, notice_id)


def unposted(transaction: Transaction, kinds: Collection[str]) -> list[NoticeRow]:
    query = select(NoticeRow).where(col(NoticeRow.done).is_(False), col(NoticeRow.kind).in_(kinds))
    return list(transaction.exec(query.order_by(col(NoticeRow.until))))


def mark_done(transaction: Transaction, notice_id: str) -> None:
    transaction.exec(update(NoticeRow).where(col(NoticeRow.id) == notice_id).values(done=True))


def give_up(transaction: Transaction, notice: NoticeRow) -> None:
    """A scheduled digest that cannot be posted leaves its period to the next."""
    mark_done(transaction, notice.id)
    if notice.kind == "digest" and (schedule := get(transaction, notice.to)):
        schedule.reported_until = min(schedule.reported_until, notice.since)
