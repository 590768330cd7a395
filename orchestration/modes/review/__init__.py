"""The review: in each round the first agent drafts, and the others pass the draft or ask for changes."""

from collections.abc import Iterator

from orchestration.classrooms.classroom import Classroom
from orchestration.log.events import Produced
from orchestration.log.state import State
from orchestration.log.verdict import DraftVerdict
from orchestration.modes.mode import Mode
from orchestration.modes.review import flow, tasks
from orchestration.modes.shared import assignments, work
from orchestration.modes.shared.work_verdict import work_verdict
from orchestration.modes.shared.workload import TURN, WORK, Call
from orchestration.text.language import marked, tr

USUAL_DRAFTS = 2


def _check(classroom: Classroom) -> None:
    if len(classroom.agents) < 2:
        raise ValueError("A review needs an author, then at least one reviewer")
    if any(agent.own(assignments.OutputKeys).output for agent in classroom.agents[1:]):
        raise ValueError("In a review only the author, who is listed first, takes `output`")


def _workload(classroom: Classroom) -> Iterator[Call]:
    for _ in range(min(classroom.max_rounds, USUAL_DRAFTS)):
        yield from (Call(agent, WORK, TURN if index else WORK) for index, agent in enumerate(classroom.agents))


def _verdict(state: State, _: str) -> DraftVerdict:
    draft = next((product for product in reversed(state.payloads(Produced)) if product.text), None)
    if not draft:
        return work_verdict(state, tr("No draft was written"), [], [])
    reviews = flow.reviews_in(state, draft.round)
    absent = [agent.name for agent in state.classroom.agents[1:] if agent.name not in {r.agent for r in reviews}]
    caveats = [tr("{name} did not review the last draft.", name=name) for name in absent]
    caveats += [
        tr("{agent} still asks: {change}", agent=r.agent, change=change)
        for r in reviews
        if not r.passed
        for change in r.changes
    ]
    caveats += [draft.problem] if draft.problem else []
    passed = bool(reviews) and not absent and all(each.passed for each in reviews)
    return work_verdict(
        state,
        tr("{title} passed review", title=draft.title)
        if passed
        else tr("{title} did not pass review", title=draft.title),
        [draft],
        caveats,
    )


MODE = Mode(
    name="review",
    label="Review: the first writes, the rest review",
    cast="an author first, then reviewers who each look for different faults",
    keys=flow.ReviewKeys,
    agent_keys=assignments.OutputKeys,
    check=_check,
    workload=_workload,
    next_steps=flow.next_steps,
    tasks={assignments.Work: work.work, flow.Review: tasks.review},
    answers_from=tasks.answers_from,
    verdict=_verdict,
    activity=lambda _: tr("Drafting and reviewing"),
    stop_reasons={
        "completed": marked("the reviewers passed it"),
        "stalemate": marked("the same objections came twice"),
    },
)
