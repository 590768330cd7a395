"""Reviewing a draft: pass it, or reject it with ranked changes."""

import json
from functools import partial

from orchestration.calling.agent_tools import outcome_text
from orchestration.calling.caller import Caller, Question
from orchestration.classrooms.classroom import Agent, Member
from orchestration.log.events import Passed, Payload
from orchestration.log.state import State
from orchestration.log.verdict import Verdict
from orchestration.models.errors import ProviderError, UnusableReply
from orchestration.modes.review.flow import Review, Reviewed
from orchestration.modes.shared import delegation, findings, prompts
from orchestration.prompts import forms, values
from orchestration.prompts.forms import Field
from orchestration.prompts.parts import paragraphs, quote, section
from orchestration.prompts.prompt import Prompt
from orchestration.prompts.talk import summed_up
from orchestration.prompts.values import Fields
from orchestration.text import words

MOST_CHANGES = 5
_DECISIONS = dict.fromkeys(("pass", "passed", "通过"), "pass") | dict.fromkeys(
    ("reject", "rejected", "不通过"), "reject"
)

_TASK = "Review the draft from your role. Reject it only for faults that must be mended before it is used."
_FORM = forms.form(
    "review",
    Field("comment", "your judgement, in at most 60 words", forms.text(forms.SPEECH_CHARACTERS, least=12)),
    Field(
        "changes",
        f"up to {MOST_CHANGES} changes that it needs, the most important first, or none. "
        "If one that you asked for is still not made, copy its words",
        forms.items(forms.SENTENCE, 3, kept=MOST_CHANGES),
    ),
    Field(
        "decision",
        '"pass" or "reject"',
        forms.one_of(["pass", "reject"], lambda value: _DECISIONS.get(values.phrase(value).lower())),
        required=True,
    ),
    findings.CONFIDENCE,
    *findings.claiming(),
)


async def review(caller: Caller, step: Review) -> Payload:
    material = _material(caller.state, step)
    if caller.agent.classroom:
        question = delegation.part_of(caller.state, f"Pass or Reject for this draft? {caller.agent.role}")
        return await delegation.delegate(caller, question, material, _from_report)
    asked = Question(lambda state: Prompt(state, caller.member, _TASK, material), _FORM, partial(_read, caller))
    try:
        said = await caller.ask(asked)
    except (ProviderError, UnusableReply) as error:
        return Passed(agent=step.agent, task="turn", number=caller.state.round, why=str(error))
    return Reviewed(**caller.signature() | said)


def answers_from(state: State, member: Member) -> str:
    asked = _last_asked(state, member.name)
    return prompts.work_so_far(state, member, [f"Your review: {quote(' '.join(asked))}"] if asked else [])


def _last_asked(state: State, agent: str) -> list[str]:
    return next((each.changes for each in reversed(state.payloads(Reviewed)) if each.agent == agent), [])


def _may_see_tools(state: State, agent: Agent) -> bool:
    if agent.classroom:
        return all(_may_see_tools(state, inner) for inner in state.start.nested[agent.classroom].agents)
    return not agent.remote or "files" in agent.grants


def _material(state: State, step: Review) -> str:
    made = (
        step.draft.evidence.calls
        if step.draft.evidence and _may_see_tools(state, state.classroom.agent(step.agent))
        else []
    )
    uses = (state.tool_use(call.id) for call in made)
    calls = (
        f"{use.call.tool}({json.dumps(use.call.arguments, ensure_ascii=False)}) → {quote(outcome_text(use, state))}"
        for use in uses
    )
    return paragraphs(
        [summed_up(step.draft), f"The draft in full: {quote(step.draft.text)}"],
        section("The tool calls behind it, from the log:", calls),
        section("You last asked for:", map(quote, _last_asked(state, step.agent))),
    )


def _read(caller: Caller, reply: Fields) -> Fields:
    if reply["decision"] == "reject" and not reply["changes"]:
        raise ValueError('a rejection needs "changes"')
    said = {"text": reply["comment"], "passed": reply["decision"] == "pass", "changes": reply["changes"]}
    return said | findings.read(reply, caller.state, caller.member.name)


def _from_report(verdict: Verdict, said: Fields) -> Payload:
    upshot = verdict.upshot
    passed = _DECISIONS.get(next(iter(words.tokens(verdict.option or upshot)), "")) == "pass"
    return Reviewed(**said, passed=passed, changes=[] if passed else [upshot, *verdict.reasons][:MOST_CHANGES])
