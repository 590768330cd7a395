"""Writing the verdict, in any mode."""

from functools import partial
from typing import Any

from orchestration import conclusion, events, results, steps
from orchestration.budgets.ledger import OverBudget
from orchestration.models.errors import TooLong, UnusableReply
from orchestration.state import State
from orchestration.tasks import coordinator
from orchestration.tasks.caller import Caller, Question
from orchestration.tasks.debate import prompts, replies, schemas


def last_question(state: State) -> Question[Any] | None:
    """A pipeline's or review's verdict is put together by code alone."""
    if state.classroom.mode == "debate":
        return Question(prompts.verdict, partial(schemas.verdict, state), partial(replies.verdict, state))
    return coordinator.SYNTHESIS if state.classroom.mode == "coordinator" else None


async def conclude(caller: Caller, _: steps.Conclude) -> events.Payload:
    state, question = caller.state, last_question(caller.state)
    try:
        written = await caller.ask(question) if question else ""
    except (UnusableReply, OverBudget, TooLong) as error:
        written = str(error)
    usage = await caller.services.ledger.usage(state.id)
    build = conclusion.conclude if state.classroom.mode == "debate" else results.result
    return events.Concluded(agent=caller.member.name, verdict=build(state, usage, written, starter=caller.starter))
