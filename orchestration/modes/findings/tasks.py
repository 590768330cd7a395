"""One agent's findings."""

from typing import Literal, get_args

from orchestration.calling.caller import Caller, Question
from orchestration.log.events import Contribution, Passed, Payload
from orchestration.log.state import State
from orchestration.log.steps import Turn
from orchestration.log.verdict import Finding, Severity
from orchestration.models.errors import ProviderError, UnusableReply
from orchestration.modes.shared.findings import citing
from orchestration.prompts import forms
from orchestration.prompts.forms import Field, Form
from orchestration.prompts.prompt import Prompt
from orchestration.prompts.values import Fields
from orchestration.text.language import tr
from orchestration.text.words import fold_case, one_line

MOST_FINDINGS = 3
# The worst first.
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
_TASK = "Review what the team has given. Find the faults in it that would do real harm, and no general advice."


class Inspect(Turn):
    """Look for faults, without having seen another's findings."""


class Inspected(Contribution):
    """An agent gave its findings, the worst first."""

    kind: Literal["inspected"] = "inspected"
    findings: list[Finding]


async def inspect(caller: Caller, step: Inspect) -> Payload:
    def prompt(state: State) -> Prompt:
        return Prompt(state, caller.member, _TASK, personal="Look from that point of view.")

    try:
        reply = await caller.ask(Question(prompt, _form(caller.state), dict))
    except (ProviderError, UnusableReply) as error:
        return Passed(agent=step.agent, task="turn", number=caller.state.round, why=str(error))
    found = [_finding(each, step.agent, caller.state) for each in reply["findings"][:MOST_FINDINGS] if each["fault"]]
    found.sort(key=lambda each: SEVERITIES.index(each.severity))
    text = "\n".join(f"- {each.fault} {each.fix}" for each in found) or tr("I found no fault.")
    return Inspected(**caller.signature(), text=text, point=found[0].fault if found else "", findings=found)


def _form(state: State) -> Form:
    """Where what is reviewed stands in the question, there is no numbered evidence, so its words are quoted."""
    quoting = Field("quote", "the few words of the team's that it is about, copied exactly", forms.PHRASE)
    fields = [
        citing(state, "it is about") or quoting,
        Field("fault", "what is wrong or missing, in one sentence", forms.SENTENCE),
        Field("fix", "what to change, in one sentence", forms.SENTENCE),
        Field("severity", '"high", "medium" or "low"', forms.one_of(SEVERITIES)),
    ]
    listed = Field("findings", f"up to {MOST_FINDINGS}, or none", forms.records("finding", *fields, most=2, least=1))
    return forms.form("inspection", listed, needs_any=["findings"])


def _finding(said: Fields, agent: str, state: State) -> Finding:
    quote = said.get("quote", "")
    is_real = fold_case(quote) in fold_case(one_line(state.start.question))
    about = {"severity": said["severity"] or "medium", "quote": quote * is_real, "cites": said.get("cites", [])[:2]}
    return Finding(fault=said["fault"], fix=said["fix"], agents=[agent], **about)
