"""The life of an assignment in any mode: done, redone if it falls short, and then put to a person."""

from dataclasses import dataclass

from orchestration import events
from orchestration.events import Event, Produced
from orchestration.state import State
from orchestration.steps import Assignment, Record, Step, Work


@dataclass(frozen=True)
class Done:
    product: Event[Produced]
    # A person rejected it, or it is empty, and the session goes on without it.
    dropped: bool = False


def progress(state: State, assignment: Assignment) -> Done | list[Step]:
    """No steps means that it waits for a person, or for a conflict on the whiteboard."""
    attempts = [product for product in state.products if product.payload.task == assignment.id]
    current = [product for product in attempts if product.seq > assignment.since]

    def work(because: str) -> list[Step]:
        key, previous = f"work:{assignment.id}:{len(attempts)}", attempts[-1].payload if attempts else None
        return [Work(key=key, agent=assignment.agent, assignment=assignment, previous=previous, redo_because=because)]

    if not current:
        return work("Take your inputs as they are now, and what the team has said." if attempts else "")
    latest = current[-1]
    subject = f"product:{latest.seq}"
    if decided := next((ruling.decided for ruling in state.rulings if ruling.held.subject == subject), None):
        if decided.outcome == "sent_back":
            return work(f"{decided.by.name} sent it back. Follow what they said.")
        return Done(latest, dropped=decided.outcome == "rejected" or not latest.payload.text)
    in_conflict = not state.wrap_up_seq and any(conflict.seq == latest.seq for conflict in state.board.conflicts)
    if in_conflict or any(hold.payload.subject == subject for hold in state.holds):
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


def usable(done: list[Done]) -> tuple[Produced, ...]:
    return tuple(each.product.payload for each in done if not each.dropped)


def _shortfall(product: Produced, assignment: Assignment) -> str | None:
    least = assignment.min_confidence
    if product.problem or not least:
        return product.problem
    if product.confidence is None:
        return "It came with no confidence."
    return f"Its confidence is {product.confidence:.0%}, under {least:.0%}." if product.confidence < least else None
