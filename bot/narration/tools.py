"""Tool calls and files in words."""

import json
import re
import unicodedata

from bot.narration.markdown import fenced, literal, paragraphs
from orchestration.log import events
from orchestration.log.state import State
from orchestration.log.verdict import MadeFile, ToolRecord
from orchestration.text.words import clip

# Letters and marks that draw nothing: fillers, variation selectors, the blank Braille pattern.
_BLANK = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]")


def approval(held: events.Held, state: State) -> list[str]:
    """Markdown for the call with its exact, whole arguments, and then for what the buttons do."""
    call, agent = state.tool_use(held.subject).call, literal(held.agent)
    arguments = "".join(map(_visible, json.dumps(call.arguments, ensure_ascii=False, indent=2)))
    shown = fenced(arguments)
    if held.topic == "unknown":
        lead = f"**The outcome of {literal(call.tool)} is unknown.** {literal(held.why)} {agent} called it with:"
        ask = "Find out whether it went through, and say so. Neither answer runs it again."
        return [paragraphs(lead, shown), ask]
    who = "an approver" if state.classroom.approvers else "an admin"
    hours = state.classroom.tool_approval_hours
    ask = f"Approval by {who} runs it once, with exactly these arguments. The request stands for {hours:g} hours."
    return [paragraphs(f"**{agent} asks to call {literal(call.tool)}** ({call.id}) with:", shown), ask]


def outcome(returned: events.ToolReturned, state: State) -> str | None:
    """Only for a call that a person approved. The others show under their turn."""
    use = state.tool_use(returned.call)
    if use.call.safe or not any(
        r.held.subject == use.call.id and r.decided.outcome == "approved" for r in state.approvals.rulings
    ):
        return None
    if any(ruling.held.subject == use.call.id and ruling.held.topic == "unknown" for ruling in state.approvals.rulings):
        return None
    how = "returned" if not returned.error else "has an unknown outcome" if returned.error == "Unknown" else "failed"
    return f"{use.call.tool} ({use.call.id}) {how}: {clip(returned.text, 300)}"


def evidence_line(evidence: events.ToolEvidence | None) -> str:
    if not evidence:
        return ""
    ran = [record(call) for call in evidence.calls if call.ran]
    refused = [record(call) for call in evidence.calls if not call.ran]
    parts = [f"{label}: {', '.join(calls)}" for label, calls in (("🔧 Ran", ran), ("Not run", refused)) if calls]
    return " · ".join([*parts, *(f"{name}: {why}" for name, why in evidence.withheld.items())])


def warning(evidence: events.ToolEvidence | None) -> str:
    if not (evidence and evidence.false_citations):
        return ""
    return f"⚠️ **This cites {literal(', '.join(evidence.false_citations))}, which never ran.**"


def record(call: ToolRecord) -> str:
    remarks = [
        call.id,
        *([call.error] if call.error else []),
        *(f"called {name}" for name in dict.fromkeys(call.inner)),
    ]
    return f"{call.tool} ({', '.join(remarks)})"


def made(file: MadeFile) -> str:
    return f"{file.name} ({max(1, round(file.size / 1024)):,} KB)"


def attached(event: events.Attached, state: State) -> str:
    if event.problem:
        return f"The agents do not get this file. {event.problem}"
    name = next((file.name for file in state.attachments if file.id == event.file), None)
    if not name:
        return "A file was attached, and since deleted."
    if not event.is_long:
        return f"The agents have {name}. {event.note}".strip()
    searched = "It is too long to give whole, so they get the passages that fit best, and can search the rest."
    return f"The agents have {name} ({event.extent}). {searched} {event.note}".strip()


def _visible(character: str) -> str:
    """Its JSON escape, for a character that would not be seen or could turn the line around."""
    hidden = character not in " \n" and (unicodedata.category(character)[0] in "CZ" or _BLANK.match(character))
    return json.dumps(character).strip('"').replace("\x7f", "\\u007f") if hidden else character
