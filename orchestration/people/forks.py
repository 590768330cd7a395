"""Branching: a new session that shares a log up to one turn, and takes that turn again."""

import secrets
from dataclasses import dataclass

from orchestration.base import limits
from orchestration.base.errors import NotFound, Refusal
from orchestration.classrooms.classroom import Classroom
from orchestration.log import events
from orchestration.log.events import Event, Payload, Person
from orchestration.log.fold import replay
from orchestration.models.door import Door
from orchestration.sessions.session import Session
from orchestration.sessions.store import Sessions
from orchestration.text import words


@dataclass(frozen=True)
class Change:
    instruction: str = ""
    # For the agent whose turn it is.
    role: str | None = None
    model: str | None = None


async def fork(
    sessions: Sessions, door: Door, original: Session, seq: int, by: Person, change: Change, action_id: str | None
) -> Session:
    """The original is left as it is. The fork belongs to no channel, and has a budget of its own."""
    turn = original.events[seq - 1].payload if 0 < seq <= len(original.events) else None
    if not (isinstance(turn, events.ByAgent) and turn.forkable):
        raise NotFound(f"Event {seq} of this session is not a turn.")
    instruction = words.clean(change.instruction)
    limits.check_length("instruction", instruction)
    shared: list[Event[Payload]] = original.events[: seq - 1]
    start, classroom = original.state.start, _changed(replay(shared).classroom, turn.agent, change)
    origin = events.Origin(
        session=original.id, seq=seq, channel=start.origin.channel if start.origin else start.channel
    )
    started = start.model_copy(update={"by": by, "channel": None, "above": [], "origin": origin})
    own: list[Payload] = [events.Forked(by=by, agent=turn.agent, classroom=classroom, models=door.labels(classroom))]
    own += [events.Steered(by=by, text=instruction)] if instruction else []
    return await sessions.create(started, action_id or secrets.token_hex(8), served=True, shared=shared[1:], then=own)


def _changed(classroom: Classroom, name: str, change: Change) -> Classroom:
    given = {"role": change.role and words.clean(change.role), "model": change.model}
    limits.check_length("role", given["role"] or "")
    member = classroom.member(name)
    if change.model and member not in classroom.callers:
        raise Refusal(f"{name} is a classroom, so it takes no `model`. Fork a turn in its own session.")
    if change.model and getattr(member, "remote", None):
        raise Refusal(f"{name} is a remote agent, so it takes no `model`. Change its role, or give an instruction.")
    changed = member.model_copy(update={key: value for key, value in given.items() if value})
    *agents, moderator = (changed if each is member else each for each in classroom.members)
    return classroom.model_copy(update={"agents": agents, "moderator": moderator})
