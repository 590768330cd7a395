"""Carrying out one step, whichever mode wanted it, and the event that comes of it."""

from orchestration.calling import citations
from orchestration.calling.caller import Caller, NeedsCompaction, NeedsTools, Services
from orchestration.engine import (
    answering,
    attachments,
    batching,
    concluding,
    conflicts,
    nesting,
    routing,
    searching,
    secretary,
    tool_runs,
)
from orchestration.log import events, steps
from orchestration.models.ledger import OverBudget
from orchestration.modes.mode import Task
from orchestration.modes.registry import mode_of
from orchestration.sessions.session import Session

_TASKS: dict[type[steps.Step], Task] = {
    steps.Recall: lambda caller, _: caller.services.memory.recall(caller.state, caller.payer()),
    steps.Route: routing.route,
    steps.Compare: lambda caller, _: caller.services.memory.rivals_of(caller.state),
    steps.Answer: answering.answer,
    steps.Compact: secretary.compact,
    steps.Reread: conflicts.reread,
    steps.Arbitrate: conflicts.arbitrate,
    steps.RunTool: tool_runs.run,
    steps.TakeIn: attachments.take_in,
    steps.Search: searching.search_files,
    steps.Relay: nesting.relay,
    steps.Tell: nesting.tell,
    steps.Conclude: concluding.conclude,
}


async def perform(step: steps.Step, session: Session, services: Services) -> events.Payload:
    """Raises ProviderError only where the session cannot go on without the reply."""
    if isinstance(step, steps.Record):
        return step.payload
    mode = mode_of(session.state.classroom)
    caller = Caller(step, session, services, mode.setting, mode.closing)
    await caller.wait_for_files()
    calls_a_model = isinstance(step, steps.Turn) or type(step) in mode.tasks
    if calls_a_model and await batching.is_foreseen(session.state, services):
        return batching.batched(session.state)
    try:
        result = await (_TASKS.get(type(step)) or mode.tasks[type(step)])(caller, step)
    except NeedsTools as needs:
        return needs.requested
    except NeedsCompaction as overflow:
        return events.Overflowed(step=step.key, up_to=overflow.up_to)
    except OverBudget as over:
        share = None if caller.is_batched else batching.share_of_the_price(session.state.classroom, services.door)
        # If another step has turned to batches meanwhile, this is dropped, and the step runs again.
        if share and not session.state.start.above and (share <= over.affordable_share or session.state.batched):
            return batching.batched(session.state)
        return events.OutOfBudget(scope=over.scope, member=caller.member.name)
    if isinstance(result, citations.Said) and caller.member in caller.state.classroom.callers:
        return citations.grounded(result, await caller.lineage(), step.key, caller.withheld, await caller.known())
    return result
