"""Taking in a file that a person attached."""

from orchestration.base.errors import Refusal
from orchestration.calling.caller import Caller
from orchestration.log import events, steps


async def take_in(caller: Caller, step: steps.TakeIn) -> events.Payload:
    file, state = step.file, caller.state
    try:
        content = await caller.services.files.take_in(state.id, file)
    except Refusal as refusal:
        return events.Attached(file=file.id, problem=str(refusal))
    rooms, catalog = (state.classroom, *state.start.nested.values()), caller.services.door.catalog
    agents = [(room, agent) for room in rooms for agent in room.agents if not agent.classroom]
    blind = {agent.name: None for room, agent in agents if content.image and not catalog.get(room.model_of(agent)).sees}
    note = f"{', '.join(blind)} cannot see it: that takes a model with `vision: true`." if blind else content.note
    return events.Attached(file=file.id, note=note)
