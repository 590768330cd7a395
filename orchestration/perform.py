"""Carrying out one step: one question to a model, and the event that comes of it."""

from collections.abc import Callable
from functools import partial
from typing import assert_never

from orchestration import events, prompts, replies, schemas, steps, tally
from orchestration.classrooms import Agent
from orchestration.conclusion import conclude
from orchestration.models.door import Door, Request
from orchestration.models.errors import ProviderError, UnusableReply
from orchestration.models.provider import Message
from orchestration.models.structured import ask_for
from orchestration.sessions import Session
from orchestration.state import State
from orchestration.text import options


async def perform(step: steps.Step, session: Session, door: Door) -> events.Payload:
    """Raises ProviderError only where the session cannot go on without the reply."""
    match step:
        case steps.Record():
            return step.payload
        case steps.Frame():
            return await _frame(step, session, door)
        case steps.Speak():
            return await _speak(step, session, door)
        case steps.Answer():
            return await _answer(step, session, door)
        case steps.Summarize():
            return await _summarize(step, session, door)
        case steps.Conclude():
            return await _conclude(step, session, door)
        case _:
            assert_never(step)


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


def _request(
    step: steps.Step,
    session: Session,
    member: Agent,
    prompt: Callable[[State], list[Message]],
    schema: Callable[[bool], schemas.Schema],
) -> Request:
    model = session.state.classroom.model_of(member)
    return Request(session.id, step.key, member.name, model, lambda: prompt(session.state), schema, member.temperature)


async def _frame(step: steps.Frame, session: Session, door: Door) -> events.Payload:
    state = session.state
    request = _request(step, session, state.classroom.moderator, prompts.frame, partial(schemas.frame, state))
    try:
        return (await ask_for(door, request, partial(replies.frame, state)))[0]
    except UnusableReply:  # The agents' own positions become the options.
        return replies.frame(state, {"options": []})


async def _speak(step: steps.Speak, session: Session, door: Door) -> events.Payload:
    state = session.state
    heard = 0

    def prompt(now: State) -> list[Message]:
        nonlocal heard
        heard = now.newest_note
        return prompts.turn(now, step)

    has_spoken = step.agent in tally.latest_positions(state)
    schema = partial(schemas.turn, state, state.options(step.reads_to), has_spoken)
    request = _request(step, session, state.classroom.member(step.agent), prompt, schema)
    spoke = partial(events.Spoke, agent=step.agent, round=step.round)
    try:
        fields, reply = await ask_for(door, request, partial(replies.turn, state))
    except (ProviderError, UnusableReply) as error:
        if isinstance(error, UnusableReply) and error.prose:  # Worth reading, though it casts no vote.
            return spoke(text=error.prose, heard=heard, model=door.label(request.model))
        return events.Passed(agent=step.agent, task="turn", number=step.round, why=str(error))
    return spoke(**fields, heard=heard, model=reply.model, starter=reply.starter)


async def _answer(step: steps.Answer, session: Session, door: Door) -> events.Payload:
    member = session.state.classroom.member(step.agent)
    request = _request(step, session, member, partial(prompts.answer, step=step), schemas.answer)
    try:
        text, _ = await ask_for(door, request, replies.answer)
    except (ProviderError, UnusableReply) as error:
        if not (isinstance(error, UnusableReply) and (text := error.prose)):
            return events.Passed(agent=step.agent, task="answer", number=step.note.seq, why=str(error))
    return events.Answered(agent=step.agent, note=step.note.seq, to=step.note.by, text=text)


async def _summarize(step: steps.Summarize, session: Session, door: Door) -> events.Payload:
    moderator = session.state.classroom.moderator
    request = _request(step, session, moderator, partial(prompts.summary, step=step), schemas.summary)
    try:
        return (await ask_for(door, request, partial(replies.summary, session.state, step.round)))[0]
    except (ProviderError, UnusableReply) as error:
        return events.Passed(agent=moderator.name, task="summary", number=step.round, why=str(error))


async def _conclude(step: steps.Conclude, session: Session, door: Door) -> events.Payload:
    state = session.state
    moderator = state.classroom.moderator
    request = _request(step, session, moderator, prompts.verdict, partial(schemas.verdict, state))
    try:
        (reasoning, themes), reply = await ask_for(door, request, partial(replies.verdict, state))
        verdict = conclude(state, reasoning, themes, await door.usage(session.id), starter=reply.starter)
    except UnusableReply:
        verdict = conclude(state, None, [], await door.usage(session.id), starter=False)
    return events.Concluded(agent=moderator.name, verdict=verdict)
