"""Tool calls, in every mode. A step that has asked for some is wanted again once all have an outcome."""

from orchestration.log import events
from orchestration.log.state import State, ToolUse
from orchestration.log.steps import Conclude, Record, RunTool, Step


def with_calls(state: State, wanted: list[Step]) -> list[Step]:
    open_uses = [use for use in state.tool_uses if use.result is None]
    keys, blocked = {step.key for step in wanted}, {use.step for use in open_uses}
    goes_on = not (state.ended or state.failure or state.closed)
    # An approved call that is under way is seen to its end, even through an Interrupt or a Stop.
    calls = (_next(state, use) for use in open_uses if use.step in keys or use.started or (use.call.renews and goes_on))
    if any(use.started for use in open_uses):  # The verdict is to say how it went.
        blocked |= {step.key for step in wanted if isinstance(step, Conclude)}
    return [*(step for step in wanted if step.key not in blocked), *filter(None, calls)]


def _next(state: State, use: ToolUse) -> Step | None:
    call = use.call
    ruling = {r.held.topic: r.decided for r in state.approvals.rulings if r.held.subject == call.id}

    def returned(error: str | None, text: str, *, ran: bool = False) -> Step:
        return Record(
            key=f"returned:{call.id}", payload=events.ToolReturned(call=call.id, error=error, text=text, ran=ran)
        )

    if state.approvals.is_held(call.id):
        return None
    if call.refusal:
        return returned(*call.refusal)
    if decided := ruling.get("unknown"):
        if decided.outcome == "approved":
            return returned(None, f"Its result was lost, and {decided.by.name} says that it went through.", ran=True)
        return returned("NotRun", f"It was cut off, and {decided.by.name} says that it did not go through.")
    decided = ruling.get("tool")
    if call.safe or (decided and decided.outcome == "approved"):
        return RunTool(key=f"run:{call.id}", agent=use.agent, call=call, after_shown=0 if use.started else 1)
    if decided:
        return returned("Rejected", f"{decided.by.name} did not allow this call. {decided.note}".strip())
    held = events.Held(
        agent=use.agent, topic="tool", subject=call.id, title=f"{call.tool} ({call.id})", why="", vital=False
    )
    return Record(key=f"hold:{call.id}", payload=held)
