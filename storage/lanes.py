"""Keeping to a rate limit, together with every other process."""

import time

from storage import direct
from storage.database import Transaction

BURST = 3
# A lane last used further in the future than this was used before the clock was set back.
_CLOCK_SET_BACK_SECONDS = 60
_REPLACE = "ON CONFLICT (name) DO UPDATE SET free_at = excluded.free_at, changed_at = excluded.changed_at"


def take(transaction: Transaction, name: str, interval: float) -> float:
    """Use up a turn and return 0, or return the seconds until there is one."""
    now = time.time()
    free_at = _free_at(transaction, name, now)
    if (wait := free_at - (BURST - 1) * interval - now) > 0:
        return wait
    _set(transaction, name, max(free_at, now) + interval, now)
    return 0


def back_off(transaction: Transaction, name: str, interval: float, seconds: float) -> None:
    now = time.time()
    _set(transaction, name, max(_free_at(transaction, name, now), now + seconds + (BURST - 1) * interval), now)


def _free_at(transaction: Transaction, name: str, now: float) -> float:
    query = "SELECT free_at FROM lanes WHERE name = ? AND changed_at < ?"
    rows = direct.execute(transaction, query, name, now + _CLOCK_SET_BACK_SECONDS).fetchall()
    return float(rows[0][0]) if rows else 0


def _set(transaction: Transaction, name: str, free_at: float, now: float) -> None:
    direct.insert(transaction, "lanes", [{"name": name, "free_at": free_at, "changed_at": now}], _REPLACE)
