"""A member that is a classroom: handing it a step, keeping it in line, and taking its report as the member's word."""

import secrets

from orchestration import events, launch, steps
from orchestration.budgets.caps import Above
from orchestration.budgets.ledger import OverBudget
from orchestration.memory.in_session import Prompt
from orchestration.models.errors import ProviderError
from orchestration.state import Child, State
from orchestration.tasks import fields, review, work
from orchestration.tasks.caller import Caller
from orchestration.text import options, words
from orchestration.verdict import Verdict

Delegable = steps.Speak | steps.Work | steps.Review
_ABOVE = events.Person(id="homeroom", name="the session above")


async def delegate(caller: Caller, step: Delegable) -> events.Payload:
    child = caller.state.child_for(step.key)
    if not (child and child.report):
        await caller.services.ledger.keep_back(caller.payer())
        question, given = _brief(caller, step)
        return events.Delegated(
            agent=step.agent,
            step=step.key,
            child=secrets.token_hex(5),
            question=question,
            given=given,
            heard=caller.state.newest_note,
        )
    report = child.report
    if report.verdict and (report.verdict.result or report.verdict.standing != "result"):
        return _as_contribution(caller, step, report.verdict).model_copy(update={"heard": child.delegated.heard})
    if report.out_of_budget == "above":
        raise OverBudget("agent" if caller.agent.budget else "above" if caller.state.start.above else "session")
    if report.out_of_budget in ("channel", "month"):
        raise OverBudget(report.out_of_budget)
    if isinstance(step, steps.Work):
        return work.produced(caller, step.assignment, {"text": "", "problem": report.why})
    return events.Passed(agent=step.agent, task="turn", number=caller.state.round, why=report.why)


async def relay(caller: Caller, step: steps.Relay) -> events.Payload:
    state, child_id = caller.state, step.child.delegated.child
    sessions, relayed = (
        caller.services.sessions,
        events.Relayed(child=child_id, order=state.order, control=state.control_seq),
    )
    if step.child.relayed_seq:
        child = await sessions.get(child_id)
    else:
        try:  # Also in order to stop it: an earlier try may have started it unrecorded.
            child = await sessions.create(_started(caller, step.child), child_id, session_id=child_id)
        except ProviderError:  # Its model is gone from the config.
            if state.order != "stop":
                raise
            return relayed

    def obey(below: State) -> events.Payload | None:
        halted = below.paused_seq or below.failure
        if below.ended:
            return None
        if state.order == "stop":
            return events.Stopped(by=state.stopped_by or _ABOVE)
        if state.order == "pause":
            return None if halted else events.Interrupted(by=_ABOVE)
        if state.order == "wrap_up" and not (below.wrap_up_seq or below.closed):
            return events.WrappedUp(by=_ABOVE)
        return events.Resumed(by=_ABOVE) if halted else None

    await child.append(obey)
    return relayed


async def tell(caller: Caller, step: steps.Tell) -> events.Payload:
    state = caller.state
    own = state.classroom.approvers if state.open_requests else ()
    deciders = (*own, *(each for child in state.children if child.open for each in child.deciders))
    news: events.Payload = events.ChildWaits(child=state.id, waiting=step.standing == "waiting", deciders=deciders)
    if step.standing == "done":
        ended = f"was stopped by {state.stopped_by.name}" if state.stopped_by else "ended with no result"
        why = state.failure or f"Its session {ended}."
        news = events.Reported(
            child=state.id,
            verdict=state.verdict,
            why=why,
            out_of_budget=state.out_of_budget,
            tools=state.tool_records,
            files=state.files_made,
        )
    parent = await caller.services.sessions.get(state.start.above[-1].session)
    await parent.append(lambda _: news, f"{state.id}:{'done' if step.standing == 'done' else state.seq}")
    return events.Told(standing=step.standing)


def _started(caller: Caller, child: Child) -> events.Started:
    state, start, delegated = caller.state, caller.state.start, child.delegated
    member = state.classroom.agent(delegated.agent)
    classroom = start.nested[name := member.classroom or ""]
    classroom = classroom.model_copy(update={"approvers": classroom.approvers or state.classroom.approvers})
    above = Above(session=state.id, member=member.name, budget=state.budget, member_budget=member.budget)
    return launch.started(
        caller.services.door,
        classroom,
        start.nested,
        classroom.budget,
        delegated.question,
        classroom_name=name,
        by=start.by,
        channel=start.channel,
        brief=start.brief,
        given=delegated.given,
        above=[*start.above, above],
    )


def _brief(caller: Caller, step: Delegable) -> tuple[str, str]:
    """The nested session's question, and what it is given to work on."""
    state, role = caller.state, caller.agent.role
    whole = f"This is part of: {words.clip(state.start.question, 2000)}"
    if isinstance(step, steps.Review):
        return f"Pass or Reject for this draft? {role}\n{whole}", review.material(state, step)
    if isinstance(step, steps.Speak):
        talk = Prompt(state, caller.member, step.reads_to, "").talk()
        return (
            state.start.question,
            f"You speak as one member of a larger debate, in this role: {role}\n\n{talk}".strip(),
        )
    assignment = step.assignment
    own = "" if assignment.id == step.agent else assignment.instruction
    return "\n".join(filter(None, [role, own, whole])), work.material(step)


def _as_contribution(caller: Caller, step: Delegable, verdict: Verdict) -> events.Payload:
    sure = [each.confidence for each in verdict.conclusions if each.confidence is not None]
    # Its whiteboard was its own, so its claims come up without their keys.
    claims = [*{c.text: c.model_copy(update={"key": ""}) for each in verdict.conclusions for c in each.claims}.values()]
    upshot = ": ".join(filter(None, [verdict.option, verdict.recommendation])) or verdict.outcome
    said: fields.Fields = {
        "text": _report_text(verdict, upshot),
        "confidence": min(sure, default=None),
        "claims": claims,
    }
    if isinstance(step, steps.Work):
        return work.produced(caller, step.assignment, said | {"conclusion": upshot, "data": verdict.data})
    if isinstance(step, steps.Review):
        passed = review.DECISIONS.get(next(iter(words.tokens(verdict.option or upshot)), ""), False)
        changes = [] if passed else [upshot, *verdict.reasons][: review.MOST_CHANGES]
        return events.Reviewed(**caller.signature() | said, passed=passed, changes=changes)
    ballot, ideas = caller.state.options(), [group.title for group in verdict.ideas[:3]] or [fields.phrase(upshot)]
    if caller.state.open_ended:
        return events.Spoke(**caller.signature() | said, ideas=ideas, position=ideas[0])
    position = options.match_option(verdict.option or "", ballot) or verdict.option or fields.name_among(upshot, ballot)
    return events.Spoke(**caller.signature() | said, position=position, change_reason=verdict.recommendation)


def _report_text(verdict: Verdict, upshot: str) -> str:
    """All that the session above ever sees. It keeps the dissent and the caveats."""
    vote = ", ".join(f"{option} {len(agents)}" for option, agents in verdict.final_vote.items())
    points = [
        *([f"Outcome: {verdict.outcome}"] if verdict.outcome else []),
        *verdict.reasons,
        *(group.title for group in verdict.ideas),
        *([f"Vote: {vote}"] if vote else []),
        *(f"Dissent, for {each.position}: {words.one_line(each.argument)}" for each in verdict.dissent),
        *(f"Risk: {risk}" for risk in verdict.risks),
        *(f"Caveat: {caveat}" for caveat in verdict.caveats),
    ]
    return "\n\n".join(filter(None, [verdict.result or upshot, "\n".join(f"- {point}" for point in points)]))
