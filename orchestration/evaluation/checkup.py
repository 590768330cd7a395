"""Trying a model with what a session will really ask of it: a turn, and a tool call."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from orchestration.calling.agent_tools import AgentTools
from orchestration.engine import launch
from orchestration.log import events
from orchestration.log.fold import replay
from orchestration.log.state import State, ToolUse
from orchestration.models.door import Door
from orchestration.models.errors import ToolsRefused, UnusableReply
from orchestration.models.ledger import Payer
from orchestration.models.requests import Reply, Request
from orchestration.models.structured import ask_for
from orchestration.modes.debate import prompts, steps, tasks
from orchestration.modes.registry import define
from orchestration.prompts import forms
from orchestration.prompts.prompt import Context, Prompt
from orchestration.tools.tool import Tool

NOBODY = Payer("check", "doctor")
_ROLES = {"Pragmatist": "Backs what the team can deliver soonest.", "Skeptic": "Looks for what could go wrong."}
_ROOM = define({"agents": [{"name": name, "role": role} for name, role in _ROLES.items()]})
_AGENT = _ROOM.agents[0]
_ARGUMENTS = forms.form("bugs", forms.Field("project", "", forms.PHRASE)).schema(False)
_TOOL = Tool("count_bugs", "Counts a project's open bugs.", _ARGUMENTS, safe=True)
_TOOL_TASK = 'Call the tool that counts open bugs, for the project "billing". Then give the count in one sentence.'


async def try_turn(door: Door, model: str) -> Reply:
    """Raises ProviderError or UnusableReply."""
    state = _framed_session(door, model)
    step = steps.Speak(key="check", agent=_AGENT.name, round=1, reads_to=state.seq)
    # A later round's schema has more in it for a provider to refuse.
    form = prompts.turn_form(state, replace(step, round=2))
    request = _request(model, prompts.turn(step, state), form)
    return (await ask_for(door, request, lambda reply: tasks.spoken(state, step, form.read(reply) | {"move": ""})))[1]


async def try_tool(door: Door, model: str) -> str:
    """How the model called it. Raises ProviderError or UnusableReply."""
    state = _framed_session(door, model)
    tools, prompt = AgentTools(state, {_TOOL.name: _TOOL}, [], {}), Prompt(state, _AGENT, _TOOL_TASK)
    form = tools.choice_form()
    if door.takes_tools(model):
        with suppress(ToolsRefused):
            await _call_natively(door, _request(model, prompt, replace(form, instructions="")), tools)
            return "called a tool"
    reply, _ = await ask_for(door, _request(model, tools.to_choose(prompt), form), form.read)
    _check(tools.requested(_AGENT, "check", reply["calls"], None))
    return "called a tool through a schema"


async def _call_natively(door: Door, request: Request, tools: AgentTools) -> None:
    request = replace(request, tools=tools.definitions())
    reply = await door.ask(request)
    requested = _check(tools.requested(_AGENT, "check", reply.calls, reply.echo))
    # Sending the result back is where models that reason refuse.
    uses = [ToolUse(_AGENT.name, "check", 0, call, reply.echo, result=_returned(call)) for call in requested.calls]
    used = replace(tools, uses=uses, reasoning={"": reply.reasoning})
    await door.ask(replace(request, messages=lambda room: request.messages(room) + used.as_messages(room)))


def _returned(call: events.ToolCall) -> events.ToolReturned:
    return events.ToolReturned(call=call.id, error=None, text="7", ran=True)


def _check(requested: events.ToolsRequested) -> events.ToolsRequested:
    if all(call.refusal for call in requested.calls):
        raise UnusableReply("It was asked to call a tool, and did not.")
    return requested


def _request(model: str, prompt: Prompt, form: forms.Form) -> Request:
    fit = partial(prompt.fit, form, Context(prompts.SETTING))
    return form.request(replace(NOBODY, agent=_AGENT.name), model, lambda room: fit(room)[0])


def _framed_session(door: Door, model: str) -> State:
    room, by = _ROOM.model_copy(update={"model": model}), events.Person(id="doctor", name="doctor")
    log: list[events.Payload] = [
        launch.started(door, room, {}, room.budget, "Should we ship on Friday?", by=by, classroom_name="check"),
        events.Framed(agent=room.moderator.name, open_ended=False, options=["Yes", "No"], questions=[]),
    ]
    return replay([events.Event(str(seq), "check", seq, 0, payload) for seq, payload in enumerate(log, start=1)])
