"""The cache of what the metrics need of each session."""

from sqlmodel import Session as Transaction

from storage import direct, log

_RECENT = """
    SELECT id, status, last_seq = seq, {} FROM sessions LEFT JOIN figures ON session_id = id
    WHERE created_at >= ? ORDER BY created_at DESC LIMIT ?
"""
_REPLACE = "ON CONFLICT (session_id) DO UPDATE SET seq = excluded.seq, figures = excluded.figures"


def stale(transaction: Transaction, since: float, limit: int) -> dict[str, str]:
    """Each with its status, newest first."""
    rows = direct.execute(transaction, _RECENT.format("0"), since, limit).fetchall()
    return {session_id: status for session_id, status, is_current, _ in rows if not is_current}


def recent(transaction: Transaction, since: float, limit: int) -> list[str | None]:
    return [row[-1] for row in direct.execute(transaction, _RECENT.format("figures"), since, limit).fetchall()]


def save(transaction: Transaction, session_id: str, seq: int, figures: str) -> None:
    """Nothing, if the session has been forgotten meanwhile."""
    if log.last_seqs(transaction, [session_id]):
        direct.insert(transaction, "figures", [{"session_id": session_id, "seq": seq, "figures": figures}], _REPLACE)
