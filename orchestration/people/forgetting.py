"""Forgetting: a session, a channel, what is past its retention, one reply, or one file."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from orchestration.base import limits
from orchestration.base.background import in_background
from orchestration.base.errors import NotFound
from orchestration.files.formats import indexing, messages
from orchestration.files.formats.content import Content
from orchestration.files.store import as_excerpt, save_read
from orchestration.log import events
from orchestration.log.state import State
from orchestration.sessions.session import Session
from orchestration.sessions.store import Sessions
from orchestration.text import words
from storage import audit, files, forgetting
from storage.database import Database, Transaction
from storage.tables import FileRow

RETENTION_BATCH = 200
RETENTION = events.Person(id="homeroom", name="The retention period")


async def forget(
    database: Database, sessions: Sessions, select: Callable[[Transaction], list[str]], by: events.Person | None
) -> int:
    """Erase the sessions selected, in one transaction. A job that has read them finds nothing to write to.

    The audit keeps who did what in them, unless they were nobody's, as those of `eval` are.
    """

    def erase(transaction: Transaction) -> int:
        selected = select(transaction)
        for session_id in selected:
            forgetting.forget_session(transaction, session_id, audited=bool(by))
            if by:
                audit.record(transaction, by.id, by.name, "forgot", session_id)
        return len(selected)

    if count := await database.write(erase, urgent=True):
        await sessions.refresh_held()
    return count


async def apply_retention(database: Database, sessions: Sessions, days: int) -> None:
    expired = partial(forgetting.untouched_since, moment=time.time() - days * 86400, limit=RETENTION_BATCH)
    while await forget(database, sessions, expired, RETENTION) == RETENTION_BATCH:
        continue


async def revise_reply(
    sessions: Sessions,
    session: Session,
    reply_id: str,
    text: str,
    edited_at: float,
    brings: Sequence[events.Attachment] = (),
) -> None:
    """Give a reply its new text and files, or erase it with an empty text. An edit that comes late is dropped."""
    text = words.clean(text)
    limits.check_length("reply", text)
    dropped: list[str] = []
    rewritten: dict[int, events.Steered] = {}

    def check(state: State) -> events.Payload | None:
        for event in session.events:
            reply = event.payload
            if event.id == reply_id and isinstance(reply, events.Steered):
                had = {file.source: file for file in reply.files}
                kept = [had.get(file.source, file) for file in brings]
                if (reply.text, reply.files) == (text, kept) or edited_at <= reply.edited_at:
                    return None
                dropped[:] = [file.id for file in reply.files if file not in kept]
                for read in state.payloads(events.Attached):
                    dropped.extend(file.id for file in read.files if read.file in dropped)
                rewritten[event.seq] = reply.model_copy(update={"text": text, "edited_at": edited_at, "files": kept})
                return events.Revised(reply=event.seq)
        return None

    def rewrite(transaction: Transaction) -> None:
        for file_id in dropped:
            forgetting.rewrite_excerpts(transaction, session.id, file_id, {})
        files.erase(transaction, dropped)
        for seq, reply in rewritten.items():
            forgetting.rewrite_event(transaction, session.id, seq, reply.model_dump(mode="json"))

    await session.append(check, alongside=rewrite)
    for nested in (await sessions.family(session))[1:] if dropped else ():
        await nested.append(lambda _: events.FileRevised(file=dropped[0], deleted=True))
    for fork in await sessions.forks(session):
        await revise_reply(sessions, fork, reply_id, text, edited_at, brings)


async def delete_file(database: Database, sessions: Sessions, watched_as: str) -> None:
    """From every session that has read it."""
    for file_id, session_id in await database.read(partial(files.watched_as, names=[watched_as])):
        await _revise_file(database, sessions, session_id, file_id, {}, partial(files.erase, file_ids=[file_id]))


async def revise_message(
    database: Database, sessions: Sessions, file_id: str, message_id: str, text: str, edited_at: float
) -> None:
    """In a thread or a message that was read as a file. An empty text erases it."""
    while row := await database.read(partial(files.get, file_id=file_id)):
        if not row.data:  # It is being fetched, and is now fetched again.
            await database.write(partial(files.erase, file_ids=[file_id]))
            return
        thread = messages.unpacked(row.data)
        message = next((each for each in thread if each.id == message_id), None)
        if not (message and message.text) or message.text == text or edited_at <= message.edited_at:
            return
        message.text, message.edited_at = text, edited_at
        new = FileRow.model_validate(row.model_dump() | {"data": messages.packed(thread)})
        content = await in_background(partial(_indexed, new.data))
        texts = {number: passage.text for number, passage in content.passages.items()}
        # It may have grown by some passages, which belong with those of it that are evidence.
        own = [as_excerpt(file_id, n, each) for n, each in content.passages.items() if each.link == message.link]
        with suppress(_ChangedMeanwhile):
            save = partial(_replace, before=row.data, row=new, content=content)
            await _revise_file(database, sessions, row.session_id, file_id, texts, save, own)
            return


class _ChangedMeanwhile(Exception):
    pass


def _indexed(data: bytes) -> Content:
    content = messages.read("", data)
    return replace(content, index=indexing.index(content.passages))


def _replace(transaction: Transaction, before: bytes, row: FileRow, content: Content) -> None:
    stored = files.get(transaction, row.id)
    if not stored or stored.data != before:
        raise _ChangedMeanwhile
    save_read(transaction, row, content)


async def _revise_file(
    database: Database,
    sessions: Sessions,
    session_id: str,
    file_id: str,
    texts: dict[int, str],
    change: Callable[[Transaction], None],
    edited: Sequence[events.Excerpt] = (),
) -> None:
    """All of it is rewritten in one transaction. The sessions that hold copies are then told to read again."""

    def rewrite(transaction: Transaction) -> None:
        change(transaction)
        forgetting.rewrite_excerpts(transaction, session_id, file_id, texts)

    def revised(state: State) -> events.Payload:
        held = {(each.file, each.passage) for quoting in state.payloads(events.Quoting) for each in quoting.excerpts}
        new = [each for each in edited if (file_id, each.passage) not in held]
        return events.FileRevised(file=file_id, deleted=not texts, excerpts=new if len(new) < len(edited) else [])

    for each in await database.read(partial(forgetting.kin, session_id=session_id)):
        with suppress(NotFound):
            await (await sessions.get(each)).append(revised, alongside=rewrite if each == session_id else None)
