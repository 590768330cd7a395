"""A session's log in memory, kept in step with the database."""

import asyncio
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial, reduce
from itertools import takewhile
from operator import attrgetter

from orchestration.log import events, team
from orchestration.log.events import Event, Payload
from orchestration.log.fold import fold, replay
from orchestration.log.state import State
from orchestration.sessions import decision_index
from orchestration.text.language import speaking
from storage import log
from storage.backend import current_job
from storage.database import Database, Transaction
from storage.tables import EventRow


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
        return event_id in map(attrgetter("id"), self.events)

    async def append(
        self,
        decide: Callable[[State], Payload | None],
        event_id: str | None = None,
        alongside: Callable[[Transaction], None] | None = None,
    ) -> None:
        """Append what `decide` makes of the newest state; it is asked again if another process appends first.

        An `event_id` that is in the log already appends nothing. `alongside` runs in the same transaction.
        """
        wish = _Wish(decide, event_id, alongside, asyncio.get_running_loop().create_future())
        self._wishes.append(wish)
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
                with speaking(state.language):
                    payload = None if repeated else wish.decide(state)
                if payload and not self.forgotten:
                    event = Event(wish.event_id or secrets.token_hex(8), self.id, state.seq + 1, time.time(), payload)
                    state = fold(state, event)
                    new.append(event)
            except Exception as error:
                refusals[wish] = error

        def write(transaction: Transaction) -> bool:
            status = "finished" if state.ended else state.status
            appended = log.append(transaction, [*map(to_columns, new)], status, state.classroom.mode, due_at(state))
            if appended and state.approvals.decision:
                decision_index.update(transaction, state, new)
            if appended and wishes[0].alongside:
                wishes[0].alongside(transaction)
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
        stored = await self._database.look_up(partial(log.last_seqs, session_ids=[self.id]))
        if stored.get(self.id) != self.state.seq:
            async with self._lock:
                await self._read_new()

    async def _read_new(self) -> None:
        # From the last known event on, so that no rows at all means that the session is gone.
        rows = await self._database.read(partial(log.events_after, session_id=self.id, seq=self.state.seq - 1))
        if not rows:
            self.forgotten, self.state = True, self.state.but(ended_at=time.time())
            self.notify()
        elif rows[1:]:
            await self._take([from_row(row) for row in rows[1:]])

    async def _take(self, new: list[Event[Payload]]) -> None:
        if any(isinstance(event.payload, events.Rewritten) for event in new):
            rows = await self._database.read(partial(log.events_after, session_id=self.id, seq=0))
            self.events = [from_row(row) for row in rows] or self.events
            self.state = replay(self.events)
        else:
            self.events += new
            self.state = reduce(fold, new, self.state)
        self.notify()


# Told of each event that this process appends.
Observer = Callable[[Session, Event[Payload]], None]


def due_at(state: State) -> float | None:
    """When time alone next changes something."""
    moments = [state.approvals.reminder_at, state.lapses_at, state.goes_ahead_at, *state.expiries.values()]
    return min(filter(None, [*moments, team.look_back_at(state) if state.ended else None]), default=None)


def _is_act(event: Event[Payload]) -> bool:
    return isinstance(event.payload, events.ByPerson)


def to_columns(event: Event[Payload], *, own: bool = True) -> log.Columns:
    return {
        "session_id": event.session,
        "seq": event.seq,
        "id": event.id,
        "sender": event.sender,
        "addressee": event.addressee,
        "act": own and _is_act(event),
        "at": event.at,
        "payload": events.to_stored(event.payload),
    }


def from_row(row: EventRow) -> Event[Payload]:
    return Event(row.id, row.session_id, row.seq, row.at, events.from_stored(row.payload))
