"""Branching: a new session that shares a log up to one turn, and takes that turn again."""

import secrets
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from orchestration import events, limits
from orchestration.classrooms import Classroom
from orchestration.errors import NotFound, Refusal
from orchestration.events import Event, Payload, Person
from orchestration.fold import replay
from orchestration.launch import models_of
from orchestration.models.door import Door
from orchestration.session import Session
from orchestration.sessions import Sessions
from orchestration.text import words

Forkable = events.Contribution | events.Answered | events.Framed | events.Summarized | events.Planned | events.Concluded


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
    if not isinstance(turn, Forkable):
        raise NotFound(f"Event {seq} of this session is not a turn.")
    limits.check_length("instruction", instruction := words.clean(change.instruction))
    shared: list[Event[Payload]] = original.events[: seq - 1]
    start, classroom = original.state.start, _changed(replay(shared).classroom, turn.agent, change)
    origin = events.Origin(
        session=original.id, seq=seq, channel=start.origin.channel if start.origin else start.channel
    )
    started = start.model_copy(update={"by": by, "channel": None, "above": [], "origin": origin})
    own: list[Payload] = [
        events.Forked(by=by, agent=turn.agent, classroom=classroom, models=models_of(door, classroom))
    ]
    own += [events.Steered(by=by, text=instruction)] if instruction else []
    return await sessions.create(started, action_id or secrets.token_hex(8), served=True, shared=shared[1:], then=own)


def _changed(classroom: Classroom, name: str, change: Change) -> Classroom:
    definition: dict[str, Any] = classroom.model_dump()
    given = {"role": change.role and words.clean(change.role), "model": change.model}
    next(agent for agent in (*definition["agents"], definition["moderator"]) if agent["name"] == name).update(
        {key: value for key, value in given.items() if value}
    )
    try:
        return Classroom.model_validate(definition)
    except ValidationError as invalid:
        raise Refusal(
            f"{name} cannot be changed so: {invalid.errors()[0]['msg'].removeprefix('Value error, ')}."
        ) from None
