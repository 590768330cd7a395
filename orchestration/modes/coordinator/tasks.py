"""The lead's calls: the plan, checking a read-back, and the synthesis. And the worker's read-back."""

from functools import partial

from orchestration.calling.caller import Caller, Question
from orchestration.log.events import Payload
from orchestration.log.state import State
from orchestration.log.verdict import Reasoning
from orchestration.models.errors import ProviderError, UnusableReply
from orchestration.modes.coordinator import flow, plans, prompts
from orchestration.modes.coordinator.state import Confirmed, Planned, Restated, Subtask, subtasks
from orchestration.prompts.values import Fields


async def plan(caller: Caller, _: flow.Plan) -> Payload:
    state = caller.state

    def mended(reply: Fields) -> tuple[list[Subtask], list[str]]:
        made = plans.repaired(state, [] if reply.get("done") else reply["subtasks"])
        if not (made[0] or subtasks(state)):
            raise ValueError('"subtasks" is empty')
        return made

    try:
        planned, repairs = await caller.ask(Question(prompts.plan, prompts.plan_form(state), mended))
    except UnusableReply as error:
        if not subtasks(state):
            raise ProviderError(f"{caller.member.name} gave no plan that can be used. {error}") from error
        planned, repairs = [], [f"No further plan could be read, so the synthesis follows. {error}"]
    return Planned(agent=caller.member.name, round=state.round, subtasks=planned, repairs=repairs)


async def restate(caller: Caller, step: flow.Restate) -> Payload:
    try:
        text = (await caller.ask(Question(partial(prompts.restatement, step), prompts.RESTATEMENT, dict)))[
            "restatement"
        ]
    except (ProviderError, UnusableReply) as error:
        text = f"(No restatement came. {error})"
    return Restated(agent=step.agent, subtask=step.subtask.id, text=text)


async def confirm(caller: Caller, step: flow.Confirm) -> Payload:
    def correction(reply: Fields) -> str:
        if not (reply["understood"] or reply["correction"]):
            raise ValueError('"correction" is missing or empty')
        return "" if reply["understood"] else str(reply["correction"])

    try:
        text = await caller.ask(Question(partial(prompts.confirmation, step), prompts.CONFIRMATION, correction))
    except (ProviderError, UnusableReply):
        text = "The read-back could not be checked. Keep to the instruction as it is written."
    return Confirmed(agent=caller.member.name, subtask=step.subtask.id, text=text)


def synthesis(_: State) -> Question[tuple[Reasoning, str]]:
    return Question(prompts.synthesis, prompts.SYNTHESIS, lambda reply: (Reasoning(**reply), reply["synthesis"]))
