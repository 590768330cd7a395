"""Starting and finding sessions, and following what other processes append to them."""

import asyncio
import secrets
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from weakref import WeakValueDictionary

from orchestration.base.errors import NotFound, Refusal
from orchestration.log import events
from orchestration.log.events import Event, Payload
from orchestration.log.fold import replay
from orchestration.log.state import State
from orchestration.sessions.session import Observer, Session, due_at, from_row, to_columns
from storage import log
from storage.database import Database, StorageError, Transaction
from storage.tables import SessionRow

POLL_SECONDS = 0.25


def poll_seconds(sessions: int) -> float:
    """A look costs more the more sessions it covers, so past 200 the looks thin out."""
    return POLL_SECONDS * max(1, sessions / 200)


class Sessions:
    """Hands out one `Session` per id. A session that nobody holds takes no memory."""

    def __init__(self, database: Database) -> None:
        self._database = database
        # Set when a session at rest may have work, so that it is picked up without waiting for the next sweep.
        self.work_arrived = asyncio.Event()
        self.observers: list[Observer] = [self._wake_for]
        self._held: WeakValueDictionary[str, Session] = WeakValueDictionary()

    async def create(
        self,
        started: events.Started,
        launch_key: str,
        alongside: Callable[[Transaction, str], None] | None = None,
        *,
        session_id: str | None = None,
        served: bool = False,
        shared: Sequence[Event[Payload]] = (),
        then: Sequence[Payload] = (),
    ) -> Session:
        """Start a log, once per `launch_key`. `alongside` runs in the same transaction and may refuse.

        A fork's log goes on with the events that it has `shared`, and `then` its own.
        """
        event: Event[Payload] = Event(launch_key, session_id or secrets.token_hex(5), 1, time.time(), started)
        logged = [event, *(replace(each, session=event.session) for each in shared)]
        logged += [
            Event(secrets.token_hex(8), event.session, seq, time.time(), p)
            for seq, p in enumerate(then, len(logged) + 1)
        ]
        state, parent = replay(logged), started.above[-1].session if started.above else None

        def write(transaction: Transaction) -> str | None:
            if existing := log.launched_as(transaction, launch_key):
                return existing
            origin = started.origin.session if started.origin else None
            source = parent or origin
            if source and not log.last_seqs(transaction, [source]):
                raise NotFound(f"The session “{source}” has been forgotten.")
            row = SessionRow(
                id=event.session,
                launch_key=launch_key,
                channel=started.channel,
                parent=parent,
                origin=origin,
                question=started.question,
                asker=started.by.id,
                classroom=started.classroom_name,
                served=served or bool(started.channel or (parent and log.is_served(transaction, parent))),
                status=state.status,
                mode=state.classroom.mode,
                due_at=due_at(state),
                last_seq=state.seq,
                created_at=event.at,
                updated_at=event.at,
            )
            copied = len(shared) + 1 if origin or parent else 0
            log.create(transaction, row, [to_columns(each, own=each.seq > copied) for each in logged])
            if alongside:
                alongside(transaction, event.session)
            return None

        existing = await self._database.write(write, urgent=True)
        self.work_arrived.set()
        if existing:
            return await self.get(existing)
        return self._held.setdefault(event.session, Session(self._database, logged, self.observers))

    def _wake_for(self, _session: Session, event: Event[Payload]) -> None:
        if isinstance(event.payload, events.ByPerson | events.Reported | events.ChildWaits):
            self.work_arrived.set()

    async def get(self, session_id: str) -> Session:
        if session := self._held.get(session_id):
            await session.refresh()
            if not session.forgotten:
                return session
        rows = await self._database.read(partial(log.events_after, session_id=session_id, seq=0))
        if not rows:
            raise NotFound(f"There is no session “{session_id[:60]}”. Check the id; or it has been forgotten.")
        return self._held.setdefault(
            session_id, Session(self._database, [from_row(row) for row in rows], self.observers)
        )

    async def find(self, typed: str) -> Session:
        """By its id, or by the start of it."""
        ids = await self._database.read(partial(log.ids_starting, start=typed.strip().lower()))
        if len(ids) > 1:
            raise Refusal(f"Several sessions' ids start with “{typed}”. Give more of it.")
        return await self.get(ids[0] if ids else typed)

    async def family(self, session: Session) -> list[Session]:
        """The session, and those that it has started at any depth."""
        started = [child.delegated.child for child in session.state.children if child.relayed_seq]
        return [session, *[each for child in started for each in await self.family(await self.get(child))]]

    async def forks(self, session: Session) -> list[Session]:
        return [await self.get(fork) for fork in await self._database.read(partial(log.forks, session_id=session.id))]

    async def newest(self, limit: int, channel: str | None = None) -> list[State]:
        ids = await self._database.read(partial(log.newest, limit=limit, channel=channel))
        return [(await self.get(session_id)).state for session_id in ids]

    async def follow_other_processes(self) -> None:
        """Bring in what other processes append to the sessions held here. Runs until cancelled."""
        while True:
            await asyncio.sleep(poll_seconds(len(self._held)))
            with suppress(StorageError):  # Whoever next needs the database reports it.
                await self.refresh_held()

    async def refresh_held(self) -> None:
        if ids := list(self._held):
            seqs = await self._database.read(partial(log.last_seqs, session_ids=ids))
            for session_id in ids:
                session = self._held.get(session_id)
                if session and session.state.seq != seqs.get(session_id):
                    await session.refresh()
