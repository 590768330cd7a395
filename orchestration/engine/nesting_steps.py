"""Orders go down to nested sessions and news comes up, each as a step, so that a crash loses neither."""

from orchestration.log.events import ChildStatus, Told
from orchestration.log.state import State
from orchestration.log.steps import Relay, Step, Tell


def next_steps(state: State) -> list[Step]:
    steps: list[Step] = [
        Relay(key=f"relay:{child.delegated.child}:{state.control_seq}", child=child, after_shown=0)
        for child in state.children
        if child.open and child.relayed_seq < state.control_seq and (child.relayed_seq or not state.failure)
    ]
    told, standing = state.last(Told), _standing(state) if state.start.above else "running"
    if (told.standing if told else "running") not in ("done", standing):
        steps.append(Tell(key=f"tell:{standing}", standing=standing, after_shown=0))
    return steps


def is_delegated(state: State, step: Step) -> bool:
    child = state.child_for(step.key)
    return child is not None and child.open


def _standing(state: State) -> ChildStatus:
    # More budget can only be given above, so that failure is passed up. Any other waits for a person here.
    if state.ended or (state.failure and state.out_of_budget):
        return "done"
    return "running" if state.status == "running" else "waiting"
