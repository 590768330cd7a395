"""What a model may ask and see through MCP. It may have been misled, so it is no admin, and decides nothing."""

import asyncio
from dataclasses import replace
from functools import partial

from bot.app import planning
from bot.app.ask import Ask
from bot.app.family import Family
from bot.app.wiring import Homeroom
from orchestration.base.errors import NotFound, Refusal
from orchestration.classrooms.classroom import Classroom
from orchestration.files import links
from orchestration.log.events import Person
from orchestration.people import actions
from orchestration.reports import decision_log
from orchestration.sessions.session import Session
from storage import decisions, log
from storage.decisions import Filter

CALLER = Person(id="mcp", name="An MCP client")
MOST_AT_ONCE = 3


class Caller:
    def __init__(self, homeroom: Homeroom, tasks: asyncio.TaskGroup) -> None:
        self.homeroom = homeroom
        self._tasks = tasks
        self._running: dict[str, asyncio.Task[None]] = {}
        self._starting = asyncio.Lock()

    async def ask(self, question: str, classroom: str | None) -> Session:
        question = actions.check_question(question)
        # As in a channel that no classroom lists, so that those kept to some channels are left out.
        directory = await self.homeroom.directory(CALLER.id)
        directory = replace(
            directory, classrooms={name: _disarmed(room) for name, room in directory.classrooms.items()}
        )
        unread = links.attachments(links.written_in(question), "Links that come through MCP are not fetched.")
        started = planning.plan(
            self.homeroom, directory, Ask(question, classroom, files=(*unread,)), CALLER, admin=False
        )
        async with self._starting:
            self._check_room()
            self._keep_running(session := await actions.start(self.homeroom.sessions, started))
        return session

    async def find(self, session_id: str) -> Session:
        """One of its own that was cut off goes on. One that it may not see is as one that does not exist."""
        wanted = session_id.strip().lower()
        place = await self.homeroom.database.read(partial(log.asked_where, session_id=wanted))
        is_own = place == (None, CALLER.id)
        if not (is_own or (place and place[0] in self.homeroom.config.mcp.channels)):
            raise NotFound(
                "There is no such session among those that you may see. Give the whole id of one that was asked "
                "through MCP, or in a channel that the operator has listed."
            )
        session = await self.homeroom.sessions.get(wanted)
        if is_own and session.state.status == "running" and session.id not in self._running:
            self._check_room()
            self._keep_running(session)
        return session

    async def decisions(self, text: str, status: str | None, limit: int) -> list[decision_log.Listed]:
        wanted = Filter(decision_log.words_in(text), status, self.homeroom.config.mcp.channels, CALLER.id)
        return (await decision_log.search(self.homeroom.database, wanted, limit, self.homeroom.settings.public_url))[0]

    async def decision_of(self, session: Session) -> decision_log.Listed | None:
        entry = await self.homeroom.database.read(partial(decisions.get, session_id=session.id))
        return entry and decision_log.listed(entry, self.homeroom.settings.public_url)

    def stop(self) -> None:
        for task in self._running.values():
            task.cancel()

    def _check_room(self) -> None:
        if len(self._running) >= MOST_AT_ONCE:
            raise Refusal(
                f"{MOST_AT_ONCE} sessions are running. Wait for one with get_session: {', '.join(self._running)}."
            )

    def _keep_running(self, session: Session) -> None:
        family = Family(self.homeroom, session, runs=True)
        self._running[session.id] = task = self._tasks.create_task(family.run_until_at_rest())
        task.add_done_callback(lambda _: self._running.pop(session.id))


def _disarmed(classroom: Classroom) -> Classroom:
    """A question could have an agent repeat its briefing, or read a file or a page with a tool."""
    agents = [agent.model_copy(update={"briefing": None, "tools": ()}) for agent in classroom.agents]
    moderator = classroom.moderator.model_copy(update={"briefing": None})
    return classroom.model_copy(update={"agents": agents, "moderator": moderator})
