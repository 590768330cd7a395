"""Memories as models read them."""

from orchestration.log.state import Note
from orchestration.memory.summaries import LINE, status_of
from orchestration.models.errors import TooLong
from orchestration.models.messages import Message, size
from orchestration.prompts import forms
from orchestration.prompts.parts import Line, Owned, language_of, quote, section, two_messages
from orchestration.text.words import clip, day
from storage.tables import MemoryRow

ROLL_UP = forms.form(
    "roll_up",
    forms.Field(
        "points",
        "at most 8 short sentences on the topics, the recurring concerns and what was learnt. "
        "Do not say what was decided: that is kept elsewhere.",
        forms.POINTS,
        required=True,
    ),
)


def background(recalled: list[MemoryRow], followed: list[MemoryRow], said: list[Note], *, whole: bool) -> list[Line]:
    """`said` are the replies in the followed session that its summary leaves out."""
    title = "From this channel's memory. If you go against a decision, say so and why:"
    return [
        *section(title, (_memory(row, whole) for row in recalled)),
        *section("This follows up an earlier session:", (_memory(row, whole) for row in followed)),
        *(Owned(f"{note.by.name} said there: {quote(note.text)}", note.session) for note in said if whole),
    ]


def _memory(memory: MemoryRow, whole: bool) -> Owned:
    """Only a verdict that is approved and still stands is called a decision."""
    date = day(memory.decided_at or memory.at)
    words = quote(memory.decision or "")
    standing = {
        "approved": f"DECISION, approved by {memory.decided_by} on {date}: {words}",
        "rejected": f"Not a decision: {memory.decided_by} rejected {words} on {date}",
        "superseded": f"No longer holds: {words} was later superseded",
        "undecided": f"Not a decision: talk from {date} that nobody approved",
        "overview": "Not a decision: an overview of several sessions",
    }[status_of(memory)]
    standing += (
        f". How it turned out, by the team's own account: {quote(memory.turned_out)}" if memory.turned_out else ""
    )
    summary = quote(memory.summary) if whole else ""
    return Owned(f"- {quote(clip(memory.title, LINE))}. {standing}. {summary}", memory.id)


def roll_up(sources: list[MemoryRow], room: int) -> list[Message]:
    role = "You are Secretary. Your role: write an overview of these sessions."
    task = [role, ROLL_UP.instructions, language_of(sources[0].title)]
    # Every session is in it; in a busy period each is shorter. Their own summaries stay whole beside the roll-up.
    for length in (1200, 600, 300, 150, 75):
        listed = [quote(clip(f"{source.title} {source.summary}", length)) for source in sources]
        messages = two_messages(["A team had a classroom of agents debate these questions."], [listed, task])
        if size(messages) <= room:
            return messages
    raise TooLong
