"""What the operator can do. The pages and the API both come through here, and this goes through the same actions."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated

from fastapi import Depends, Request
from pydantic import GetPydanticSchema
from pydantic_core import core_schema

from bot.app import planning, reopening
from bot.app.ask import Ask
from bot.app.wiring import Homeroom
from orchestration.base import limits
from orchestration.base.background import in_background
from orchestration.base.errors import NotFound, Refusal
from orchestration.files import links
from orchestration.files.store import checked, save_uploads
from orchestration.log import events
from orchestration.log.events import Outcome, Person
from orchestration.log.team import TurnedOut
from orchestration.people import actions, forks, owning
from orchestration.people.forgetting import forget
from orchestration.people.offers import ACTIONS
from orchestration.reports import decision_log, measures
from orchestration.sessions.session import Session
from orchestration.text import words
from orchestration.text.language import spoken
from storage import log
from storage.database import Transaction
from storage.decisions import Filter
from storage.tables import FileRow

OPERATOR = Person(id="operator", name="Operator")
# The actions that answer no request, by their names in an address.
CONTROLS = {name.replace("_", "-"): name for name, action in ACTIONS.items() if not action.outcome}
Control = Annotated[str, GetPydanticSchema(lambda *_: core_schema.literal_schema([*CONTROLS]))]


@dataclass(frozen=True)
class Operator:
    homeroom: Homeroom

    async def launch(
        self, ask: Ask, contents: list[tuple[str, bytes]], key: str | None, *, typed: bool = False
    ) -> Session:
        """Only what a person has `typed` into a page has its links fetched, and its effort fitted."""
        homeroom = self.homeroom
        limits.check_files(len(contents))
        limits.check_length("question", words.clean(ask.question))
        routing: planning.Routing = "command" if typed and ask.leaves_the_effort_open else "never"
        attached = {await in_background(partial(checked, name, data)): data for name, data in contents}
        started = await planning.for_operator(
            homeroom, replace(ask, files=(*attached, *self._pages(ask.question, typed))), OPERATOR, routing
        )

        def store(transaction: Transaction, session_id: str) -> None:
            actions.check_capacity(transaction, homeroom.config.slack.max_sessions)
            save_uploads(transaction, session_id, attached)

        session = await actions.start(homeroom.sessions, started, key and f"launch:{key}", store, served=True)
        first = session.state.start
        if (first.question, first.classroom_name) != (words.clean(started.question), started.classroom_name):
            raise Refusal("This idempotency key has started another session. Use a new key for a new one.")
        return session

    async def steer(self, session: Session, text: str, key: str | None, *, typed: bool = False) -> None:
        if not words.clean(text):
            raise Refusal("The reply is empty.")
        limits.check_length("reply", words.clean(text))
        await actions.steer(session, OPERATOR, text, key and f"reply:{key}", files=self._pages(text, typed))
        await self._take_over(session)

    async def control(self, session: Session, control: str) -> None:
        await actions.act(session, CONTROLS[control], OPERATOR, admin=True)
        await self._take_over(session)

    async def decide(
        self,
        session: Session,
        request: int,
        outcome: Outcome,
        option: str | None,
        note: str,
        terms: events.Terms | None,
    ) -> None:
        name = next(action.name for action in ACTIONS.values() if action.outcome == outcome)
        if terms and outcome != "approved":
            raise Refusal("Conditions, an owner and a date go with Approve only. Empty them, or approve.")
        await actions.act(session, name, OPERATOR, admin=True, request=request, option=option, note=note, terms=terms)
        await self._take_over(session)

    async def dissent(self, session: Session, text: str) -> None:
        await owning.dissent(session, OPERATOR, text)

    async def look_back(self, session: Session, turned_out: TurnedOut, note: str) -> None:
        await owning.look_back(session, OPERATOR, turned_out, note, admin=True)

    async def reopen(self, session: Session, text: str, key: str | None, *, typed: bool = False) -> Session:
        launch_key = key and f"reopen:{session.id}:{key}"
        return await reopening.reopen(
            self.homeroom, session.state, OPERATOR, text, self._pages(text, typed), launch_key
        )

    async def decisions(
        self, text: str, status: str | None, channel: str | None, before: float | None, limit: int | None
    ) -> tuple[list[decision_log.Listed], float | None]:
        wanted = Filter(decision_log.words_in(text), status, [words.clean(channel)] if channel else None, before=before)
        return await decision_log.search(self.homeroom.database, wanted, limit, self.homeroom.settings.public_url)

    async def fork(self, session: Session, seq: int, change: forks.Change, key: str | None) -> Session:
        homeroom = self.homeroom
        await homeroom.database.read(
            partial(actions.check_capacity, most=homeroom.config.slack.max_sessions, counted=False)
        )
        launch_key = key and f"fork:{session.id}:{seq}:{key}"
        return await forks.fork(homeroom.sessions, homeroom.door, session, seq, OPERATOR, change, launch_key)

    async def forget(self, session: Session) -> None:
        if session.state.start.above:
            raise Refusal("A nested session is forgotten with the one above it.")
        await forget(self.homeroom.database, self.homeroom.sessions, lambda _: [session.id], OPERATOR)

    async def search(
        self, text: str, where: dict[str, str | None], before: float | None, limit: int
    ) -> tuple[list[Session], float | None]:
        """A page of sessions, and the `before` of the next page."""
        given = {column: words.clean(value) for column, value in where.items() if value}
        find = partial(log.search, words=words.clean(text).split()[:10], where=given, before=before, limit=limit + 1)
        rows = await self.homeroom.database.read(find)
        found = [await self.homeroom.sessions.get(row.id) for row in rows[:limit]]
        return found, rows[limit - 1].created_at if rows[limit:] else None

    async def metrics(self) -> measures.Metrics:
        return await measures.metrics(self.homeroom.database, self.homeroom.sessions)

    async def made_file(self, session: Session, file_id: str) -> FileRow:
        made = [
            file
            for event in session.events
            if isinstance(event.payload, events.ToolReturned)
            for file in event.payload.files
        ]
        row = (
            await self.homeroom.files.get(file_id)
            if file_id in {f.id for f in (*made, *session.state.files_made)}
            else None
        )
        if row is None:
            raise NotFound("This session made no such file.")
        return row

    def _pages(self, text: str, typed: bool) -> list[events.Attachment]:
        if typed:
            return self.homeroom.config.pages_at(links.written_in(text))
        return links.attachments(links.written_in(text), "Links that come through the API are not fetched.")

    async def _take_over(self, session: Session) -> None:
        """So that a session from a terminal that has since been closed goes on. A live terminal keeps its own."""
        above = session.state.start.above
        root = above[0].session if above else session.id
        await self.homeroom.database.write(partial(log.hand_to_serve, root=root), urgent=True)


async def _operator(request: Request) -> Operator:
    operator: Operator = request.app.state.operator
    return operator


TheOperator = Annotated[Operator, Depends(_operator)]


async def _session(session_id: str, operator: TheOperator) -> Session:
    session = await operator.homeroom.sessions.get(session_id)
    spoken.set(session.state.language)
    return session


Named = Annotated[Session, Depends(_session)]
