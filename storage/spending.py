"""Running totals for each capped account. A channel's and a month's stay when a session is forgotten."""

import time
from collections.abc import Collection

from storage import direct
from storage.database import Transaction

_ADDED = """
    ON CONFLICT (account) DO UPDATE SET tokens = spending.tokens + excluded.tokens, cost = spending.cost + excluded.cost
"""
_HELD = """
    SELECT sum(held_tokens), sum(held_cost) FROM sessions WHERE held_tokens > 0 AND updated_at > ? AND id != ?
"""


def totals(transaction: Transaction, accounts: Collection[str]) -> dict[str, tuple[int, float]]:
    """Tokens and dollars by account. Calls of unknown price add no dollars."""
    query = f"SELECT account, tokens, cost FROM spending WHERE account IN ({direct.marks(len(accounts))})"
    rows = direct.execute(transaction, query, *accounts).fetchall()
    return dict.fromkeys(accounts, (0, 0.0)) | {name: (tokens, cost) for name, tokens, cost in rows}


def add(transaction: Transaction, accounts: Collection[str], tokens: int, cost: float) -> None:
    rows = [{"account": account, "tokens": tokens, "cost": cost} for account in accounts]
    direct.insert(transaction, "spending", rows, _ADDED)


def hold(transaction: Transaction, session_id: str, tokens: int, cost: float) -> None:
    """Set what an unfinished session keeps back for its verdict."""
    statement = "UPDATE sessions SET held_tokens = ?, held_cost = ? WHERE id = ? AND status != 'finished'"
    direct.execute(transaction, statement, tokens, cost, session_id)


def held_by_others(
    transaction: Transaction, session_id: str | None, *, channel: str | None = None, among: Collection[str] = ()
) -> tuple[int, float]:
    """What other sessions keep back: all, a channel's, or those named. One left alone for a day keeps nothing back."""
    only = " AND channel = ?" if channel else f" AND id IN ({direct.marks(len(among))})" if among else ""
    values = (time.time() - 86400, session_id or "", *([channel] if channel else among))
    tokens, cost = direct.execute(transaction, _HELD + only, *values).fetchall()[0]
    return int(tokens or 0), cost or 0
