"""Compacting the talk."""

from orchestration import claims, events, steps
from orchestration.memory.in_session import secretary
from orchestration.models.errors import ProviderError, UnusableReply
from orchestration.models.messages import Message
from orchestration.models.requests import Request
from orchestration.models.structured import ask_for
from orchestration.tasks import fields, shapes
from orchestration.tasks.caller import Caller


async def compact(caller: Caller, step: steps.Compact) -> events.Payload:
    state, covers = caller.state, 0

    def messages(room: int) -> list[Message]:
        nonlocal covers
        composed, covers = secretary(state, step.up_to, room)
        return composed

    try:
        request = Request(caller.payer(), caller.model, messages, shapes.points)
        points, _ = await ask_for(caller.services.door, request, fields.points)
    except (ProviderError, UnusableReply) as error:
        if step.needed and not state.closed:  # A verdict can do without: it falls back to the count.
            raise ProviderError(f"The talk has outgrown a model, and could not be compacted. {error}") from error
        return events.Passed(agent=caller.member.name, task="compaction", number=state.round, why=str(error))
    return events.Compacted(covers=covers, points=[claims.marked(point, state.claims) for point in points])
