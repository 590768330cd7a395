"""A stale write on the whiteboard: its writer reads again, and if it insists, the moderator or a person decides."""

from orchestration.classrooms.classroom import WhiteboardRules
from orchestration.log import events
from orchestration.log.state import State
from orchestration.log.steps import Arbitrate, Record, Reread, Step
from orchestration.log.whiteboard import Conflict
from orchestration.text.language import tr


def to_settle(state: State) -> list[Conflict]:
    """The oldest on each key. Those still open at the end become caveats."""
    if state.closed or state.out_of_budget or state.wrap_up_seq:
        return []
    return list({conflict.claim.key: conflict for conflict in reversed(state.board.conflicts)}.values())


def next_steps(state: State) -> list[Step]:
    return [_step(state, conflict) for conflict in to_settle(state) if not state.approvals.is_held(conflict.id)]


def _step(state: State, conflict: Conflict) -> Step:
    if not (conflict.insisted or conflict.writer in state.sitting_out):
        return Reread(key=f"reread:{conflict.id}", agent=conflict.writer, conflict=conflict)
    if not state.board.is_for_a_person(conflict, state.classroom.whiteboard or WhiteboardRules()):
        return Arbitrate(key=f"arbitrate:{conflict.id}", conflict=conflict)
    key = conflict.claim.key
    current = state.board.entries()[key]
    why = tr(
        "{author} wrote “{text}” and {writer} would write “{other}”",
        author=current.author,
        text=current.claim.text,
        writer=conflict.writer,
        other=conflict.claim.text,
    )
    held = events.Held(agent=conflict.writer, topic="conflict", subject=conflict.id, title=key, why=why, vital=False)
    return Record(key=f"hold:{conflict.id}", payload=held)
