"""Running totals for each capped account. They hold no text, and stay when a session is forgotten."""

import time
from collections.abc import Collection

from sqlalchemy.dialects.sqlite import insert
from sqlmodel import col, func, select, update

from storage.database import Transaction
from storage.tables import SessionRow, SpendRow


def totals(transaction: Transaction, accounts: Collection[str]) -> dict[str, tuple[int, float]]:
    """Tokens and dollars by account. Calls of unknown price add no dollars."""
    query = select(SpendRow.account, SpendRow.tokens, SpendRow.cost).where(col(SpendRow.account).in_(accounts))
    return dict.fromkeys(accounts, (0, 0.0)) | {name: (tokens, cost) for name, tokens, cost in transaction.exec(query)}


def add(transaction: Transaction, accounts: Collection[str], tokens: int, cost: float) -> None:
    rows = insert(SpendRow).values([{"account": account, "tokens": tokens, "cost": cost} for account in accounts])
    sums = {"tokens": SpendRow.tokens + tokens, "cost": SpendRow.cost + cost}
    transaction.exec(rows.on_conflict_do_update(index_elements=["account"], set_=sums))


def hold(transaction: Transaction, session_id: str, tokens: int, cost: float) -> None:
    """Set what a session keeps back for its verdict."""
    session = update(SessionRow).where(col(SessionRow.id) == session_id)
    transaction.exec(session.values(held_tokens=tokens, held_cost=cost))


def held_by_others(
    transaction: Transaction, session_id: str | None, among: Collection[str] = ()
) -> list[tuple[str | None, int, float]]:
    """What other unfinished sessions keep back, by channel. One left alone for a day keeps nothing back."""
    query = select(SessionRow.channel, func.sum(SessionRow.held_tokens), func.sum(SessionRow.held_cost))
    query = query.where(col(SessionRow.status).in_(("running", "waiting", "failed")), SessionRow.id != session_id)
    query = query.where(SessionRow.updated_at > time.time() - 86400)
    query = query.where(col(SessionRow.id).in_(among)) if among else query
    return list(transaction.exec(query.group_by(col(SessionRow.channel))))
