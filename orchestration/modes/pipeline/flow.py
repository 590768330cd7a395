"""What a pipeline wants next."""

from graphlib import TopologicalSorter
from itertools import pairwise

from orchestration.base.graphs import find_cycle
from orchestration.classrooms.classroom import Classroom
from orchestration.classrooms.definition import Name
from orchestration.log.events import Decided
from orchestration.log.state import State
from orchestration.log.steps import Step
from orchestration.modes.shared import assignments, rounds
from orchestration.modes.shared.assignments import Assignment, Done, OutputKeys
from orchestration.text.words import names_in


class StageKeys(OutputKeys):
    after: tuple[Name, ...] | None = None
    approval: bool = False


def next_steps(state: State) -> list[Step]:
    if rounds.is_ending(state):
        return rounds.last_steps(state)
    done, steps = walk(state)
    if len(done) == len(state.classroom.agents):
        return [rounds.close(state, "completed")]
    if state.wrap_up_seq and done and not state.reports_due:
        return [rounds.close(state, "wrapped_up")]
    if not (steps or state.approvals.holds or state.board.conflicts):  # All that is left needs an agent that sits out.
        return [rounds.close_for_budget(state, "agent")]
    return assignments.at_once(state, steps)


def walk(state: State) -> tuple[dict[str, Done], list[Step]]:
    """The stages that are done, and the steps of those that can go on."""
    needs, (sent_back_at, redone) = graph(state.classroom), sent_back(state)
    done: dict[str, Done] = {}
    upstream: dict[str, list[str]] = {}
    steps: dict[str, list[Step]] = {}
    for name in TopologicalSorter(needs).static_order():
        upstream[name] = list(dict.fromkeys(each for need in needs[name] for each in (*upstream[need], need)))
        if not all(need in done for need in needs[name]):
            continue
        inputs = [done[need] for need in needs[name]]
        earlier = [done[each] for each in upstream[name] if each not in needs[name]]
        standing = assignments.progress(
            state, _assignment(state, name, inputs, earlier, sent_back_at * (name in redone))
        )
        if isinstance(standing, Done):
            done[name] = standing
        elif name not in state.sitting_out:
            steps[name] = standing
    return done, [step for name in needs for step in steps.get(name, [])]


def graph(classroom: Classroom) -> dict[str, tuple[str, ...]]:
    """A stage without `after` follows the one listed before it, unless that one waits for it."""
    written = {agent.name: agent.own(StageKeys).after for agent in classroom.agents}
    needs = {name: tuple(after or ()) for name, after in written.items()}
    for before, name in pairwise(written):
        if written[name] is None and not find_cycle(needs | {name: (before,)}):
            needs[name] = (before,)
    return needs


def sent_back(state: State) -> tuple[int, list[str]]:
    """The seq at which the verdict was last sent back, or 0, and the stages that are to be redone."""
    needs = graph(state.classroom)
    for event in reversed(state.logged(Decided)):
        if event.payload.outcome == "sent_back" and not state.approvals.subject_of(event.payload):
            # Only as it is spelt: "more options" is no call for the stage Options.
            named = [name for name in names_in(event.payload.note, list(needs)) if name in event.payload.note]
            return event.seq, named or [name for name in needs if not any(name in each for each in needs.values())]
    return 0, []


def _assignment(state: State, name: str, inputs: list[Done], earlier: list[Done], sent_back_at: int) -> Assignment:
    keys = state.classroom.agent(name).own(StageKeys)
    return Assignment(
        id=name,
        agent=name,
        title=name,
        instruction="Do what your role says for the question, and nothing that is another's part.",
        inputs=assignments.usable(inputs),
        earlier=assignments.usable(earlier),
        output=keys.output,
        since=max([sent_back_at, *(each.product.seq for each in inputs)]),
        needs_approval=keys.approval or state.classroom.approval == "every_round",
    )
