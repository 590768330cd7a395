"""The coordinator: in each round the lead plans subtasks and workers do them. The lead's synthesis is the verdict."""

from orchestration import events
from orchestration.events import Subtask
from orchestration.modes import course, work
from orchestration.modes.work import Done
from orchestration.state import State
from orchestration.steps import Assignment, Confirm, Plan, Restate, Step


def next_steps(state: State) -> list[Step]:
    if (last := course.ending(state)) is not None:
        return last
    done, steps = walk(state)
    if state.wrap_up_seq and done and (last := course.wrap_up(state)):
        return last
    if len(done) < len(state.subtasks):
        return steps if state.classroom.parallel else steps[:1]
    if state.round == state.released_round:
        return [course.open_round(state)]
    if not state.plans or state.plans[-1].seq < state.round_seq:
        return [Plan(key=f"plan:{state.round_seq}")]
    return [course.next_round(state) if state.plans[-1].payload.subtasks else course.close(state, "completed")]


def walk(state: State) -> tuple[dict[str, Done], list[Step]]:
    """The subtasks that are done, and the steps of those that can go on. A plan lists each after what it needs."""
    done: dict[str, Done] = {}
    steps: list[Step] = []
    for subtask in state.subtasks:
        if all(need in done for need in subtask.after):
            standing = _progress(state, subtask, [done[need] for need in subtask.after])
            if isinstance(standing, Done):
                done[subtask.id] = standing
            else:
                steps += standing
    return done, steps


def _progress(state: State, subtask: Subtask, inputs: list[Done]) -> Done | list[Step]:
    agent = state.classroom.agent(subtask.agent)
    if agent.name in state.sitting_out and state.available:
        agent = max(state.available, key=lambda other: subtask.skill in other.skills)
    said = [each for each in state.read_backs if each.subtask == subtask.id]
    if state.classroom.read_back and not agent.classroom and len(said) < 2:
        if not said:
            return [Restate(key=f"restate:{subtask.id}:{agent.name}", agent=agent.name, subtask=subtask)]
        return [Confirm(key=f"confirm:{subtask.id}", subtask=subtask, restated=said[0].text)]
    corrections = [f"The lead adds: {each.text}" for each in said if isinstance(each, events.Confirmed) and each.text]
    assignment = Assignment(
        id=subtask.id,
        agent=agent.name,
        title=f"{subtask.id}: {subtask.title}",
        instruction=" ".join([f"Do this subtask, and no other: {subtask.title}. {subtask.instruction}", *corrections]),
        inputs=work.usable(inputs),
        min_confidence=0 if agent.classroom else state.classroom.min_confidence,
    )
    return work.progress(state, assignment)
