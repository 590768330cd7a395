"""Carrying out one step: one question to a model, and the event that comes of it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar, assert_never

from orchestration import events, prompts, replies, schemas, steps, tally
from orchestration.budgets.estimate import TURN_ALLOWANCE
from orchestration.budgets.ledger import Charge, Ledger, OverBudget, Payer
from orchestration.classrooms import Agent
from orchestration.conclusion import conclude
from orchestration.memory.channel import ChannelMemory
from orchestration.memory.in_session import Prompt, View, secretary
from orchestration.models.door import Door, Reply, Request
from orchestration.models.errors import ProviderError, TooLong, UnusableReply
from orchestration.models.provider import Message
from orchestration.models.structured import ask_for
from orchestration.sessions import Session
from orchestration.state import State
from orchestration.text import options

T = TypeVar("T")


@dataclass(frozen=True)
class Services:
    door: Door
    ledger: Ledger
    memory: ChannelMemory


class _NeedsCompaction(Exception):
    def __init__(self, up_to: int) -> None:
        self.up_to = up_to


def settle(result: events.Payload, state: State) -> events.Payload:
    """Word a turn's position as the log words it by now, so that two agents who propose one thing cast one vote."""
    if not isinstance(result, events.Spoke) or not result.position:
        return result
    if state.open_ended:
        known = tally.all_ideas(state)
        ideas = options.distinct([options.same_option(idea, known) or idea for idea in result.ideas])
        return result.model_copy(update={"ideas": ideas, "position": ideas[0]})
    position = options.same_option(result.position, state.options()) or result.position
    return result.model_copy(update={"position": position})


