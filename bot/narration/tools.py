"""Tool calls and files in words."""

import json
import re
import unicodedata

from bot.narration.markdown import fenced, literal, paragraphs
from orchestration.calling.file_tools import READ, SEARCH
from orchestration.log import events
from orchestration.log.state import State
from orchestration.log.verdict import MadeFile, ToolRecord
from orchestration.text.language import tr
from orchestration.text.words import clip

# Letters and marks that draw nothing: fillers, variation selectors, the blank Braille pattern.
_BLANK = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]")


def approval(held: events.Held, state: State) -> list[str]:
    """Markdown for the call with its exact, whole arguments, and then for what the buttons do."""
    call, agent = state.tool_use(held.subject).call, literal(held.agent)
    arguments = "".join(map(_visible, json.dumps(call.arguments, ensure_ascii=False, indent=2)))
    shown = fenced(arguments)
    if held.topic == "unknown":
        lead = tr(
            "**The outcome of {tool} is unknown.** {why} {agent} called it with:",
            tool=literal(call.tool),
            why=literal(held.why),
            agent=agent,
        )
        ask = tr("Find out whether it went through, and say so. Neither answer runs it again.")
        return [paragraphs(lead, shown), ask]
    who = tr("an approver") if state.classroom.approvers else tr("an admin")
    hours = state.classroom.tool_approval_hours
    ask = tr(
        "Approval by {who} runs it once, with exactly these arguments. The request stands for {hours} hours.",
        who=who,
        hours=f"{hours:g}",
    )
    return [
        paragraphs(
            tr("**{agent} asks to call {tool}** ({id}) with:", agent=agent, tool=literal(call.tool), id=call.id), shown
        ),
        ask,
    ]


def outcome(returned: events.ToolReturned, state: State) -> str | None:
    """Only for a call that a person approved. The others show under their turn."""
    use = state.tool_use(returned.call)
    if use.call.safe or not any(
        r.held.subject == use.call.id and r.decided.outcome == "approved" for r in state.approvals.rulings
    ):
        return None
    if any(ruling.held.subject == use.call.id and ruling.held.topic == "unknown" for ruling in state.approvals.rulings):
        return None
    how = (
        tr("has an unknown outcome")
        if returned.error == "Unknown"
        else tr("failed")
        if returned.error
        else tr("returned")
    )
    return f"{use.call.tool} ({use.call.id}) {how}: {clip(returned.text, 300)}"


def evidence_line(evidence: events.ToolEvidence | None) -> str:
    if not evidence:
        return ""
    looks = [call for call in evidence.calls if call.ran and call.tool in (SEARCH, READ)]
    ran = [record(call) for call in evidence.calls if call.ran and call not in looks]
    refused = [record(call) for call in evidence.calls if not call.ran]
    parts = [
        f"{label}: {', '.join(calls)}" for label, calls in ((tr("🔧 Ran"), ran), (tr("Not run"), refused)) if calls
    ]
    parts += [tr("🔎 Looked in the files")] if looks else []
    return " · ".join([*parts, *(f"{name}: {why}" for name, why in evidence.withheld.items())])


def warning(evidence: events.ToolEvidence | None) -> str:
    if not (evidence and evidence.false_citations):
        return ""
    return tr(
        "⚠️ **This cites {false_citations}, which never ran.**",
        false_citations=literal(", ".join(evidence.false_citations)),
    )


def record(call: ToolRecord) -> str:
    remarks = [
        call.id,
        *([call.error] if call.error else []),
        *(tr("called {name}", name=name) for name in dict.fromkeys(call.inner)),
    ]
    return f"{call.tool} ({', '.join(remarks)})"


def made(file: MadeFile) -> str:
    return f"{file.name} ({max(1, round(file.size / 1024)):,} KB)"


def attached(event: events.Attached, state: State) -> str:
    if event.problem:
        return tr("The agents do not get this file. {problem}", problem=event.problem)
    name = next((file.name for file in state.attachments if file.id == event.file), None)
    if not name:
        return tr("A file was attached, and since deleted.")
    if not event.is_long:
        return tr("The agents have {name}. {note}", name=name, note=event.note).strip()
    searched = tr("It is too long to give whole, so they get the passages that fit best, and can search the rest.")
    return tr(
        "The agents have {name} ({extent}). {searched} {note}",
        name=name,
        extent=event.extent,
        searched=searched,
        note=event.note,
    ).strip()


def _visible(character: str) -> str:
    """Its JSON escape, for a character that would not be seen or could turn the line around."""
    hidden = character not in " \n" and (unicodedata.category(character)[0] in "CZ" or _BLANK.match(character))
    return json.dumps(character).strip('"').replace("\x7f", "\\u007f") if hidden else character
