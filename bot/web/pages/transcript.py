"""A session's log as the entries of a page."""

from dataclasses import dataclass, field

from bot.narration.markdown import literal
from bot.narration.passages import narrate
from orchestration.log import events, evidence
from orchestration.log.events import Event, Payload
from orchestration.log.evidence import Item
from orchestration.log.fold import fold, replay
from orchestration.log.state import State
from orchestration.log.verdict import MadeFile
from orchestration.text.words import clip

COLOURS = 8


@dataclass(frozen=True)
class Entry:
    seq: int
    # "round", "person", "notice", "member", "summary" or "verdict".
    kind: str
    markdown: str
    name: str = ""
    colour: int | None = None
    footnote: str = ""
    files: list[MadeFile] = field(default_factory=list)
    passages: list[Item] = field(default_factory=list)


class Transcript:
    def __init__(self, log: list[Event[Payload]], after: int = 1) -> None:
        self.state = replay(log[: max(after, 1)])

    def catch_up(self, log: list[Event[Payload]]) -> list[Entry]:
        entries = []
        for event in log[self.state.seq :]:
            self.state = fold(self.state, event)
            entries += _entries(event, self.state)
        return entries


def tone_of(state: State) -> str:
    """For its badge. Only what ended well is green."""
    decision = state.approvals.decision
    if decision and decision.outcome == "rejected":
        return "rejected"
    return "dropped" if state.stopped_by or state.lapsed else state.status


def branch_of(state: State) -> str:
    """What tells a fork from its original, in a line."""
    origin, forked = state.start.origin, state.last(events.Forked)
    if not (origin and forked):
        return ""
    given = [note.text for note in state.notes if note.seq == origin.seq + 1]
    return ": ".join([f"Forked from {origin.session} at {forked.agent}'s turn", *(clip(text, 100) for text in given)])


def colour_of(name: str, state: State) -> int | None:
    names = [agent.name for agent in state.classroom.agents]
    return names.index(name) % COLOURS if name in names else None


def _place_on_the_page(item: Item) -> str | None:
    """A passage, a reply, a tool's result and the turn that shared a briefing each have one."""
    if item.excerpt:
        return f"#passage-{item.number}"
    return f"#entry-{item.seq}" if item.kind in ("reply", "tool", "briefing") else None


def _entries(event: Event[Payload], state: State) -> list[Entry]:
    payload, seq = event.payload, event.seq
    if isinstance(payload, events.RoundOpened):
        crux = [Entry(seq, "notice", each.markdown) for each in narrate(payload, state) if payload.crux]
        return [Entry(seq, "round", f"Round {payload.round}"), *crux]
    if isinstance(payload, events.Steered):
        said = "\n".join(map(literal, payload.text.splitlines())) or "*Deleted.*"
        return [Entry(seq, "person", said, payload.by.name)]
    kind = {"concluded": "verdict", "summarized": "summary"}.get(payload.kind, "member")
    entries = [
        Entry(seq, kind, each.markdown, each.speaker.name, colour_of(each.speaker.name, state), each.footnote)
        if each.speaker
        else Entry(seq, "notice", each.markdown)
        for each in narrate(payload, state, link=_place_on_the_page)
    ]
    if isinstance(payload, events.Quoting) and payload.excerpts:
        passages = [item for item in evidence.pooled(state) if item.seq == seq and item.excerpt]
        entries += [Entry(seq, "notice", "", passages=passages)] if passages else []
    made = payload.files if isinstance(payload, events.ToolReturned) else []
    return [*entries, *([Entry(seq, "notice", "Made by code:", files=made)] if made else [])]
