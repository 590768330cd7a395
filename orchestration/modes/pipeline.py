"""The pipeline: each stage works on what the stages before it made."""

from graphlib import TopologicalSorter

from orchestration.classrooms import Agent, Classroom
from orchestration.graphs import find_cycle
from orchestration.modes import course, work
from orchestration.modes.work import Done
from orchestration.state import State
from orchestration.steps import Assignment, Step
from orchestration.text.words import names_in


def next_steps(state: State) -> list[Step]:
    if (last := course.ending(state)) is not None:
        return last
    done, steps = walk(state)
    if len(done) == len(state.classroom.agents):
        return [course.close(state, "completed")]
    if state.wrap_up_seq and done and (last := course.wrap_up(state)):
        return last
    if not (steps or state.holds or state.board.conflicts):  # All that is left needs an agent that sits out.
        return [course.close_for_budget(state, "agent")]
    return steps if state.classroom.parallel else steps[:1]


def walk(state: State) -> tuple[dict[str, Done], list[Step]]:
    """The stages that are done, and the steps of those that can go on."""
    needs = graph(state.classroom)
    done: dict[str, Done] = {}
    upstream: dict[str, list[str]] = {}
    steps: dict[str, list[Step]] = {}
    for name in TopologicalSorter(needs).static_order():
        upstream[name] = list(dict.fromkeys(each for need in needs[name] for each in (*upstream[need], need)))
        if not all(need in done for need in needs[name]):
            continue
        inputs = [done[need] for need in needs[name]]
        earlier = [done[each] for each in upstream[name] if each not in needs[name]]
        standing = work.progress(state, _assignment(state, state.classroom.agent(name), inputs, earlier))
        if isinstance(standing, Done):
            done[name] = standing
        elif name not in state.sitting_out:
            steps[name] = standing
    return done, [step for name in needs for step in steps.get(name, [])]


def graph(classroom: Classroom) -> dict[str, tuple[str, ...]]:
    """A stage without `after` follows the one listed before it, unless that one waits for it."""
    needs = {agent.name: agent.after or () for agent in classroom.agents}
    for before, agent in zip(classroom.agents, classroom.agents[1:], strict=False):
        if agent.after is None and not find_cycle(needs | {agent.name: (before.name,)}):
            needs[agent.name] = (before.name,)
    return needs


def last_stages(classroom: Classroom) -> list[str]:
    needs = graph(classroom)
    return [name for name in needs if not any(name in needed for needed in needs.values())]


def sent_back_to(state: State) -> list[str]:
    names = [agent.name for agent in state.classroom.agents]
    note = state.sent_back.text if state.sent_back else ""
    # Only as it is spelt: "more options" is no call for the stage Options.
    return [name for name in names_in(note, names) if name in note] or last_stages(state.classroom)


def _assignment(state: State, agent: Agent, inputs: list[Done], earlier: list[Done]) -> Assignment:
    since = [each.product.seq for each in inputs]
    if state.sent_back and agent.name in sent_back_to(state):
        since.append(state.sent_back.seq)
    return Assignment(
        id=agent.name,
        agent=agent.name,
        title=agent.name,
        instruction="Do what your role says for the question, and nothing that is another's part.",
        inputs=work.usable(inputs),
        earlier=work.usable(earlier),
        since=max(since, default=0),
        needs_approval=agent.approval or state.classroom.approval == "every_round",
    )
