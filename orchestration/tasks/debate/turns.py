"""Framing, giving the floor, speaking, answering a person, and summing up."""

from functools import partial

from orchestration import events, steps, tally
from orchestration.budgets.ledger import OverBudget
from orchestration.models.errors import ProviderError, UnusableReply
from orchestration.tasks import fields, ground
from orchestration.tasks.caller import Caller, Question
from orchestration.tasks.debate import prompts, replies, schemas
from orchestration.tasks.fields import Fields


async def frame(caller: Caller, _: steps.Frame) -> events.Payload:
    state = caller.state
    try:
        return await caller.ask(Question(prompts.frame, partial(schemas.frame, state), partial(replies.frame, state)))
    except UnusableReply:  # The agents' own positions become the options.
        return replies.frame(state, {"options": []})


async def choose(caller: Caller, step: steps.Choose) -> events.Payload:
    """If the moderator names nobody, the turn goes to whoever has waited longest."""
    names = [*step.among, *([schemas.PEOPLE] if step.people_too else [])]
    question = Question(partial(prompts.choice, step=step), partial(schemas.choice, names), dict)
    try:
        reply = await caller.ask(question)
    except (ProviderError, UnusableReply) as error:
        reply = {"next": error.prose if isinstance(error, UnusableReply) else ""}
    named, asks = fields.name_among(reply.get("next") or reply, names), fields.line(reply.get("question"))
    if named == schemas.PEOPLE and asks:
        return events.FloorGiven(agent=caller.member.name, to=None, question=asks)
    to = named if named in step.among else step.among[0]
    return events.FloorGiven(agent=caller.member.name, to=to, question=asks if to == named else "")


async def speak(caller: Caller, step: steps.Speak) -> events.Payload:
    state = caller.state

    def read(reply: Fields) -> Fields | None:
        if not (turn := replies.turn(state, step, reply)):
            return None
        return turn | ground.read(reply, caller.state, step.agent, step.reads_to)

    schema = partial(schemas.turn, state, step, step.agent in tally.latest_positions(state))
    why = ""
    try:
        said = await caller.ask(Question(partial(prompts.turn, step=step), schema, read))
    except (ProviderError, UnusableReply) as error:
        # Plain prose is worth reading, though it casts no vote.
        said, why = {"text": error.prose} if isinstance(error, UnusableReply) and error.prose else None, str(error)
    if step.cuts_in_on and (why or not said):
        return events.Passed(agent=step.agent, task="cut_in", number=step.cuts_in_on, why=why)
    if not said:
        return events.Passed(agent=step.agent, task="turn" if why else "pass", number=step.round, why=why)
    return events.Spoke(**caller.signature() | said, cut_in=bool(step.cuts_in_on))


async def answer(caller: Caller, step: steps.Answer) -> events.Payload:
    try:
        text = await caller.ask(Question(partial(prompts.answer, step=step), schemas.answer, replies.answer))
    except (ProviderError, UnusableReply, OverBudget) as error:
        if not (isinstance(error, UnusableReply) and (text := error.prose)):
            return events.Passed(agent=step.agent, task="answer", number=step.note.seq, why=str(error))
    return events.Answered(agent=step.agent, note=step.note.seq, to=step.note.by, text=text)


async def summarize(caller: Caller, step: steps.Summarize) -> events.Payload:
    read = partial(replies.summary, caller.state, step.round)
    try:
        summary = await caller.ask(Question(partial(prompts.summary, step=step), schemas.summary, read))
    except (ProviderError, UnusableReply) as error:
        return events.Passed(agent=caller.member.name, task="summary", number=step.round, why=str(error))
    return summary.model_copy(update={"covers": caller.state.seq})
