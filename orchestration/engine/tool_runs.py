"""Running one tool call. An approved one is marked as started first, so it can never run twice."""

import time

from orchestration.calling import file_tools
from orchestration.calling.caller import Caller
from orchestration.engine import searching
from orchestration.engine.schedule import next_steps
from orchestration.log import events, steps
from orchestration.log.state import State
from orchestration.text import words
from orchestration.tools.sandbox.job import MOST_TOOL_CALLS, Job
from orchestration.tools.sources import PYTHON
from orchestration.tools.tool import Arguments, Output, ToolError, shortened
from orchestration.tools.toolbox import check_arguments

RESULT_CHARACTERS = 6000


async def run(caller: Caller, step: steps.RunTool) -> events.Payload:
    call, toolbox = step.call, caller.services.toolbox
    if caller.state.tool_use(call.id).started:
        return _unknown(caller, call, "Homeroom was cut off while it ran.")
    if call.tool in (file_tools.SEARCH, file_tools.READ) and call.tool not in caller.agent.tools:
        return await _look_in_files(caller, call)
    found, missing = await toolbox.resolve([call.tool])
    if missing:
        return events.ToolReturned(call=call.id, error="Unavailable", text=missing[call.tool], ran=False)
    if call.safe and not found[call.tool].safe:
        return events.ToolReturned(call=call.id, error="NotRun", text="It now needs approval. Ask again.", ran=False)
    if not (call.safe or await _claim(caller, step)):
        return _unknown(caller, call, "Another process had started it.")
    inner: list[str] = []
    try:
        output = await (
            _run_code(caller, call, inner) if call.tool == PYTHON else toolbox.call(call.tool, call.arguments)
        )
    except ToolError as error:
        if error.in_doubt and not call.safe:
            return _unknown(caller, call, str(error))
        return events.ToolReturned(call=call.id, error=error.kind, text=_tidy(str(error)), ran=True, inner=inner)
    made = await caller.services.files.keep(caller.state.id, output.files)
    saved = f"\nSaved for the team: {', '.join(output.files)}" if made else ""
    text = _tidy(output.text) + saved or "(No output.)"
    hours = found[call.tool].expires_hours
    about = {"files": made, "inner": inner, "expires_at": hours and time.time() + hours * 3600}
    return events.ToolReturned(call=call.id, error=None, text=text, ran=True).model_copy(update=about)


async def _look_in_files(caller: Caller, call: events.ToolCall) -> events.Payload:
    try:
        excerpts = await searching.run_tool(caller, call)
    except ToolError as error:
        return events.ToolReturned(call=call.id, error=error.kind, text=str(error), ran=True)
    return events.ToolReturned(call=call.id, error=None, text="", ran=True, excerpts=excerpts)


async def _claim(caller: Caller, step: steps.RunTool) -> bool:
    claimed = False

    def mark(state: State) -> events.Payload | None:
        nonlocal claimed
        wanted = any(each.key == step.key for each in next_steps(state))
        claimed = wanted and not state.tool_use(step.call.id).started
        return events.ToolStarted(call=step.call.id) if claimed else None

    await caller.session.append(mark)
    return claimed and not caller.session.forgotten


def _unknown(caller: Caller, call: events.ToolCall, why: str) -> events.Payload:
    if caller.session.state.ended:  # Nobody is left to ask.
        return events.ToolReturned(call=call.id, error="Unknown", text=why, ran=True)
    return events.Held(
        agent=caller.member.name,
        topic="unknown",
        subject=call.id,
        title=f"{call.tool} ({call.id})",
        why=why,
        vital=False,
    )


def _tidy(text: str) -> str:
    return words.clean(shortened(text, RESULT_CHARACTERS))


async def _run_code(caller: Caller, call: events.ToolCall, inner: list[str]) -> Output:
    toolbox, tries = caller.services.toolbox, 0

    async def call_tool(name: str, arguments: Arguments) -> str:
        nonlocal tries
        tries += 1
        if tries > MOST_TOOL_CALLS:
            raise ToolError("TooManyCalls", f"One run may make {MOST_TOOL_CALLS} calls.")
        if name not in caller.agent.tools or name == PYTHON:
            raise ToolError("NotGranted", f"You have no tool “{words.clip(str(name), 60)}” that code can call.")
        found, missing = await toolbox.resolve([name])
        if missing:
            raise ToolError("Unavailable", missing[name])
        if not found[name].safe or await caller.in_fork():
            raise ToolError("NeedsApproval", f"{name} needs a person's approval, so call it directly.")
        check_arguments(found[name], arguments)
        inner.append(name)
        return (await toolbox.call(name, arguments)).text

    files = await caller.services.files.for_code(await caller.lineage())
    return await toolbox.sandbox.run(Job(str(call.arguments["code"]), files, call_tool))
