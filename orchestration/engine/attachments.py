"""Taking in a file, a thread or a page that a person gave."""

from collections.abc import Iterable
from functools import partial

from orchestration.base import limits
from orchestration.base.background import in_background
from orchestration.base.errors import Refusal
from orchestration.calling.caller import Caller
from orchestration.engine import scans
from orchestration.files import read_ahead, reading
from orchestration.files.formats.content import Content, Passage
from orchestration.files.store import as_excerpt, save_read
from orchestration.log import events, steps
from orchestration.text.language import tr
from orchestration.text.words import clip

# In characters: what a passage's number and place add to a prompt.
LABEL = 30


async def take_in(caller: Caller, step: steps.TakeIn) -> events.Payload:
    file, files = step.file, caller.services.files
    try:
        _check_wanted(caller, file)
        row, fetched = await files.obtain(caller.state, file)
        read = partial(reading.read, file.name, fetched.data, suffix=fetched.suffix)
        content = read_ahead.take(file.id) or await in_background(read)
        content = await scans.transcribed(caller, file, content) if content.scans else content
    except Refusal as refusal:
        return events.Attached(file=file.id, problem=str(refusal))
    if not await files.database.write(partial(save_read, row=row, content=content)):
        return await take_in(caller, step)
    whole = _size(content.passages.values()) <= _room_for_whole_files(caller, alone=not fetched.files)
    return events.Attached(
        file=file.id,
        note=" ".join([*content.notes, *_who_cannot_see(caller, content)]),
        extent=content.extent,
        at=fetched.at,
        passages=len(content.passages),
        images=len(content.images),
        tables=list(content.tables),
        excerpts=[
            as_excerpt(file.id, number, each) for number, each in content.passages.items() if whole or each.pinned
        ],
        files=_within_the_limit(caller, fetched.files),
    )


def _check_wanted(caller: Caller, file: events.Attachment) -> None:
    if file.problem:
        raise Refusal(file.problem)
    if len(caller.state.read_files) >= limits.SOURCES:
        raise Refusal(
            tr(
                "{name} was not read: a session reads {sources} files, links and threads in all.",
                name=file.name,
                sources=limits.SOURCES,
            )
        )


def _within_the_limit(caller: Caller, files: list[events.Attachment]) -> list[events.Attachment]:
    room = max(limits.FILES - sum(file.is_file for file in caller.state.attachments), 0)
    if not files[room:]:
        return files
    names = clip(", ".join(file.name for file in files[room:]), 200)
    problem = tr("Not read: {names}. A session takes {files} files.", names=names, files=limits.FILES)
    return [*files[:room], events.Attachment(name=names, source=None, is_file=False, problem=problem)]


def _size(passages: Iterable[Passage | events.Excerpt]) -> int:
    return sum(len(passage.text) + LABEL for passage in passages)


def _room_for_whole_files(caller: Caller, *, alone: bool) -> int:
    """In characters. They go into most prompts, so they get about a third of the smallest window at most."""
    state, door = caller.state, caller.services.door
    alone = alone and sum(not file.problem for file in state.attachments) == 1
    window = min(door.dialect(state.classroom.model_of(member)).window for member in state.classroom.callers)
    used = sum(_size(read.excerpts) for _, read in state.read_files if not read.is_long)
    return min(limits.WHOLE_ALONE * 11 // 10 if alone else limits.WHOLE_TOGETHER, window) - used


def _who_cannot_see(caller: Caller, content: Content) -> list[str]:
    rooms, catalog = (caller.state.classroom, *caller.state.start.nested.values()), caller.services.door.catalog
    agents = [
        (room, agent)
        for room in rooms
        for agent in room.agents
        if not (agent.classroom or agent.remote) and content.images
    ]
    blind = {agent.name: None for room, agent in agents if not catalog.get(room.model_of(agent)).sees}
    return (
        [tr("{blind} cannot see it: that takes a model with `vision: true`.", blind=", ".join(blind))] if blind else []
    )
