"""One step's way to its model: whose call it is, who pays, and what the prompt says of earlier sessions."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, TypeVar
from weakref import WeakKeyDictionary

from orchestration import events, steps
from orchestration.budgets.estimate import TURN_ALLOWANCE
from orchestration.budgets.ledger import Charge, Ledger, Payer
from orchestration.classrooms import Agent
from orchestration.files.store import Files
from orchestration.live import Live
from orchestration.memory.channel import ChannelMemory
from orchestration.memory.in_session import Context, Prompt, View
from orchestration.models import charges, traces
from orchestration.models.door import Door
from orchestration.models.errors import TooLong, ToolsRefused, UnusableReply
from orchestration.models.messages import Message, size
from orchestration.models.requests import Reply, Request
from orchestration.models.structured import WantsTools, ask_for
from orchestration.models.traces import Quoted
from orchestration.prompting import quote
from orchestration.session import Session
from orchestration.sessions import Sessions
from orchestration.state import State
from orchestration.tasks.fields import Fields
from orchestration.tasks.kit import Kit, read_choice
from orchestration.tasks.shapes import Schema
from orchestration.text.size import estimate_tokens
from orchestration.tools.toolbox import Toolbox
from storage.database import Database

T = TypeVar("T", covariant=True)
R = TypeVar("R")

_CANCELLING = (events.Interrupted, events.WrappedUp, events.Stopped, events.Decided, events.Steered)
_VERDICT_CHARGES: WeakKeyDictionary[Session, tuple[object, Charge]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Services:
    door: Door
    ledger: Ledger
    memory: ChannelMemory
    sessions: Sessions
    toolbox: Toolbox
    files: Files
    live: Live
    database: Database


@dataclass(frozen=True)
class Question(Generic[T]):
    prompt: Callable[[State], Prompt]
    # Given whether lengths should be bounded.
    schema: Callable[[bool], Schema]
    read: Callable[[Fields], T]
    # The schema is someone's own, so it is not sent as strict, and the reply's keys are left as they are.
    own_schema: bool = False


class NeedsCompaction(Exception):
    def __init__(self, up_to: int) -> None:
        self.up_to = up_to


class NeedsTools(Exception):
    def __init__(self, requested: events.ToolsRequested) -> None:
        self.requested = requested


class Caller:
    def __init__(
        self, step: steps.Step, session: Session, services: Services, last: Callable[[State], Question[Any] | None]
    ) -> None:
        """`last` gives the call that the session must still be able to afford at its end, if its mode has one."""
        self.step = step
        self.session = session
        self.services = services
        classroom = session.state.classroom
        self.member = classroom.member(step.agent) if isinstance(step, steps.AgentStep) else classroom.moderator
        self.model = classroom.model_of(self.member)
        # The state behind the last prompt sent, or else the one that the step started from.
        self.state = session.state
        self._last = last
        self._began_at = len(session.events)
        # The agent's tools that it could not use, and why.
        self.withheld: dict[str, str] = {}
        self._context = Context()
        self._quoted = Quoted()
        self._compacted = False
        self._reply: Reply | None = None

    @property
    def agent(self) -> Agent:
        return self.state.classroom.agent(self.member.name)

    @property
    def starter(self) -> bool:
        return bool(self._reply and self._reply.starter)

    @property
    def file_texts(self) -> list[str]:
        return [text for _, text, _ in self._context.files]

    def signature(self) -> dict[str, Any]:
        """The fields that every contribution has."""
        model = self._reply.model if self._reply else self.state.models.get(self.member.name, "")
        about = {"agent": self.member.name, "round": max(self.state.round, 1), "heard": self.state.newest_note}
        return about | {"model": model, "starter": self.starter, "compacted": self._compacted}

    async def lineage(self) -> list[State]:
        """The sessions above this one, and then itself."""
        above = [(await self.services.sessions.get(each.session)).state for each in self.state.start.above]
        return [*above, self.session.state]

    async def in_fork(self) -> bool:
        return (await self.lineage())[0].start.origin is not None

    async def ask(self, question: Question[R]) -> R:
        """Raises ProviderError, UnusableReply, OverBudget, NeedsCompaction or NeedsTools."""
        await self._gather()
        if not (isinstance(self.step, steps.Turn) and isinstance(self.member, Agent) and self.member.tools):
            return await self._send(question)
        kit = await Kit.assemble(
            self.services.toolbox, self.state, self.member, self.step.key, in_fork=await self.in_fork()
        )
        self.withheld = kit.withheld
        if wanted := kit.reasoning_wanted():
            reasoning = await self.services.database.read(partial(traces.reasoning, call_ids=wanted))
            kit = replace(kit, reasoning=reasoning)
        try:
            return await self._send_with_tools(question, kit)
        except WantsTools as wants:
            raise NeedsTools(kit.requested(self.member, self.step.key, wants.calls, wants.echo)) from None

    async def _gather(self) -> None:
        reads_files = isinstance(self.step, steps.Turn | steps.Frame | steps.Plan)
        while reads_files and self.session.state.unread_files:
            await self.session.next_change().wait()
        read_at, lineage = time.time(), await self.lineage()
        backgrounds, owners = await self.services.memory.background(lineage[0])
        files = await self.services.files.shown(lineage) if reads_files else {}
        owners |= {f"File {name}: ": file_id for file_id, (name, _, _) in files.items()}
        self._context = Context(
            backgrounds, [note for state in lineage[:-1] for note in state.notes], [*files.values()]
        )

        def quoted() -> dict[str, str]:
            notes = [(note, f"{state.id}:{note.seq}") for state in (*lineage[:-1], self.state) for note in state.notes]
            signed = {f"{note.by.name}: {quote(note.text)}": owner for note, owner in notes}
            return owners | signed | {quote(note.text): owner for note, owner in notes}

        self._quoted = Quoted(quoted, read_at)

    def _listener(self) -> Callable[[str], None] | None:
        live = self.services.live
        return (
            partial(live.write, self.state.id, self.step.key, self.member.name)
            if live.is_watched(self.state.id)
            else None
        )

    async def _send_with_tools(self, question: Question[R], kit: Kit) -> R:
        if kit.offered and self.services.door.takes_tools(self.model):
            with suppress(ToolsRefused):
                return await self._send(question, kit, native=True)
        if kit.offered:

            def prompt(state: State) -> Prompt:
                return replace(asked := question.prompt(state), task=kit.task_to_choose(asked.task))

            with suppress(UnusableReply):
                if calls := await self._send(Question(prompt, kit.schema_to_choose, read_choice, own_schema=True), kit):
                    raise WantsTools(calls)
        return await self._send(question, kit)

    async def _send(self, question: Question[R], kit: Kit | None = None, *, native: bool = False) -> R:
        tools = kit.definitions() if kit and native else None

        def messages(room: int) -> list[Message]:
            self.state = self.session.state
            calls = kit.as_messages(room) if kit and native else []
            context = replace(self._context, tools=(kit.remarks() if native else kit.as_text(room)) if kit else "")
            room -= size(calls) + (estimate_tokens(json.dumps(tools)) if tools else 0)
            composed, self._compacted = question.prompt(self.state).fit(context, room)
            return composed + calls

        temperature, own_schema = self.member.temperature, question.own_schema
        request = Request(
            self.payer(),
            self.model,
            messages,
            question.schema,
            temperature,
            own_schema,
            tools,
            self._quoted,
            self._listener,
        )
        try:
            value, self._reply = await ask_for(self.services.door, request, question.read)
        except TooLong:
            prompt = question.prompt(self.state)
            uncovered = View.compact(self.state, prompt.reads_to).said if prompt.material is None else []
            if uncovered and not (self.state.out_of_budget or self.state.cannot_compact):
                raise NeedsCompaction(uncovered[-1].seq) from None
            raise
        return value

    def payer(self) -> Payer:
        state, member = self.session.state, self.member
        own_cap = member.budget if isinstance(member, Agent) else None
        payer = Payer(self.step.key, member.name, state.start.channel, state.id, state.budget, own_cap)
        nested = bool(state.start.above or state.start.nested)
        payer = replace(payer, above=tuple(state.start.above), nested=nested, cancelled_by_person=self._person_acted)
        verdict_to_come = not (state.verdict or isinstance(self.step, steps.Conclude))
        return replace(payer, keep_back=partial(self._verdict_charge, payer)) if verdict_to_come else payer

    def _person_acted(self) -> bool:
        return any(isinstance(event.payload, _CANCELLING) for event in self.session.events[self._began_at :])

    def _verdict_charge(self, payer: Payer) -> Charge:
        """A round's turns start from one state, so they work it out once."""
        given = (self.session.state.seq, self._context.backgrounds, self._context.notes_above)
        if (known := _VERDICT_CHARGES.get(self.session)) is None or known[0] != given:
            known = _VERDICT_CHARGES[self.session] = (given, self._price_verdict(payer))
        return known[1]

    def _price_verdict(self, payer: Payer) -> Charge:
        state, door = self.session.state, self.services.door
        if not (question := self._last(state)):
            return Charge()
        name, prompt = state.classroom.model_of(state.classroom.moderator), question.prompt(state)
        context = replace(self._context, files=[])
        now = door.worst_case(Request(payer, name, lambda room: prompt.fit(context, room)[0], question.schema))
        to_come = TURN_ALLOWANCE * len(state.classroom.agents)
        return charges.at_most(door.catalog.get(name), now.input_tokens + to_come, now.output_tokens)
