"""Trying a model with what a session will really ask of it: a turn, and a tool call."""

from dataclasses import replace
from functools import partial

from orchestration import events, launch, steps
from orchestration.budgets.ledger import Payer
from orchestration.classrooms import Agent, Classroom
from orchestration.fold import replay
from orchestration.memory.in_session import Context, Prompt
from orchestration.models.door import Door
from orchestration.models.errors import ToolsRefused, UnusableReply
from orchestration.models.messages import Message
from orchestration.models.requests import Reply, Request
from orchestration.models.structured import ask_for
from orchestration.state import State, ToolUse
from orchestration.tasks import shapes
from orchestration.tasks.debate import prompts, replies, schemas
from orchestration.tasks.kit import Kit, read_choice
from orchestration.tools.tool import Tool

NOBODY = Payer("check", "doctor")

_AGENT = Agent(name="Pragmatist", role="Backs what the team can deliver soonest.")
_ROOM = Classroom(agents=[_AGENT, Agent(name="Skeptic", role="Looks for what could go wrong.")])
_TOOL = Tool(
    "count_bugs", "Counts a project's open bugs.", shapes.record("bugs", project={"type": "string"}), safe=True
)
_TOOL_TASK = 'Call the tool that counts open bugs, for the project "billing". Then give the count in one sentence.'


async def try_turn(door: Door, model: str) -> Reply:
    """Raises ProviderError or UnusableReply."""
    state = _framed_session(door, model)
    step = steps.Speak(key="check", agent=_AGENT.name, round=1, reads_to=state.seq)
    # A later round's schema has more in it for a provider to refuse.
    schema = partial(schemas.turn, state, replace(step, round=2), False)
    request = Request(NOBODY, model, partial(_messages, prompts.turn(state, step)), schema)
    return (await ask_for(door, request, partial(replies.turn, state, step)))[1]


async def try_tool(door: Door, model: str) -> str:
    """How the model called it. Raises ProviderError or UnusableReply."""
    state = _framed_session(door, model)
    kit, prompt = Kit(state, {_TOOL.name: _TOOL}, [], {}), Prompt(state, _AGENT, state.seq, _TOOL_TASK)
    if door.takes_tools(model):
        try:
            await _call_natively(door, model, kit, prompt)
        except ToolsRefused:
            pass
        else:
            return "called a tool"
    choose = partial(_messages, replace(prompt, task=kit.task_to_choose(prompt.task)))
    calls, _ = await ask_for(door, Request(NOBODY, model, choose, kit.schema_to_choose, own_schema=True), read_choice)
    _check(kit.requested(_AGENT, "check", calls, None))
    return "called a tool through a schema"


async def _call_natively(door: Door, model: str, kit: Kit, prompt: Prompt) -> None:
    request = Request(NOBODY, model, partial(_messages, prompt), tools=kit.definitions())
    reply = await door.ask(request)
    requested = _check(kit.requested(_AGENT, "check", reply.calls, reply.echo))
    # Sending the result back is where models that reason refuse.
    uses = [ToolUse(_AGENT.name, "check", 0, call, reply.echo, result=_returned(call)) for call in requested.calls]
    used = replace(kit, uses=uses, reasoning={"": reply.reasoning})
    await door.ask(replace(request, messages=lambda room: request.messages(room) + used.as_messages(room)))


def _returned(call: events.ToolCall) -> events.ToolReturned:
    return events.ToolReturned(call=call.id, error=None, text="7", ran=True)


def _check(requested: events.ToolsRequested) -> events.ToolsRequested:
    if all(call.refusal for call in requested.calls):
        raise UnusableReply("It was asked to call a tool, and did not.")
    return requested


def _messages(prompt: Prompt, room: int) -> list[Message]:
    return prompt.fit(Context(), room)[0]


def _framed_session(door: Door, model: str) -> State:
    room, by = _ROOM.model_copy(update={"model": model}), events.Person(id="doctor", name="doctor")
    log: list[events.Payload] = [
        launch.started(door, room, {}, room.budget, "Should we ship on Friday?", by=by, classroom_name="check"),
        events.Framed(agent=room.moderator.name, open_ended=False, options=["Yes", "No"], questions=[]),
    ]
    return replay([events.Event(str(seq), "check", seq, 0, payload) for seq, payload in enumerate(log, start=1)])
