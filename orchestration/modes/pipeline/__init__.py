"""The pipeline: each stage works on what the stages before it made."""

from orchestration.base.graphs import find_cycle
from orchestration.classrooms.classroom import Classroom
from orchestration.classrooms.definition import check_names
from orchestration.log.state import State
from orchestration.log.verdict import DraftVerdict
from orchestration.modes.mode import Mode, Piece
from orchestration.modes.pipeline import flow
from orchestration.modes.shared import assignments, work
from orchestration.modes.shared.work_verdict import work_verdict
from orchestration.text.language import tr


def _check(classroom: Classroom) -> None:
    after = {agent.name: agent.own(flow.StageKeys).after or () for agent in classroom.agents}
    for name, named in after.items():
        check_names(name, named, list(after))
    if cycle := find_cycle(after):
        raise ValueError(f"The stages wait for each other: {' → '.join(cycle)}. Take one `after` out")


def _verdict(state: State, _: str) -> DraftVerdict:
    needs, products = flow.graph(state.classroom), assignments.usable(flow.walk(state)[0].values())
    made = [product.agent for product in products]
    used = {need for name in made for need in needs[name]}
    outcome = (
        tr("{made}'s answer", made=made[0])
        if len(needs) == len(made) == 1
        else tr("{number} of {total} stages done", number=len(made), total=len(needs))
    )
    caveats = [tr("The stage {name} was not finished.", name=name) for name in needs if name not in made]
    return work_verdict(state, outcome, products, caveats, final=[each for each in products if each.agent not in used])


def _progress(state: State) -> str:
    stages = len(state.classroom.agents)
    return tr("{number} of {stages} stages", number=len(flow.walk(state)[0]), stages=stages) if stages > 1 else ""


def _pieces(state: State) -> dict[str, Piece]:
    done = flow.walk(state)[0]
    return {name: Piece(name, "", needs, name in done) for name, needs in flow.graph(state.classroom).items()}


MODE = Mode(
    name="pipeline",
    label="Pipeline: fixed stages",
    cast="stages in order, each working on what the one before made, the last giving the result",
    keys=assignments.WorkKeys,
    agent_keys=flow.StageKeys,
    check=_check,
    next_steps=flow.next_steps,
    tasks={assignments.Work: work.work},
    verdict=_verdict,
    progress=_progress,
    redoing=lambda state: tr("Redoing from {what}.", what=", ".join(flow.sent_back(state)[1])),
    pieces=_pieces,
    pieces_title="Stages",
)
