"""Doing an assignment: a stage, a subtask or a draft."""

import json
from functools import partial
from typing import Any

from orchestration import events, output_schemas, steps
from orchestration.classrooms import Agent
from orchestration.memory.in_session import Prompt, summed_up
from orchestration.models.errors import ProviderError, TooLong, UnusableReply
from orchestration.prompting import quote, section
from orchestration.state import State
from orchestration.tasks import fields, ground, shapes
from orchestration.tasks.caller import Caller, Question
from orchestration.tasks.fields import Fields
from orchestration.text import words

CONCLUSION_CHARACTERS = 500


async def work(caller: Caller, step: steps.Work) -> events.Payload:
    agent, assignment = caller.agent, step.assignment
    try:
        made = await caller.ask(_question(caller, step))
    except UnusableReply as error:
        made = _what_is_left(error, agent)
    except ProviderError as error:
        why = _too_long(caller, step) if isinstance(error, TooLong) else str(error)
        if assignment.min_confidence is None:
            raise ProviderError(f"{agent.name} could not do its part. {why}") from error
        made = {"text": "", "problem": why}
    return produced(caller, assignment, made)


def produced(caller: Caller, assignment: steps.Assignment, made: Fields) -> events.Produced:
    conclusion = words.clip(made.get("conclusion") or made["text"], CONCLUSION_CHARACTERS)
    named: Fields = {"task": assignment.id, "title": assignment.title, "conclusion": conclusion}
    return events.Produced(**caller.signature() | made | named)


def material(step: steps.Work) -> str:
    assignment, previous = step.assignment, step.previous
    inputs = [f"{summed_up(product)}\nIn full: {quote(product.text)}" for product in assignment.inputs]
    own = [quote(previous.text)] if previous and previous.text else []
    parts = [
        section("Concluded earlier:", map(summed_up, assignment.earlier)),
        section("Your inputs:", inputs),
        section("Your last version:", own),
    ]
    return "\n\n".join(filter(None, parts))


def _question(caller: Caller, step: steps.Work) -> Question[Fields]:
    agent = caller.agent
    task = [step.assignment.instruction, step.redo_because]
    if output := agent.output:
        task.append(f"Reply with one JSON object that fits this JSON schema: {json.dumps(output, ensure_ascii=False)}")
    else:
        task += [
            "Reply with a JSON object:",
            '- "result": the work itself, whole, in Markdown',
            '- "conclusion": its upshot in one to three sentences, with the figures that matter',
            '- "sources": what it rests on, such as an input or something that the team said. Invent none',
            *ground.instructions(caller.state),
        ]

    def prompt(state: State) -> Prompt:
        return Prompt(state, agent, state.seq, "\n".join(filter(None, task)), material=material(step))

    if output:
        return Question(prompt, lambda _: {"title": "output"} | output, partial(_checked, output), own_schema=True)
    return Question(prompt, partial(_schema, caller.state), partial(_read, caller))


def _schema(state: State, bounded: bool) -> shapes.Schema:
    return shapes.record(
        "work",
        result=shapes.text(shapes.WORK_CHARACTERS, bounded, least=80),
        conclusion=shapes.sentence(bounded),
        sources=shapes.listing(shapes.phrase(bounded), 2, bounded),
        **ground.schema(state, bounded),
    )


def _read(caller: Caller, reply: Fields) -> Fields:
    made = {"text": fields.required(reply, "result"), "conclusion": fields.line(reply.get("conclusion"))}
    shared = ground.read(reply, caller.state, caller.member.name, caller.state.seq)
    return made | shared | {"sources": [words.clip(each, 200) for each in fields.items(reply.get("sources"), 8)]}


def _checked(output: dict[str, Any], reply: Fields) -> Fields:
    if problem := output_schemas.problem_with(reply, output):
        raise ValueError(problem)
    text = f"```json\n{json.dumps(reply, ensure_ascii=False, indent=2)}\n```"
    return {"text": words.clean(text), "data": reply, "conclusion": words.clean(json.dumps(reply, ensure_ascii=False))}


def _what_is_left(error: UnusableReply, agent: Agent) -> Fields:
    if agent.output and error.problem:
        return {"text": error.last_text, "problem": f"Its output does not fit its schema: {error.problem}."}
    return {"text": error.prose} if error.prose else {"text": "", "problem": str(error)}


def _too_long(caller: Caller, step: steps.Work) -> str:
    window = caller.services.door.dialect(caller.model).window
    return (
        f"Its inputs ({len(material(step)):,} characters) and the question do not fit its model's {window:,} tokens, "
        "and nothing was cut. Give it a model with a larger `context_window`."
    )
