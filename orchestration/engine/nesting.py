"""Starting a nested session, keeping it in line with the one above, and reporting back."""

from orchestration.calling.caller import Caller
from orchestration.classrooms.budgets import Above
from orchestration.engine import launch
from orchestration.log import events, steps
from orchestration.log.children import Child
from orchestration.log.state import State
from orchestration.models.errors import ProviderError

_ABOVE = events.Person(id="homeroom", name="the session above")


async def relay(caller: Caller, step: steps.Relay) -> events.Payload:
    state, child_id = caller.state, step.child.delegated.child
    sessions = caller.services.sessions
    relayed = events.Relayed(child=child_id, order=state.order, control=state.control_seq)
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
        if below.ended:
            return None
        if state.order == "stop":
            return events.Stopped(by=state.stopped_by or _ABOVE)
        if state.order == "pause":
            return None if below.halted else events.Interrupted(by=_ABOVE)
        if state.order == "wrap_up" and not (below.wrap_up_seq or below.closed):
            return events.WrappedUp(by=_ABOVE)
        return events.Resumed(by=_ABOVE) if below.halted else None

    await child.append(obey)
    return relayed


async def tell(caller: Caller, step: steps.Tell) -> events.Payload:
    state = caller.state
    own = state.classroom.approvers if state.approvals.open_requests else ()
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
    name = member.classroom or ""
    classroom = start.nested[name]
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
        brief_at=start.brief_at,
        given=delegated.given,
        above=[*start.above, above],
    )
