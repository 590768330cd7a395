"""The calls that a mode usually makes, in tokens."""

from collections.abc import Iterator
from typing import NamedTuple

from orchestration.classrooms.classroom import Classroom, Member

# A turn of 120 words with its fields, a summary or verdict, and a stage's work.
TURN, SUMMARY, WORK = 260, 350, 800


class Call(NamedTuple):
    member: Member
    # Of what the others have said.
    reads: int
    writes: int
    # For a call that is on another model than the member's.
    model: str | None = None


def one_piece_each(classroom: Classroom) -> Iterator[Call]:
    return (Call(agent, WORK, WORK) for agent in classroom.speakers)
