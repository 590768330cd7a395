"""The life of an assignment in any mode: done, redone if it falls short, and then put to a person."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import AfterValidator, JsonValue

from orchestration.base import output_schemas
from orchestration.base.definitions import Definition
from orchestration.classrooms.definition import NEEDS_A_MODEL
from orchestration.log import events
from orchestration.log.events import Event, Produced
from orchestration.log.state import State
from orchestration.log.steps import Record, Step, Turn
from orchestration.text.language import tr


class WorkKeys(Definition):
    parallel: bool = True


class OutputKeys(Definition):
    output: Annotated[Annotated[dict[str, JsonValue], AfterValidator(output_schemas.check)] | None, NEEDS_A_MODEL] = (
        None
    )


@dataclass(frozen=True, kw_only=True)
class Assignment:
    """A stage, a subtask or a draft."""

    id: str
    agent: str
    title: str
    instruction: str
    # Given whole.
    inputs: tuple[Produced, ...] = ()
    # Given as their conclusions only.
    earlier: tuple[Produced, ...] = ()
    # The JSON schema that the product must fit.
    output: dict[str, Any] | None = None
    # A product from before this seq is out of date.
    since: int = 0
    needs_approval: bool = False
    # Where this is set, the session can go on without the product.
    min_confidence: float | None = None


@dataclass(frozen=True, kw_only=True)
class Work(Turn):
    """Do an assignment, or do it again."""

    assignment: Assignment
    previous: Produced | None = None
    redo_because: str = ""


@dataclass(frozen=True)
class Done:
    product: Event[Produced]
    # A person rejected it, or it is empty, and the session goes on without it.
    dropped: bool = False


def progress(state: State, assignment: Assignment) -> Done | list[Step]:
    """No steps means that it waits for a person, or for a conflict on the whiteboard."""
    attempts = [product for product in state.logged(Produced) if product.payload.task == assignment.id]
    current = [product for product in attempts if product.seq > assignment.since]

    def work(because: str) -> list[Step]:
        key, previous = f"work:{assignment.id}:{len(attempts)}", attempts[-1].payload if attempts else None
        return [Work(key=key, agent=assignment.agent, assignment=assignment, previous=previous, redo_because=because)]

    if not current:
        return work("Take your inputs as they are now, and what the team has said." if attempts else "")
    latest = current[-1]
    subject = f"product:{latest.seq}"
    decided = next((ruling.decided for ruling in state.approvals.rulings if ruling.held.subject == subject), None)
    if decided:
        if decided.outcome == "sent_back":
            return work(f"{decided.by.name} sent it back. Follow what they said.")
        return Done(latest, dropped=decided.outcome == "rejected" or not latest.payload.text)
    in_conflict = not state.wrap_up_seq and any(conflict.seq == latest.seq for conflict in state.board.conflicts)
    if in_conflict or state.approvals.is_held(subject):
        return []
    shortfall = _shortfall(latest.payload, assignment)
    # Running a whole classroom again is for a person to ask.
    may_redo = assignment.min_confidence is not None and not state.classroom.agent(assignment.agent).classroom
    if shortfall and may_redo and len(current) == 1:
        return work(f"{shortfall} Check it, mend what is weak, and say honestly how sure you are.")
    if not (shortfall or assignment.needs_approval):
        return Done(latest)
    held = events.Held(
        agent=assignment.agent,
        topic="shortfall" if shortfall else "approval",
        subject=subject,
        title=assignment.title,
        why=shortfall or "",
        vital=assignment.min_confidence is None,
    )
    return [Record(key=f"hold:{subject}", payload=held)]


def at_once(state: State, steps: list[Step]) -> list[Step]:
    return steps if state.classroom.own(WorkKeys).parallel else steps[:1]


def usable(done: Iterable[Done]) -> tuple[Produced, ...]:
    return tuple(each.product.payload for each in done if not each.dropped)


def _shortfall(product: Produced, assignment: Assignment) -> str | None:
    least = assignment.min_confidence
    if product.problem or not least:
        return product.problem
    if product.confidence is None:
        return tr("It came with no confidence.")
    return (
        tr(
            "Its confidence is {confidence}, under {least}.",
            confidence=f"{product.confidence:.0%}",
            least=f"{least:.0%}",
        )
        if product.confidence < least
        else None
    )
