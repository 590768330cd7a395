"""Carrying out one step, whichever mode wanted it, and the event that comes of it."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from orchestration import claims, events, steps, tally
from orchestration.budgets.ledger import OverBudget
from orchestration.session import Session
from orchestration.state import State
from orchestration.tasks import (
    attachments,
    auto,
    conflicts,
    coordinator,
    evidence,
    nesting,
    review,
    secretary,
    tool_runs,
    verdicts,
    work,
)
from orchestration.tasks.caller import Caller, NeedsCompaction, NeedsTools, Services
from orchestration.tasks.debate import turns
from orchestration.text import options

_Task = Callable[[Caller, Any], Awaitable[events.Payload]]
_TASKS: dict[type[steps.Step], _Task] = {
    steps.Recall: lambda caller, _: caller.services.memory.recall_for(caller.state, caller.payer()),
    steps.Compare: lambda caller, _: caller.services.memory.rivals_of(caller.state),
    steps.Profile: auto.profile,
    steps.Frame: turns.frame,
    steps.Choose: turns.choose,
    steps.Speak: turns.speak,
    steps.Answer: turns.answer,
    steps.Summarize: turns.summarize,
    steps.Compact: secretary.compact,
    steps.Work: work.work,
    steps.Review: review.review,
    steps.Plan: coordinator.plan,
    steps.Restate: coordinator.restate,
    steps.Confirm: coordinator.confirm,
    steps.Reread: conflicts.reread,
    steps.Arbitrate: conflicts.arbitrate,
    steps.RunTool: tool_runs.run,
    steps.TakeIn: attachments.take_in,
    steps.Relay: nesting.relay,
    steps.Tell: nesting.tell,
    steps.Conclude: verdicts.conclude,
}


async def perform(step: steps.Step, session: Session, services: Services) -> events.Payload:
    """Raises ProviderError only where the session cannot go on without the reply."""
    if isinstance(step, steps.Record):
        return step.payload
    caller = Caller(step, session, services, verdicts.last_question)
    nested = isinstance(step, steps.Speak | steps.Work | steps.Review) and caller.agent.classroom
    task: _Task = nesting.delegate if nested else _TASKS[type(step)]
    try:
        result = await task(caller, step)
    except NeedsTools as needs:
        return needs.requested
    except NeedsCompaction as overflow:
        return events.Overflowed(step=step.key, up_to=overflow.up_to)
    except OverBudget as over:
        return events.OutOfBudget(scope=over.scope, member=caller.member.name)
    if isinstance(result, evidence.Said) and not nested:
        return evidence.with_evidence(result, await caller.lineage(), step.key, caller.withheld, caller.file_texts)
    return result


def settle(result: events.Payload, state: State) -> events.Payload:
    """Word a contribution as the log words things by now: two agents who propose one thing cast one vote."""
    if isinstance(result, events.Contribution):
        inherit = partial(claims.inherit, earlier=state.claims)
        result = result.model_copy(update={"claims": [*map(inherit, result.claims)]})
    if not isinstance(result, events.Spoke) or not result.position:
        return result
    if state.open_ended:
        known = tally.all_ideas(state)
        ideas = options.distinct([options.same_option(idea, known) or idea for idea in result.ideas])
        return result.model_copy(update={"ideas": ideas, "position": ideas[0]})
    position = options.same_option(result.position, state.options()) or result.position
    return result.model_copy(update={"position": position})
