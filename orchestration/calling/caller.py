"""One step's way to its model: whose call it is, who pays, and what the prompt holds from outside the log."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import Any, Generic, TypeVar
from weakref import WeakKeyDictionary

from orchestration.calling.agent_tools import AgentTools
from orchestration.classrooms.classroom import Agent
from orchestration.files.store import Files
from orchestration.log import events, evidence, steps
from orchestration.log.fold import replay
from orchestration.log.state import State
from orchestration.memory.channel import ChannelMemory
from orchestration.models import charges, traces
from orchestration.models.door import Door
from orchestration.models.errors import TooLong, ToolsRefused, UnusableReply
from orchestration.models.ledger import Charge, Ledger, Payer, Ticket
from orchestration.models.messages import Message, size
from orchestration.models.requests import Reply, Request
from orchestration.models.structured import WantsTools, ask_for
from orchestration.prompts.forms import Form
from orchestration.prompts.parts import text_of
from orchestration.prompts.prompt import Context, Prompt
from orchestration.prompts.talk import Talk
from orchestration.prompts.values import Fields
from orchestration.sessions.live import Live
from orchestration.sessions.session import Session
from orchestration.sessions.store import Sessions
from orchestration.text.size import estimate_tokens
from orchestration.tools.toolbox import Toolbox
from storage.database import Database

T = TypeVar("T", covariant=True)
R = TypeVar("R")

# In bytes, which is how a worst case is counted: what a turn in flight adds to the verdict's prompt.
TURN_ALLOWANCE = 1500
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
    # It is given the newest state as each attempt leaves.
    prompt: Callable[[State], Prompt]
    form: Form
    # Makes the answer of what the form has read. A ValueError is worded for the model, which gets to repair it.
    finish: Callable[[Fields], T]


class NeedsCompaction(Exception):
    def __init__(self, up_to: int) -> None:
        self.up_to = up_to


class NeedsTools(Exception):
    def __init__(self, requested: events.ToolsRequested) -> None:
        self.requested = requested


class Caller:
    def __init__(
        self,
        step: steps.Step,
        session: Session,
        services: Services,
        setting: str,
        closing: Callable[[State], Question[Any]] | None,
    ) -> None:
        """`setting` and `closing` are the mode's. Every call leaves room in the budget for the closing one."""
        self.step = step
        self.session = session
        self.services = services
        classroom = session.state.classroom
        self.member = classroom.member(step.agent) if isinstance(step, steps.AgentStep) else classroom.moderator
        self.model = classroom.model_of(self.member)
        # The state behind the last prompt sent, or else the one that the step started from.
        self.state = session.state
        self._closing = closing
        self._began_at = session.state.seq
        self.began = time.time()
        # The agent's tools that it could not use, and why.
        self.withheld: dict[str, str] = {}
        self._context = Context(setting)
        self._read_at = 0.0
        self._compacted = False
        self._reply: Reply | None = None
        self._remote = self.member if isinstance(self.member, Agent) and self.member.remote else None
        self.is_batched = bool(session.state.batched)
        self._ticket = self._new_ticket() if self.is_batched else None

    @property
    def agent(self) -> Agent:
        return self.state.classroom.agent(self.member.name)

    @property
    def starter(self) -> bool:
        return bool(self._reply and self._reply.starter)

    async def known(self) -> list[tuple[str, str]]:
        """Every source that the session holds, with its words. A briefing counts for the member that was told it."""
        lineage = await self.lineage()
        known = [("the question", state.start.question) for state in lineage[:1]]
        known += [
            (", ".join(filter(None, [item.source, item.place])), item.text)
            for state in lineage
            for item in evidence.pooled(state)
            if item.text
        ]
        known += [("an earlier session", text_of(background)) for background in self._context.backgrounds[:1]]
        return [*known, (f"{self.member.name}'s briefing", self.member.briefing or "")]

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
        lineage = [*self._context.above, self.session.state]
        if self._remote or not (isinstance(self.step, steps.Turn) and isinstance(self.member, Agent)):
            return await self._send(question)
        if not (self.member.tools or any(state.agents_can_dig for state in lineage)):
            return await self._send(question)
        tools = await AgentTools.assemble(self.services.toolbox, lineage, self.member, self.step.key)
        self.withheld = tools.withheld
        if wanted := tools.reasoning_wanted():
            reasoning = await self.services.database.read(partial(traces.reasoning, call_ids=wanted))
            tools = replace(tools, reasoning=reasoning)
        try:
            return await self._send_with_tools(question, tools)
        except WantsTools as wants:
            raise NeedsTools(tools.requested(self.member, self.step.key, wants.calls, wants.echo)) from None

    async def able_to_read_the_files(self, models: list[str]) -> list[str]:
        """Where there is an image, those that see, if any does."""
        if len(set(models)) > 1:
            await self._gather()
            if self._context.images:
                return [name for name in models if self.services.door.catalog.get(name).sees] or models
        return models

    async def ask_in_prose(
        self, task: str, name: str, model: str, compose: Callable[[State, Context, int], list[Message]]
    ) -> Reply:
        """A call that is no member's, and whose reply has no form. Raises ProviderError or OverBudget."""
        await self._gather()
        payer, listener = replace(self.payer(), agent=name), partial(self._listener, name)

        def messages(room: int) -> list[Message]:
            return compose(self.session.state, self._context, room)

        return await self.services.door.ask(
            Request(payer, model, messages, task, read_at=self._read_at, listener=listener)
        )

    async def wait_for_files(self) -> None:
        """Until they are read and searched. A form that lists the evidence's numbers is made only after this."""
        while self.step.reads_files and (self.session.state.unread_files or self.session.state.search_due):
            await self.session.next_change().wait()
        self.state = self.session.state

    async def _gather(self) -> None:
        self._read_at, lineage = time.time(), await self.lineage()
        self._context = replace(
            self._context,
            backgrounds=await self.services.memory.background(lineage[0]),
            above=lineage[:-1],
            with_files=self.step.reads_files or isinstance(self.step, steps.Conclude),
            images=await self.services.files.images(lineage) if self.step.reads_files else [],
        )
        if self._remote:
            self._context = self._context.for_an_outsider(self._remote.grants)

    def _listener(self, name: str = "") -> Callable[[str], None] | None:
        live = self.services.live
        return (
            partial(live.write, self.state.id, self.step.key, name or self.member.name)
            if live.is_watched(self.state.id)
            else None
        )

    async def _send_with_tools(self, question: Question[R], tools: AgentTools) -> R:
        if tools.offered and self.services.door.takes_tools(self.model):
            with suppress(ToolsRefused):
                return await self._send(question, tools, native=True)
        if tools.offered:
            choice = Question(lambda state: tools.to_choose(question.prompt(state)), tools.choice_form(), dict)
            with suppress(UnusableReply):
                if calls := (await self._send(choice, tools))["calls"]:
                    raise WantsTools(calls)
        return await self._send(question, tools)

    async def _send(self, question: Question[R], tools: AgentTools | None = None, *, native: bool = False) -> R:
        form, offered = question.form, tools.definitions() if tools and native else None

        def messages(room: int) -> list[Message]:
            self.state = self.session.state
            calls = tools.as_messages(room) if tools and native else []
            remarks = None if tools is None else tools.remarks() if native else tools.as_lines(room)
            room -= size(calls) + (estimate_tokens(json.dumps(offered)) if offered else 0)
            composed, self._compacted = question.prompt(self.state).fit(
                form, replace(self._context, tools=remarks), room
            )
            return composed + calls

        more = {"temperature": self.member.temperature, "read_at": self._read_at, "listener": self._listener}
        request = form.request(self.payer(), self.model, messages, tools=offered, remote=self._remote, **more)
        try:
            value, self._reply = await ask_for(self.services.door, request, lambda r: question.finish(form.read(r)))
        except TooLong:
            material = question.prompt(self.state).material
            uncovered = material.shortest().said if isinstance(material, Talk) else []
            if uncovered and not (self.state.out_of_budget or self.state.cannot_compact):
                raise NeedsCompaction(uncovered[-1].seq) from None
            raise
        return value

    def payer(self) -> Payer:
        state, member = self.session.state, self.member
        own_cap = member.budget if isinstance(member, Agent) else None
        payer = Payer(self.step.key, member.name, state.start.channel, state.id, state.budget, own_cap, state.round)
        nested = bool(state.start.above or state.start.nested)
        payer = replace(
            payer,
            above=tuple(state.start.above),
            nested=nested,
            cancelled_by_person=self._person_acted,
            ticket=self._ticket,
        )
        verdict_to_come = not (state.verdict or isinstance(self.step, steps.Conclude))
        return replace(payer, keep_back=partial(self._verdict_charge, payer)) if verdict_to_come else payer

    def _new_ticket(self) -> Ticket:
        """A step that has had a result, such as a request for tools, makes other calls when it runs again."""
        run, attempts = sum(event.step == self.step.key for event in self.session.events), count()

        def rewind(seq: int) -> None:
            self.state = replay(self.session.events[:seq])

        return Ticket(lambda: f"{self.state.id}:{self.step.key}:{run}:{next(attempts)}", lambda: self.state.seq, rewind)

    def _person_acted(self) -> bool:
        return self.session.state.last_seq(events.ByPerson) > self._began_at

    def _verdict_charge(self, payer: Payer) -> Charge:
        """A round's turns start from one state, so they work it out once."""
        given = (self.session.state.seq, self._context.backgrounds, [state.seq for state in self._context.above])
        known = _VERDICT_CHARGES.get(self.session)
        if known is None or known[0] != given:
            known = _VERDICT_CHARGES[self.session] = (given, self._price_verdict(payer))
        return known[1]

    def _price_verdict(self, payer: Payer) -> Charge:
        state, door = self.session.state, self.services.door
        if not self._closing:
            return Charge()
        name, question = state.classroom.model_of(state.classroom.moderator), self._closing(state)
        fit = partial(question.prompt(state).fit, question.form, replace(self._context, with_files=True, images=[]))
        now = door.worst_case(question.form.request(payer, name, lambda room: fit(room)[0]))
        to_come = TURN_ALLOWANCE * len(state.classroom.agents)
        model = door.catalog.get(name)
        charge = charges.at_most(model, now.input_tokens + to_come, now.output_tokens)
        return charges.by_batch(model, charge) if state.batched else charge
