"""The session's evidence: one numbered list of what it knows from a source that code can point to.

It is read from the log each time and never copied, so that what is erased is gone from it. A number never changes.
"""

from typing import Literal, NamedTuple

from orchestration.classrooms.classroom import Member
from orchestration.log import events
from orchestration.log.state import State
from orchestration.text import words

Kind = Literal["brief", "memory", "file", "reply", "tool", "briefing"]


class Item(NamedTuple):
    # Of the event that brought it.
    seq: int
    kind: Kind
    # The id of the memory, file, reply or tool call.
    id: str
    # How people and models are told of it, such as "a reply by Ann". Empty once it has been deleted.
    source: str
    # Empty for a file or a memory, whose words are kept beside the log.
    text: str = ""
    # The person's own message, in the terms of the place where they wrote it.
    message: str | None = None
    # Where a file was fetched from, in the same terms.
    origin: str | None = None
    # Its place in the list, which `pooled` gives it. One that is deleted still takes up its number.
    number: int = 0


def pooled(state: State) -> list[Item]:
    found = sorted([*_given(state), *_replies(state), *_brought_by_agents(state)], key=lambda each: each.seq)
    return [each._replace(number=number) for number, each in enumerate(found, start=1) if each.source]


def cited(state: State, numbers: list[int]) -> list[Item]:
    return [item for item in pooled(state) if item.number in numbers] if numbers else []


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
    found = [Item(1, "brief", "brief", "the channel's brief", state.start.brief)] if state.start.brief else []
    for recalled in state.logged(events.Recalled):
        found += [Item(recalled.seq, "memory", id, "an earlier session") for id in recalled.payload.memories]
    given = {file.id: (file.name, file.source) for file in state.attachments}
    messages = {file.id: reply.message for reply in state.payloads(events.Steered) for file in reply.files}
    for attached in state.logged(events.Attached):
        file = attached.payload.file
        if not attached.payload.problem:
            name, origin = given.get(file, ("", None))
            found.append(Item(attached.seq, "file", file, name, message=messages.get(file), origin=origin))
    return found


def _replies(state: State) -> list[Item]:
    messages = {reply.seq: reply.payload.message for reply in state.logged(events.Steered)}
    found = {seq: Item(seq, "reply", "", "") for seq in messages}
    for note in state.notes:
        source = f"a reply by {note.by.name}"
        found[note.seq] = Item(note.seq, "reply", note.id, source, note.text, messages.get(note.seq))
    return list(found.values())


def _brought_by_agents(state: State) -> list[Item]:
    found = []
    for returned in state.logged(events.ToolReturned):
        result = returned.payload
        if result.ran and not result.error:
            source = f"{state.tool_use(result.call).call.tool} ({result.call})"
            found.append(Item(returned.seq, "tool", result.call, source, result.text))
    for turn in state.turns if any(agent.briefing for agent in state.classroom.agents) else ():
        owner, source = f"briefing:{state.id}", f"{turn.sender}'s briefing"
        found += [Item(turn.seq, "briefing", owner, source, text) for text in turn.payload.discloses]
    return found
