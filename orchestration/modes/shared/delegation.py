"""Handing a step to a member that is a classroom, and taking its report as that member's word."""

import secrets
from collections.abc import Callable

from orchestration.calling.caller import Caller
from orchestration.log.events import Delegated, Passed, Payload
from orchestration.log.state import State
from orchestration.log.verdict import Verdict
from orchestration.models.ledger import OverBudget
from orchestration.prompts.values import Fields
from orchestration.text import words


async def delegate(
    caller: Caller,
    question: str,
    given: str,
    take: Callable[[Verdict, Fields], Payload],
    go_without: Callable[[str], Payload] | None = None,
) -> Payload:
    """The step runs twice: to start the nested session, and once it has reported.

    `take` is given its verdict and the fields of any contribution. With no verdict, the member misses its turn.
    """
    state, agent = caller.state, caller.agent
    child = state.child_for(caller.step.key)
    if not (child and child.report):
        await caller.services.ledger.keep_back(caller.payer())
        handed: Fields = {"agent": agent.name, "step": caller.step.key, "question": question, "given": given}
        return Delegated(**handed, child=secrets.token_hex(5), heard=state.newest_note)
    report, verdict = child.report, child.report.verdict
    if verdict and (verdict.result or verdict.standing != "result"):
        return take(verdict, caller.signature() | _said(verdict) | {"heard": child.delegated.heard})
    if report.out_of_budget == "above":
        raise OverBudget("agent" if agent.budget else "above" if state.start.above else "session")
    if report.out_of_budget in ("channel", "month"):
        raise OverBudget(report.out_of_budget)
    if go_without:
        return go_without(report.why)
    return Passed(agent=agent.name, task="turn", number=state.round, why=report.why)


def part_of(state: State, *asked: str) -> str:
    """The question for a session that does one piece of this one."""
    return "\n".join([*filter(None, asked), f"This is part of: {words.clip(state.start.question, 2000)}"])


def _said(verdict: Verdict) -> Fields:
    sure = [each.confidence for each in verdict.conclusions if each.confidence is not None]
    # Its whiteboard was its own, so its claims come up without their keys.
    claims = {c.text: c.model_copy(update={"key": ""}) for each in verdict.conclusions for c in each.claims}
    return {"text": _report_text(verdict), "confidence": min(sure, default=None), "claims": [*claims.values()]}


def _report_text(verdict: Verdict) -> str:
    """All that the session above ever sees. It keeps the dissent and the caveats."""
    votes = verdict.count.votes if verdict.count else {option: len(held) for option, held in verdict.final_vote.items()}
    vote = ", ".join(f"{option} {number}" for option, number in votes.items())
    points = [
        *([f"Outcome: {verdict.outcome}"] if verdict.outcome else []),
        *verdict.reasons,
        *(group.title for group in verdict.ideas),
        *([f"Vote: {vote}"] if vote else []),
        *(f"Dissent, for {each.position}: {words.one_line(each.argument)}" for each in verdict.dissent),
        *(f"Risk: {risk}" for risk in verdict.risks),
        *(f"Caveat: {caveat}" for caveat in verdict.caveats),
    ]
    return "\n\n".join(filter(None, [verdict.result or verdict.upshot, "\n".join(f"- {point}" for point in points)]))
