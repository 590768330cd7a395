"""The steps that a session wants now: its mode's, under the rules that hold in every mode. All of it is pure."""

from orchestration.engine import conflict_steps, evidence_steps, nesting_steps, tool_steps
from orchestration.log import events
from orchestration.log.state import State
from orchestration.log.steps import AgentStep, Answer, Compact, Compare, Recall, Record, Route, Step
from orchestration.modes.registry import mode_of


def next_steps(state: State) -> list[Step]:
    steps: list[Step] = []
    if not (state.ended or state.failure):
        steps = evidence_steps.with_expired_renewed(state, _with_room_made(state, _wanted(state)))
        steps = evidence_steps.with_files_read(state, steps)
    steps = tool_steps.with_calls(state, steps) if state.tool_uses else steps
    steps += _after_approval(state) if state.approvals.decision else []
    return [*nesting_steps.next_steps(state), *(step for step in steps if not nesting_steps.is_delegated(state, step))]


def agents_at_work(state: State) -> list[str]:
    return list(dict.fromkeys(step.agent for step in next_steps(state) if isinstance(step, AgentStep)))


def _after_approval(state: State) -> list[Step]:
    start, decision = state.start, state.approvals.decision
    if not (decision and decision.outcome == "approved"):
        return []
    if start.reopens and start.follows and not (start.origin or state.last(events.Reconciled)):
        return [
            Record(key="supersede", payload=events.Reconciled(by=decision.by, earlier=start.follows, supersedes=True))
        ]
    return [Compare(key="compare")] if start.channel and not state.last(events.Compared) else []


def _with_room_made(state: State, steps: list[Step]) -> list[Step]:
    waiting = {overflow.step: overflow.up_to for overflow in state.overflows}
    ready = [step for step in steps if step.key not in waiting]
    up_to = min((waiting[step.key] for step in steps if step.key in waiting), default=None)
    if up_to:
        ready.append(Compact(key=f"make-room:{len(state.logged(events.Compacted))}", up_to=up_to, needed=True))
    return ready


def _wanted(state: State) -> list[Step]:
    # A pause silences everyone, except a member that is asked by name during it.
    answers: list[Step] = [
        Answer(key=f"answer:{note.seq}:{agent}", agent=agent, note=note)
        for note, agent in state.owed_answers
        if note.seq > (state.paused_seq or 0)
    ]
    if state.paused_seq or state.approvals.request:
        return answers
    first: list[Step] = [Route(key="route")] if state.is_routing else []
    if state.start.channel and not (state.last(events.Recalled) or state.is_chat or state.start.above):
        first.append(Recall(key="recall"))
    if first:
        return [*answers, *first]
    # The session moves on only after answers and conflicts, so that the others get to read what came of them.
    unsettled = answers or conflict_steps.to_settle(state)
    mode = mode_of(state.classroom)
    steps = (step for step in mode.next_steps(state) if not (unsettled and isinstance(step, Record)))
    if state.wrap_up_seq and state.last_work and not (state.closed or state.out_of_budget) and state.reports_due:
        return [*answers, *(step for step in steps if step.key in state.reports_due)]  # Nothing new is begun.
    # Reading an entry again would show an agent what another has written.
    return [*answers, *([] if mode.is_blind(state) else conflict_steps.next_steps(state)), *steps]
