"""Forgetting: a session, a channel, what is past its retention, or one reply."""

import time
from collections.abc import Callable
from functools import partial

from orchestration.base import limits
from orchestration.log import events
from orchestration.log.state import State
from orchestration.sessions.session import Session
from orchestration.sessions.store import Sessions
from orchestration.text import words
from storage import files, forgetting
from storage.database import Database, Transaction

RETENTION_BATCH = 200


async def forget(database: Database, sessions: Sessions, select: Callable[[Transaction], list[str]]) -> int:
    """Erase the sessions selected, in one transaction. A job that has read them finds nothing to write to."""

    def erase(transaction: Transaction) -> int:
        selected = select(transaction)
        for session_id in selected:
            forgetting.forget_session(transaction, session_id)
        return len(selected)

    if count := await database.write(erase, urgent=True):
        await sessions.refresh_held()
    return count


async def apply_retention(database: Database, sessions: Sessions, days: int) -> None:
    expired = partial(forgetting.untouched_since, moment=time.time() - days * 86400, limit=RETENTION_BATCH)
    while await forget(database, sessions, expired) == RETENTION_BATCH:
        continue


async def revise_reply(sessions: Sessions, session: Session, reply_id: str, text: str, edited_at: float) -> None:
    """Give a reply its new text, or erase it with an empty one. An edit that arrives after a later one is dropped."""
    text = words.clean(text)
    limits.check_length("reply", text)
    dropped: list[str] = []
    rewritten: dict[int, events.Steered] = {}

    def check(_: State) -> events.Payload | None:
        for event in session.events:
            reply = event.payload
            if event.id == reply_id and isinstance(reply, events.Steered):
                if reply.text == text or edited_at <= reply.edited_at:
                    return None
                kept = reply.files if text else []
                dropped[:] = [file.id for file in reply.files if not text]
                rewritten[event.seq] = reply.model_copy(update={"text": text, "edited_at": edited_at, "files": kept})
                return events.Revised(reply=event.seq)
        return None

    def rewrite(transaction: Transaction) -> None:
        files.erase(transaction, dropped)
        for seq, reply in rewritten.items():
            forgetting.rewrite_event(transaction, session.id, seq, reply.model_dump(mode="json"))

    await session.append(check, alongside=rewrite)
    for fork in await sessions.forks(session):
        await revise_reply(sessions, fork, reply_id, text, edited_at)
