"""Running totals for each capped account. They hold no text, and stay when a session is forgotten."""

import time
from collections.abc import Collection

from sqlalchemy import bindparam
from sqlalchemy.dialects.sqlite import insert
from sqlmodel import col, func, select, update

from storage.database import Transaction
from storage.tables import SessionRow, SpendRow

# These run for every model call, and building a statement costs several times as much as running it.
_TOTALS = select(SpendRow.account, SpendRow.tokens, SpendRow.cost).where(
    col(SpendRow.account).in_(bindparam("accounts", expanding=True))
)
_NEW = insert(SpendRow)
_ADD = _NEW.on_conflict_do_update(
    index_elements=["account"],
    set_={"tokens": SpendRow.tokens + _NEW.excluded.tokens, "cost": SpendRow.cost + _NEW.excluded.cost},
)
_HOLD = update(SessionRow).where(col(SessionRow.id) == bindparam("session"))
_HELD = (
    select(SessionRow.channel, func.sum(SessionRow.held_tokens), func.sum(SessionRow.held_cost))
    .where(col(SessionRow.status).in_(("running", "waiting", "failed")), col(SessionRow.id) != bindparam("besides"))
    .where(col(SessionRow.updated_at) > bindparam("since"))
    .group_by(col(SessionRow.channel))
)


def totals(transaction: Transaction, accounts: Collection[str]) -> dict[str, tuple[int, float]]:
    """Tokens and dollars by account. Calls of unknown price add no dollars."""
    rows = transaction.connection().execute(_TOTALS, {"accounts": list(accounts)})
    return dict.fromkeys(accounts, (0, 0.0)) | {name: (tokens, cost) for name, tokens, cost in rows}


def add(transaction: Transaction, accounts: Collection[str], tokens: int, cost: float) -> None:
    transaction.connection().execute(
        _ADD, [{"account": account, "tokens": tokens, "cost": cost} for account in accounts]
    )


def hold(transaction: Transaction, session_id: str, tokens: int, cost: float) -> None:
    """Set what a session keeps back for its verdict."""
    transaction.connection().execute(_HOLD, {"session": session_id, "held_tokens": tokens, "held_cost": cost})


def held_by_others(
    transaction: Transaction, session_id: str | None, among: Collection[str] = ()
) -> list[tuple[str | None, int, float]]:
    """What other unfinished sessions keep back, by channel. One left alone for a day keeps nothing back."""
    query = _HELD.where(col(SessionRow.id).in_(among)) if among else _HELD
    rows = transaction.connection().execute(query, {"besides": session_id or "", "since": time.time() - 86400})
    return [(channel, tokens, cost) for channel, tokens, cost in rows]
