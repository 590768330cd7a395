"""What a coordinator's session wants next."""

from dataclasses import dataclass

from orchestration.log.events import Produced
from orchestration.log.state import State
from orchestration.log.steps import AgentStep, Step
from orchestration.modes.coordinator.state import (
    Confirmed,
    CoordinatorKeys,
    Planned,
    Restated,
    Subtask,
    skills,
    subtasks,
)
from orchestration.modes.shared import assignments, rounds
from orchestration.modes.shared.assignments import Assignment, Done


class Plan(Step):
    """The lead splits what is left into subtasks."""

    reads_files = True


@dataclass(frozen=True, kw_only=True)
class Restate(AgentStep):
    """A worker says what it will deliver."""

    subtask: Subtask


@dataclass(frozen=True, kw_only=True)
class Confirm(Step):
    """The lead says whether that is what it meant."""

    subtask: Subtask
    restated: str


def next_steps(state: State) -> list[Step]:
    if rounds.is_ending(state):
        return rounds.last_steps(state)
    done, steps = walk(state)
    if state.wrap_up_seq and done and not state.reports_due:
        return [rounds.close(state, "wrapped_up")]
    if len(done) < len(subtasks(state)):
        return assignments.at_once(state, steps)
    if state.round == state.released_round:
        return [rounds.open_round(state)]
    if state.last_seq(Planned) < state.round_seq:
        return [Plan(key=f"plan:{state.round_seq}")]
    return [rounds.next_round(state) if state.payloads(Planned)[-1].subtasks else rounds.close(state, "completed")]


def walk(state: State) -> tuple[dict[str, Done], list[Step]]:
    """The subtasks that are done, and the steps of those that can go on. A plan lists each after what it needs."""
    done: dict[str, Done] = {}
    steps: list[Step] = []
    for subtask in subtasks(state):
        if all(need in done for need in subtask.after):
            standing = _progress(state, subtask, [done[need] for need in subtask.after])
            if isinstance(standing, Done):
                done[subtask.id] = standing
            else:
                steps += standing
    return done, steps


def results(state: State) -> tuple[tuple[Produced, ...], list[Subtask]]:
    """The accepted ones, and the subtasks that have none."""
    products = assignments.usable(walk(state)[0].values())
    return products, [task for task in subtasks(state) if task.id not in {product.task for product in products}]


def _progress(state: State, subtask: Subtask, inputs: list[Done]) -> Done | list[Step]:
    agent, keys = state.classroom.agent(subtask.agent), state.classroom.own(CoordinatorKeys)
    if agent.name in state.sitting_out and state.available:
        agent = max(state.available, key=lambda other: subtask.skill in skills(other))
    restated = [each.text for each in state.payloads(Restated) if each.subtask == subtask.id]
    confirmed = [each.text for each in state.payloads(Confirmed) if each.subtask == subtask.id]
    if keys.read_back and not (agent.classroom or confirmed):
        if not restated:
            return [Restate(key=f"restate:{subtask.id}:{agent.name}", agent=agent.name, subtask=subtask)]
        return [Confirm(key=f"confirm:{subtask.id}", subtask=subtask, restated=restated[0])]
    corrections = [f"The lead adds: {text}" for text in confirmed if text]
    assignment = Assignment(
        id=subtask.id,
        agent=agent.name,
        title=f"{subtask.id}: {subtask.title}",
        instruction=" ".join([f"Do this subtask, and no other: {subtask.title}. {subtask.instruction}", *corrections]),
        inputs=assignments.usable(inputs),
        min_confidence=0 if agent.classroom else keys.min_confidence,
    )
    return assignments.progress(state, assignment)
