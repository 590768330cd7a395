"""A session's log in memory, kept in step with the database."""

import asyncio
import secrets
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from itertools import takewhile
from weakref import WeakValueDictionary

from orchestration import events
from orchestration.errors import NotFound, Refusal
from orchestration.events import PAYLOADS, Event, Payload
from orchestration.fold import fold, replay
from orchestration.state import State
from storage import log
from storage.backend import current_job
from storage.database import Database, StorageError, Transaction
from storage.tables import EventRow, SessionRow

POLL_SECONDS = 0.25


def poll_seconds(sessions: int) -> float:
    """A look costs more the more sessions it covers, so past 200 the looks thin out."""
    return POLL_SECONDS * max(1, sessions / 200)


@dataclass(eq=False)
class _Wish:
    """An append that waits for its commit."""

    decide: Callable[[State], Payload | None]
    event_id: str | None
    alongside: Callable[[Transaction], None] | None
    done: asyncio.Future[None]
    job: int | None = field(default_factory=current_job.get)

    def can_share_a_commit(self, other: "_Wish") -> bool:
        """Not if one could fail for a reason of its own."""
        return not other.alongside and other.job == self.job

    def end(self, error: Exception | None) -> None:
        if self.done.done():
            return
        if error:
            self.done.set_exception(error)
        else:
            self.done.set_result(None)


class Session:
    def __init__(self, database: Database, logged: list[Event[Payload]], observers: list["Observer"]) -> None:
        self.id = logged[0].session
        self.events = logged
        self.state = replay(logged)
        # How much of the log people have been shown. The runner does not get far ahead of it.
        self.shown_seq = 0
        self.forgotten = False
        self._database = database
        self._observers = observers
        self._lock = asyncio.Lock()
        self._change = asyncio.Event()
        self._wishes: list[_Wish] = []
        self._appending: asyncio.Task[None] | None = None

    def next_change(self) -> asyncio.Event:
        """Set at the next append or showing. Take it before reading the state, so that none is missed."""
        return self._change

    def mark_shown(self, seq: int) -> None:
        self.shown_seq = seq
        self.notify()

    def notify(self) -> None:
        self._change.set()
        self._change = asyncio.Event()

    def has(self, event_id: str) -> bool:
        return any(event.id == event_id for event in self.events)

    async def append(
        self,
        decide: Callable[[State], Payload | None],
        event_id: str | None = None,
        alongside: Callable[[Transaction], None] | None = None,
    ) -> None:
        """Append what `decide` makes of the newest state; it is asked again if another process appends first.

        An `event_id` that is in the log already appends nothing. `alongside` runs in the same transaction.
        """
        self._wishes.append(wish := _Wish(decide, event_id, alongside, asyncio.get_running_loop().create_future()))
        # A task of its own, because a commit whose caller was cancelled must still reach the state in memory.
        if self._appending is None or self._appending.done():
            self._appending = asyncio.create_task(self._append_all())
        await wish.done

    async def _append_all(self) -> None:
        async with self._lock:
            while self._wishes:
                count = len(list(takewhile(self._wishes[0].can_share_a_commit, self._wishes))) or 1
                wishes, self._wishes = self._wishes[:count], self._wishes[count:]
                current_job.set(wishes[0].job)
                try:
                    while not await self._try_to_append(wishes):
                        await self._read_new()
                except Exception as error:
                    for wish in wishes:
                        wish.end(error)

    async def _try_to_append(self, wishes: list[_Wish]) -> bool:
        """False if another process has appended first."""
        state, new, refusals = self.state, list[Event[Payload]](), dict[_Wish, Exception]()
        for wish in wishes:
            repeated = wish.event_id and (self.has(wish.event_id) or wish.event_id in (event.id for event in new))
            try:
                if not repeated and (payload := wish.decide(state)) and not self.forgotten:
                    event = Event(wish.event_id or secrets.token_hex(8), self.id, state.seq + 1, time.time(), payload)
                    state = fold(state, event)
                    new.append(event)
            except Exception as error:
                refusals[wish] = error

        def write(transaction: Transaction) -> bool:
            status = "finished" if state.ended else state.status
            appended = log.append(transaction, [*map(_columns, new)], status, state.due_at)
            if appended and (alongside := wishes[0].alongside):
                alongside(transaction)
            return appended

        if new and not await self._database.write(write, urgent=any(map(_is_act, new)), as_owner=True):
            return False
        for event in new:
            await self._take([event])
            for observe in self._observers:
                observe(self, event)
        for wish in wishes:
            wish.end(refusals.get(wish))
        return True

    async def refresh(self) -> None:
        async with self._lock:
            await self._read_new()

    async def _read_new(self) -> None:
        # From the last known event on, so that no rows at all means that the session is gone.
        rows = await self._database.read(partial(log.events_after, session_id=self.id, seq=self.state.seq - 1))
        if not rows:
            self.forgotten, self.state = True, replace(self.state, ended=True)
            self.notify()
        elif rows[1:]:
            await self._take([from_row(row) for row in rows[1:]])

    async def _take(self, new: list[Event[Payload]]) -> None:
        if any(isinstance(event.payload, events.Revised) for event in new):
            rows = await self._database.read(partial(log.events_after, session_id=self.id, seq=0))
            self.events = [from_row(row) for row in rows] or self.events
            self.state = replay(self.events)
        else:
            self.events += new
            self.state = reduce(fold, new, self.state)
        self.notify()


# Told of each event that this process appends.
Observer = Callable[[Session, Event[Payload]], None]


class Sessions:
    """Hands out one `Session` per id. A session that nobody holds takes no memory."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.observers: list[Observer] = []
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
            if (source := parent or origin) and not log.last_seqs(transaction, [source]):
                raise NotFound(f"The session “{source}” has been forgotten.")
            row = SessionRow(
                id=event.session,
                launch_key=launch_key,
                channel=started.channel,
                parent=parent,
                origin=origin,
                question=started.question,
                classroom=started.classroom_name,
                served=served or bool(started.channel or (parent and log.is_served(transaction, parent))),
                status=state.status,
                due_at=state.due_at,
                last_seq=state.seq,
                created_at=event.at,
                updated_at=event.at,
            )
            copied = len(shared) + 1 if origin or parent else 0
            log.create(transaction, row, [_columns(each, own=each.seq > copied) for each in logged])
            if alongside:
                alongside(transaction, event.session)
            return None

        existing = await self._database.write(write, urgent=True)
        if existing:
            return await self.get(existing)
        return self._held.setdefault(event.session, Session(self._database, logged, self.observers))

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
                if (session := self._held.get(session_id)) and session.state.seq != seqs.get(session_id):
                    await session.refresh()


def _is_act(event: Event[Payload]) -> bool:
    return isinstance(event.payload, events.ByPerson)


def _columns(event: Event[Payload], *, own: bool = True) -> log.Columns:
    return {
        "session_id": event.session,
        "seq": event.seq,
        "id": event.id,
        "sender": event.sender,
        "addressee": event.addressee,
        "act": own and _is_act(event),
        "at": event.at,
        "payload": event.payload.model_dump(mode="json"),
    }


def from_row(row: EventRow) -> Event[Payload]:
    return Event(row.id, row.session_id, row.seq, row.at, PAYLOADS.validate_python(row.payload))
