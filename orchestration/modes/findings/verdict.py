"""Joining and ranking the findings. The moderator only says which are the same, and none is dropped."""

from orchestration.calling.caller import Question
from orchestration.log.state import State
from orchestration.log.verdict import DraftVerdict, Finding
from orchestration.modes.findings.tasks import SEVERITIES, Inspected
from orchestration.prompts import forms, values
from orchestration.prompts.forms import Field
from orchestration.prompts.parts import quote, section
from orchestration.prompts.prompt import Prompt
from orchestration.prompts.values import Fields
from orchestration.text.language import tr, tr_count
from orchestration.text.novelty import share_in

# The share of a finding's words that another must hold: for code to join them, and for it to let the moderator do so.
SAME, RELATED = 0.7, 0.2


def closing(state: State) -> Question[Fields]:
    found = _all(state)
    same = Field("same", "[their numbers]", forms.numbers_among(range(1, len(found) + 1), 6))
    form = forms.form(
        "findings",
        Field("groups", "findings that name the same fault, or none", forms.records("group", same, most=4))
        if found[1:]
        else None,
        Field("recommendation", "what the team should do first, in one sentence", forms.text(400, 12, values.line)),
        needs_any=["recommendation"],
    )
    listed = section("The findings:", (f"{n}. {quote(each.fault)}" for n, each in enumerate(found, start=1)))
    return Question(lambda now: Prompt(now, now.classroom.moderator, listed or "Nobody found a fault."), form, dict)


def verdict(state: State, written: Fields | str) -> DraftVerdict:
    reply = {} if isinstance(written, str) else written
    ranked = _ranked(_all(state), [group["same"] for group in reply.get("groups", [])])
    silent = {agent.name for agent in state.classroom.speakers} - {each.agent for each in state.payloads(Inspected)}
    serious = sum(each.severity == "high" for each in ranked)
    return DraftVerdict(
        standing="findings",
        outcome=tr_count("{n} finding, {high} serious", "{n} findings, {high} serious", len(ranked), high=serious),
        recommendation=reply.get("recommendation", ""),
        findings=ranked,
        cites=sorted({number for each in ranked for number in each.cites}),
        conclusions=[],
        caveats=[tr("{name} gave no review.", name=name) for name in sorted(silent)],
    )


def _all(state: State) -> list[Finding]:
    newest = {each.agent: each for each in state.payloads(Inspected)}
    return [finding for each in newest.values() for finding in each.findings]


def _ranked(found: list[Finding], groups: list[list[int]]) -> list[Finding]:
    """By severity, and then by how many agents found it."""
    joined: dict[int, Finding] = {}

    def is_same(one: int, other: int) -> bool:
        is_grouped = any(one in group and other in group for group in groups)
        return share_in(found[one - 1].fault, found[other - 1].fault) >= (RELATED if is_grouped else SAME)

    for number, finding in sorted(enumerate(found, start=1), key=lambda each: SEVERITIES.index(each[1].severity)):
        first = next((other for other in joined if is_same(number, other)), number)
        kept = joined.get(first, finding)
        agents = list(dict.fromkeys([*kept.agents, *finding.agents]))
        joined[first] = kept.model_copy(
            update={"agents": agents, "cites": kept.cites or finding.cites, "quote": kept.quote or finding.quote}
        )
    return sorted(joined.values(), key=lambda each: (SEVERITIES.index(each.severity), -len(each.agents)))
