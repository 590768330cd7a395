"""Doing an assignment: a stage, a subtask or a draft."""

import json
from functools import partial

from orchestration.calling.caller import Caller, Question
from orchestration.log.events import Payload, Produced
from orchestration.log.state import State
from orchestration.log.verdict import Verdict
from orchestration.models.errors import ProviderError, TooLong, UnusableReply
from orchestration.modes.shared import delegation, findings, prompts
from orchestration.modes.shared.assignments import Assignment, Work
from orchestration.prompts.prompt import Prompt
from orchestration.prompts.values import Fields
from orchestration.text import words

CONCLUSION_CHARACTERS = 500


async def work(caller: Caller, step: Work) -> Payload:
    agent, assignment = caller.agent, step.assignment
    if agent.classroom:
        return await _delegated(caller, step)
    try:
        made = await caller.ask(_question(caller, step))
    except UnusableReply as error:
        made = _what_is_left(error, assignment)
    except ProviderError as error:
        why = _too_long(caller, step) if isinstance(error, TooLong) else str(error)
        if assignment.min_confidence is None:
            raise ProviderError(f"{agent.name} could not do its part. {why}") from error
        made = {"text": "", "problem": why}
    return _produced(caller, assignment, made)


def _produced(caller: Caller, assignment: Assignment, made: Fields) -> Produced:
    conclusion = words.clip(made.get("conclusion") or made["text"], CONCLUSION_CHARACTERS)
    named: Fields = {"task": assignment.id, "title": assignment.title, "conclusion": conclusion}
    return Produced(**caller.signature() | made | named)


async def _delegated(caller: Caller, step: Work) -> Payload:
    assignment = step.assignment
    own = "" if assignment.id == step.agent else assignment.instruction

    def take(verdict: Verdict, said: Fields) -> Payload:
        return _produced(caller, assignment, said | {"conclusion": verdict.upshot, "data": verdict.data})

    def go_without(why: str) -> Payload:
        return _produced(caller, assignment, {"text": "", "problem": why})

    question = delegation.part_of(caller.state, caller.agent.role, own)
    return await delegation.delegate(caller, question, prompts.inputs(step), take, go_without)


def _question(caller: Caller, step: Work) -> Question[Fields]:
    def prompt(state: State) -> Prompt:
        return Prompt(state, caller.member, [step.assignment.instruction, step.redo_because], prompts.inputs(step))

    if output := step.assignment.output:
        return Question(prompt, prompts.output(output), _as_data)
    return Question(prompt, prompts.work(caller.state), partial(_as_text, caller))


def _as_text(caller: Caller, reply: Fields) -> Fields:
    made = {"text": reply["result"], "conclusion": reply["conclusion"]}
    return made | findings.read(reply, caller.state, caller.member.name)


def _as_data(reply: Fields) -> Fields:
    text = f"```json\n{json.dumps(reply, ensure_ascii=False, indent=2)}\n```"
    return {"text": words.clean(text), "data": reply, "conclusion": words.clean(json.dumps(reply, ensure_ascii=False))}


def _what_is_left(error: UnusableReply, assignment: Assignment) -> Fields:
    if assignment.output and error.problem:
        return {"text": error.last_text, "problem": f"Its output does not fit its schema: {error.problem}."}
    return {"text": error.prose} if error.prose else {"text": "", "problem": str(error)}


def _too_long(caller: Caller, step: Work) -> str:
    window, length = caller.services.door.dialect(caller.model).window, len(prompts.inputs(step))
    return (
        f"Its inputs ({length:,} characters) and the question do not fit its model's {window:,} tokens, "
        "and nothing was cut. Give it a model with a larger `context_window`."
    )
