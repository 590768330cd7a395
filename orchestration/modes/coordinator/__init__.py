"""The coordinator: in each round the lead plans subtasks and workers do them. The lead's synthesis is the verdict."""

from collections.abc import Iterator

from orchestration.classrooms.classroom import Classroom
from orchestration.log.state import State
from orchestration.log.verdict import DraftVerdict, Reasoning
from orchestration.modes.coordinator import flow, prompts, tasks
from orchestration.modes.coordinator.state import CoordinatorKeys, WorkerKeys, subtasks
from orchestration.modes.mode import Mode, Piece
from orchestration.modes.shared import assignments, rounds, work
from orchestration.modes.shared.work_verdict import work_verdict
from orchestration.modes.shared.workload import SUMMARY, TURN, WORK, Call, one_piece_each
from orchestration.text.language import tr


def _workload(classroom: Classroom) -> Iterator[Call]:
    yield Call(classroom.moderator, 0, SUMMARY)
    yield from one_piece_each(classroom)
    yield from (Call(classroom.moderator, len(classroom.agents) * TURN, writes) for writes in (TURN, WORK))


def _verdict(state: State, synthesis: tuple[Reasoning, str] | str) -> DraftVerdict:
    products, missing = flow.results(state)
    outcome = tr("{number} of {total} subtasks done", number=len(products), total=len(subtasks(state)))
    caveats = [tr("{id} ({title}) has no accepted result.", id=task.id, title=task.title) for task in missing]
    if isinstance(synthesis, str):
        caveats.append(
            tr("The lead wrote no synthesis, so these are the workers' results. {synthesis}", synthesis=synthesis)
        )
    return work_verdict(state, outcome, products, caveats, synthesis=None if isinstance(synthesis, str) else synthesis)


def _progress(state: State) -> str:
    planned = len(subtasks(state))
    return rounds.progress(state) + (
        tr(" · {number} of {planned} subtasks", number=len(flow.walk(state)[0]), planned=planned) if planned else ""
    )


def _pieces(state: State) -> dict[str, Piece]:
    done = flow.walk(state)[0]
    return {t.id: Piece(f"{t.id}: {t.title}", t.agent, tuple(t.after), t.id in done) for t in subtasks(state)}


MODE = Mode(
    name="coordinator",
    label="Coordinator: a lead splits the task",
    cast="workers with different skills, among whom a lead splits a task",
    keys=CoordinatorKeys,
    agent_keys=WorkerKeys,
    workload=_workload,
    next_steps=flow.next_steps,
    tasks={
        assignments.Work: work.work,
        flow.Plan: tasks.plan,
        flow.Restate: tasks.restate,
        flow.Confirm: tasks.confirm,
    },
    answers_from=prompts.answers_from,
    closing=tasks.synthesis,
    verdict=_verdict,
    progress=_progress,
    pieces=_pieces,
    pieces_title="The plan",
)
