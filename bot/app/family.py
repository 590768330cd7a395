"""Running a session and those nested in it in this process, outside `serve`."""

import asyncio
from collections.abc import Callable
from contextlib import nullcontext

from bot.app.wiring import Homeroom
from orchestration.engine import runner
from orchestration.engine.schedule import next_steps
from orchestration.sessions.session import Session
from orchestration.sessions.store import POLL_SECONDS

# Begins to show a session, and returns what brings that up to date.
Display = Callable[[Session], Callable[[], None]]


class Family:
    def __init__(
        self, homeroom: Homeroom, root: Session, *, runs: bool, watched: bool = False, display: Display | None = None
    ) -> None:
        """Unless it `runs` them, it only follows what `serve` does. If `watched`, replies come word by word."""
        self.root = root
        self.sessions: dict[str, Session] = {}
        self.changed = asyncio.Event()
        self._homeroom = homeroom
        self._display = display
        self._runs = runs
        self._watched = watched
        self._displays: list[Callable[[], None]] = []
        self._tasks = asyncio.TaskGroup()

    @property
    def at_rest(self) -> bool:
        """Nothing more happens without a person."""
        states = [session.state for session in self.sessions.values()]
        started = {child.delegated.child for state in states for child in state.children if child.relayed_seq}
        return self.sessions.keys() >= {self.root.id, *started} and not any(map(next_steps, states))

    async def run(self) -> None:
        """Until cancelled."""
        async with self._tasks:
            await self._tend(self.root)

    async def run_until_at_rest(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            running = tasks.create_task(self.run())
            while not self.at_rest:
                await self.changed.wait()
                self.changed.clear()
            running.cancel()

    def drafts(self) -> list[tuple[str, str]]:
        return [draft for session_id in self.sessions for draft in self._homeroom.live.drafts(session_id)]

    def show(self) -> None:
        for catch_up in self._displays:
            catch_up()

    async def _tend(self, session: Session) -> None:
        if self._display:
            self._displays.append(self._display(session))
        if self._runs:
            self._tasks.create_task(self._run_when_ours(session))
        self.sessions[session.id], tended = session, set()
        while True:
            change = session.next_change()
            self.show()
            self.changed.set()
            if session.shown_seq < session.state.seq:
                session.mark_shown(session.state.seq)
            for child in session.state.children:
                child_id = child.delegated.child
                if child.relayed_seq and child_id not in tended:
                    tended.add(child_id)
                    self._tasks.create_task(self._tend(await self._homeroom.sessions.get(child_id)))
            await change.wait()

    async def _run_when_ours(self, session: Session) -> None:
        """For as long as no other process does."""
        while True:
            async with self._homeroom.database.lock(session.id) as ours:
                if ours:
                    with self._homeroom.live.watching(session.id) if self._watched else nullcontext():
                        await runner.run(session, self._homeroom.services)
            await asyncio.sleep(POLL_SECONDS)