class Performance:
    """One run of one step."""

    def __init__(self, step: steps.Step, session: Session, services: Services) -> None:
        self._step = step
        self._session = session
        self._services = services
        speaker = step.agent if isinstance(step, steps.Speak | steps.Answer) else None
        classroom = session.state.classroom
        self._member = classroom.member(speaker) if speaker else classroom.moderator
        self._background: list[str] = []
        # The state behind the last prompt sent, and whether the talk in it was compacted to fit.
        self._seen = session.state
        self._compacted = False

    async def run(self) -> events.Payload:
        """Raises ProviderError only where the session cannot go on without the reply."""
        try:
            return await self._dispatch()
        except _NeedsCompaction as overflow:
            return events.Overflowed(step=self._step.key, up_to=overflow.up_to)
        except OverBudget as over:
            return events.OutOfBudget(scope=over.scope, member=self._member.name)

    async def _dispatch(self) -> events.Payload:
        step = self._step
        if isinstance(step, steps.Record):
            return step.payload
        self._background = await self._services.memory.background(self._seen)
        match step:
            case steps.Recall():
                return await self._services.memory.recall_for(self._seen, self._payer())
            case steps.Compare():
                return await self._services.memory.rivals_of(self._seen)
            case steps.Frame():
                return await self._frame()
            case steps.Speak():
                return await self._speak(step)
            case steps.Answer():
                return await self._answer(step)
            case steps.Summarize():
                return await self._summarize(step)
            case steps.Compact():
                return await self._compact(step)
            case steps.Conclude():
                return await self._conclude()
            case _:
                assert_never(step)

    async def _frame(self) -> events.Payload:
        state = self._seen
        try:
            return (await self._ask(prompts.frame, partial(schemas.frame, state), partial(replies.frame, state)))[0]
        except UnusableReply:  # The agents' own positions become the options.
            return replies.frame(state, {"options": []})

    async def _speak(self, step: steps.Speak) -> events.Payload:
        state = self._seen
        schema = partial(schemas.turn, state, state.options(step.reads_to), step.agent in tally.latest_positions(state))
        try:
            fields, reply = await self._ask(partial(prompts.turn, step=step), schema, partial(replies.turn, state))
            fields |= {"model": reply.model, "starter": reply.starter}
        except (ProviderError, UnusableReply) as error:
            if not (isinstance(error, UnusableReply) and error.prose):
                return events.Passed(agent=step.agent, task="turn", number=step.round, why=str(error))
            # Worth reading, though it casts no vote.
            fields = {"text": error.prose, "model": self._services.door.label(state.classroom.model_of(self._member))}
        heard = self._seen.newest_note
        return events.Spoke(agent=step.agent, round=step.round, heard=heard, compacted=self._compacted, **fields)

    async def _answer(self, step: steps.Answer) -> events.Payload:
        try:
            text, _ = await self._ask(partial(prompts.answer, step=step), schemas.answer, replies.answer)
        except (ProviderError, UnusableReply, OverBudget) as error:
            if not (isinstance(error, UnusableReply) and (text := error.prose)):
                return events.Passed(agent=step.agent, task="answer", number=step.note.seq, why=str(error))
        return events.Answered(agent=step.agent, note=step.note.seq, to=step.note.by, text=text)

    async def _summarize(self, step: steps.Summarize) -> events.Payload:
        read = partial(replies.summary, self._seen, step.round)
        try:
            summary, _ = await self._ask(partial(prompts.summary, step=step), schemas.summary, read)
        except (ProviderError, UnusableReply) as error:
            return events.Passed(agent=self._member.name, task="summary", number=step.round, why=str(error))
        return summary.model_copy(update={"covers": self._seen.seq})

    async def _compact(self, step: steps.Compact) -> events.Payload:
        state, covers = self._seen, 0

        def messages(room: int) -> list[Message]:
            nonlocal covers
            composed, covers = secretary(state, step.up_to, room)
            return composed

        request = Request(self._payer(), state.classroom.model_of(self._member), messages, schemas.points)
        try:
            points, _ = await ask_for(self._services.door, request, replies.points)
        except (ProviderError, UnusableReply) as error:
            if step.needed and not state.closed:  # A verdict can do without: it falls back to the count.
                raise ProviderError(f"The talk has outgrown a model, and could not be compacted. {error}") from error
            return events.Passed(agent=self._member.name, task="compaction", number=state.round, why=str(error))
        return events.Compacted(covers=covers, points=points)

    async def _conclude(self) -> events.Payload:
        state, usage = self._seen, partial(self._services.ledger.usage, self._session.id)
        try:
            schema, read = partial(schemas.verdict, state), partial(replies.verdict, state)
            (reasoning, themes), reply = await self._ask(prompts.verdict, schema, read)
            verdict = conclude(state, reasoning, themes, await usage(), starter=reply.starter)
        except (UnusableReply, OverBudget, TooLong) as error:
            verdict = conclude(state, str(error), [], await usage(), starter=False)
        return events.Concluded(agent=self._member.name, verdict=verdict)

    async def _ask(
        self,
        prompt: Callable[[State], Prompt],
        schema: Callable[[bool], schemas.Schema],
        read: Callable[[replies.Fields], T],
    ) -> tuple[T, Reply]:
        def messages(room: int) -> list[Message]:
            self._seen = self._session.state
            composed, self._compacted = prompt(self._seen).fit(self._background, room)
            return composed

        model = self._seen.classroom.model_of(self._member)
        request = Request(self._payer(), model, messages, schema, self._member.temperature)
        try:
            return await ask_for(self._services.door, request, read)
        except TooLong:
            uncovered = View.compact(self._seen, prompt(self._seen).reads_to).said
            if uncovered and not (self._seen.out_of_budget or self._seen.cannot_compact):
                raise _NeedsCompaction(uncovered[-1].seq) from None
            raise

    def _payer(self) -> Payer:
        state, member = self._session.state, self._member
        own_cap = member.budget if isinstance(member, Agent) else None
        payer = Payer(self._step.key, member.name, state.start.channel, state.id, state.budget, own_cap)
        verdict_to_come = not (state.verdict or isinstance(self._step, steps.Conclude))
        return replace(payer, keep_back=partial(self._verdict_charge, payer)) if verdict_to_come else payer

    def _verdict_charge(self, payer: Payer) -> Charge:
        state, door = self._session.state, self._services.door
        name = state.classroom.model_of(state.classroom.moderator)
        prompt = prompts.verdict(state)
        request = Request(
            payer, name, lambda room: prompt.fit(self._background, room)[0], partial(schemas.verdict, state)
        )
        now = door.worst_case(request)
        tokens = (now.input_tokens + TURN_ALLOWANCE * len(state.classroom.agents), now.output_tokens)
        return Charge(*tokens, door.catalog.get(name).cost(*tokens))
