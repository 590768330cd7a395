"""What a member is asked and shown when the work is split into pieces."""

import json
from collections.abc import Sequence
from typing import Any

from orchestration.base import output_schemas
from orchestration.classrooms.classroom import Member
from orchestration.log.events import Produced
from orchestration.log.state import State
from orchestration.modes.shared import findings
from orchestration.modes.shared.assignments import Work
from orchestration.prompts import forms
from orchestration.prompts.forms import Field, Form
from orchestration.prompts.parts import paragraphs, quote, section
from orchestration.prompts.talk import summed_up
from orchestration.prompts.values import Fields

SETTING = (
    "A team has asked a classroom of agents to work on its question, each on one part, and will act on the result."
)


def work(state: State) -> Form:
    return forms.form(
        "work",
        Field("result", "the work itself, whole, in Markdown", forms.text(forms.WORK_CHARACTERS, 80), required=True),
        Field("conclusion", "its upshot in one to three sentences, with the figures that matter", forms.SENTENCE),
        findings.citing(state, up_to=1),
        findings.CONFIDENCE,
        *findings.claiming(),
    )


def output(schema: dict[str, Any]) -> Form:
    def checked(reply: Fields) -> Fields:
        if problem := output_schemas.problem_with(reply, schema):
            raise ValueError(problem)
        return reply

    asks = f"Reply with one JSON object that fits this JSON schema: {json.dumps(schema, ensure_ascii=False)}"
    return Form("output", asks, lambda _: {"title": "output"} | schema, checked, own_schema=True)


def inputs(step: Work) -> str:
    whole = (f"{summed_up(product)}\nIn full: {quote(product.text)}" for product in step.assignment.inputs)
    return paragraphs(
        section("Concluded earlier:", map(summed_up, step.assignment.earlier)),
        section("Your inputs:", whole),
        section("Your last version:", [quote(step.previous.text)] if step.previous and step.previous.text else []),
    )


def work_so_far(state: State, member: Member, more: Sequence[str] = ()) -> str:
    newest = {product.task: product for product in state.payloads(Produced)}.values()
    lines = [
        summed_up(each) + (f" In full: {quote(each.text)}" if each.agent == member.name else "") for each in newest
    ]
    return paragraphs(section("The work so far:", [*lines, *more]))
