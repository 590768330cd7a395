"""A channel's memories in words."""

from bot.narration.markdown import linked, literal
from bot.narration.owning import TURNED_OUT
from bot.narration.written import inline
from orchestration.memory.summaries import outcome_of, status_of
from orchestration.text import words
from orchestration.text.language import tr
from orchestration.text.words import clip
from storage.tables import MemoryRow


def heading(memory: MemoryRow, link: str | None) -> str:
    day = f"{words.day(memory.decided_at or memory.at)} UTC"
    standing = {
        "approved": tr("approved by {decided_by} on {day}", decided_by=memory.decided_by, day=day),
        "rejected": tr("rejected by {decided_by} on {day}", decided_by=memory.decided_by, day=day),
        "superseded": tr("approved by {decided_by} on {day}, since superseded", decided_by=memory.decided_by, day=day),
        "undecided": tr("talked over on {day}, not decided", day=day),
        "overview": tr("an overview, not a decision"),
    }[status_of(memory)]
    if turned_out := outcome_of(memory):
        standing += f" · {tr(TURNED_OUT[turned_out]).lower()}"
    return f"{linked(clip(memory.title, 100), link)} · {literal(standing)}"


def entry(memory: MemoryRow, link: str | None) -> str:
    """A list item with the decision's own words."""
    lead = tr("The rejected proposal: ") if memory.outcome == "rejected" else ""
    return f"{heading(memory, link)}\n  {lead}{inline(memory.decision or clip(memory.summary, 300))}"
