"""The part of the audit that outlives sessions."""

import secrets
import time
from typing import Any

from sqlmodel import Session as Transaction
from sqlmodel import col, select

from storage.tables import AuditRow, EventRow

CONFIGURED = "configured"


def record(transaction: Transaction, by_id: str, by_name: str, kind: str, subject: str, **more: Any) -> None:
    about = {"at": time.time(), "by_id": by_id, "by_name": by_name, "kind": kind, "subject": subject}
    transaction.add(AuditRow.model_validate({"id": secrets.token_hex(8)} | about | more))


def keep_acts(transaction: Transaction, session_id: str) -> None:
    """Before its log is erased."""
    for act in transaction.exec(select(EventRow).where(EventRow.session_id == session_id, col(EventRow.act))).all():
        by, detail = act.payload["by"], act.payload.get("outcome", "")
        record(
            transaction, by["id"], by["name"], act.payload["kind"], session_id, at=act.at, seq=act.seq, detail=detail
        )


def newest(transaction: Transaction, before: float | None, limit: int) -> list[AuditRow]:
    query = select(AuditRow).where(AuditRow.at < before) if before else select(AuditRow)
    return list(transaction.exec(query.order_by(col(AuditRow.at).desc()).limit(limit)))


def last_configured(transaction: Transaction) -> dict[str, dict[str, Any]]:
    """Each classroom's traits, as the config file last had them."""
    query = select(AuditRow.subject, AuditRow.traits).where(AuditRow.kind == CONFIGURED).order_by(col(AuditRow.at))
    return {name: dict(traits or {}) for name, traits in transaction.exec(query)}
