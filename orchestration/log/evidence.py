"""The session's evidence: one numbered list of what it knows from a source that code can point to.

It is read from the log each time and never copied, so that what is erased is gone from it. A number never changes.
"""

from typing import Any, Literal, NamedTuple

from orchestration.classrooms.classroom import Member
from orchestration.log import events
from orchestration.log.freshness import expiry_of
from orchestration.log.state import State
from orchestration.text import words
from orchestration.text.language import tr

# A "passage" is one of a file that was found later, for a crux or by an agent.
Kind = Literal["brief", "memory", "file", "passage", "reply", "tool", "briefing"]


class Item(NamedTuple):
    # Of the event that brought it.
    seq: int
    kind: Kind
    # The id of the memory, file, reply or tool call.
    id: str
    # How people and models are told of it, such as "a reply by Ann". Empty once it has been deleted.
    source: str
    # Empty for an image or a memory, which are kept beside the log.
    text: str = ""
    # When it was written or obtained.
    at: float | None = None
    expires_at: float | None = None
    # The person's own message, in the terms of the place where they wrote it.
    message: str | None = None
    # Where a file was fetched from, in the same terms.
    origin: str | None = None
    excerpt: events.Excerpt | None = None
    # Its place in the list, which `pooled` gives it. One that is deleted still takes up its number.
    number: int = 0

    @property
    def place(self) -> str:
        return self.excerpt.place if self.excerpt else ""

    def has_expired(self, now: float) -> bool:
        return self.expires_at is not None and self.expires_at <= now


def pooled(state: State) -> list[Item]:
    found = [*_given(state), *_from_files(state), *_replies(state), *_brought_by_agents(state)]
    found.sort(key=lambda each: each.seq)
    return [each._replace(number=number) for number, each in enumerate(found, start=1) if each.source]


def cited(state: State, numbers: list[int]) -> list[Item]:
    return [item for item in pooled(state) if item.number in numbers] if numbers else []


def expired(state: State) -> list[Item]:
    """Without a tool's result that has been obtained again since."""
    if not (state.start.brief or state.tool_uses):
        return []
    replaced = renewed(state)
    return [item for item in pooled(state) if item.has_expired(state.updated_at) and item.id not in replaced]


def renewed(state: State) -> set[str]:
    """The tool calls whose results newer ones have replaced."""
    return {use.call.renews for use in state.tool_uses if use.call.renews and use.result and not use.result.error}


def briefing_passages(member: Member) -> list[str]:
    """What it can disclose, one sentence or line at a time."""
    return [words.one_line(sentence) for sentence in words.sentences(member.briefing or "")]


def kept_back(state: State, agent: str) -> dict[int, str]:
    """The passages of its briefing that it has not disclosed, by their numbers."""
    passages = briefing_passages(state.classroom.member(agent))
    own_turns = (turn.payload for turn in state.turns if turn.sender == agent) if passages else ()
    disclosed = {text for turn in own_turns for text in turn.discloses}
    return {number: text for number, text in enumerate(passages, start=1) if text not in disclosed}


def _given(state: State) -> list[Item]:
    """Each line of the brief that expires is an item of its own."""
    lines = (
        {line: expiry_of(line, state.start.brief_at) for line in state.start.brief.split("\n")}
        if state.start.brief
        else {}
    )
    lasting = "\n".join(line for line, expiry in lines.items() if not expiry).strip()
    parts = [*[(lasting, None)] * bool(lasting), *((line, expiry) for line, expiry in lines.items() if expiry)]
    found = [
        Item(1, "brief", "brief", tr("the channel's brief"), text, state.start.brief_at, ends) for text, ends in parts
    ]
    for recalled in state.logged(events.Recalled):
        dates = recalled.payload.dates
        found += [
            Item(recalled.seq, "memory", id, tr("an earlier session"), at=dates.get(id))
            for id in recalled.payload.memories
        ]
    return found


def _from_files(state: State) -> list[Item]:
    if not state.logged(events.Quoting):
        return []
    messages = {file.id: reply.message for reply in state.payloads(events.Steered) for file in reply.files}
    dates = {read.payload.file: read.payload.at or read.at for read in state.logged(events.Attached)}
    known = {file.id: (file.name, file.source) for file in state.attachments}
    found: dict[tuple[str, int], Item] = {}
    for event in state.logged(events.Quoting):
        brought = event.payload
        is_late = isinstance(brought, events.ToolReturned) or (
            isinstance(brought, events.Searched) and brought.for_crux
        )
        if isinstance(brought, events.Attached) and not (brought.problem or brought.passages):  # An image.
            name, origin = known.get(brought.file, ("", None))
            about: dict[str, Any] = {"message": messages.get(brought.file), "origin": origin}
            found[brought.file, 0] = Item(event.seq, "file", brought.file, name, at=dates[brought.file])._replace(
                **about
            )
        for excerpt in brought.excerpts:
            name, origin = (excerpt.file_name, None) if excerpt.file_name else known.get(excerpt.file, ("", None))
            at, kind = excerpt.at or dates.get(excerpt.file), _KINDS[is_late]
            item = Item(event.seq, kind, excerpt.file, name if excerpt.text else "", excerpt.text, at)
            item = item._replace(message=messages.get(excerpt.file), origin=origin, excerpt=excerpt)
            found.setdefault((excerpt.file, excerpt.passage), item)
    return list(found.values())


_KINDS: tuple[Kind, Kind] = ("file", "passage")


def _replies(state: State) -> list[Item]:
    replies = {reply.seq: reply for reply in state.logged(events.Steered)}
    found = {seq: Item(seq, "reply", "", "") for seq in replies}
    for note in state.notes:
        message = replies[note.seq].payload.message if note.seq in replies else None
        found[note.seq] = Item(
            note.seq, "reply", note.id, tr("a reply by {name}", name=note.by.name), note.text, note.at, None, message
        )
    return list(found.values())


def _brought_by_agents(state: State) -> list[Item]:
    found = []
    for returned in state.logged(events.ToolReturned):
        result = returned.payload
        if result.ran and not (result.error or result.excerpts):
            source = f"{state.tool_use(result.call).call.tool} ({result.call})"
            found.append(Item(returned.seq, "tool", result.call, source, result.text, returned.at, result.expires_at))
    for turn in state.turns if any(agent.briefing for agent in state.classroom.agents) else ():
        owner, source = f"briefing:{state.id}", tr("{sender}'s briefing", sender=turn.sender)
        found += [Item(turn.seq, "briefing", owner, source, text) for text in turn.payload.discloses]
    return found
