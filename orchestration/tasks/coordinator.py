"""The lead's tasks: the plan, checking a read-back, and the synthesis. And the worker's read-back."""

from functools import partial

from orchestration import events, limits, steps
from orchestration.memory.in_session import Prompt, summed_up
from orchestration.models.errors import ProviderError, UnusableReply
from orchestration.modes import coordinator, work
from orchestration.prompting import quote, section
from orchestration.state import State
from orchestration.tasks import fields, plans, shapes
from orchestration.tasks.caller import Caller, Question
from orchestration.tasks.fields import Fields
from orchestration.text import words
from orchestration.verdict import Reasoning


async def plan(caller: Caller, _: steps.Plan) -> events.Payload:
    state = caller.state

    def read(reply: Fields) -> tuple[list[events.Subtask], list[str]]:
        enough = state.subtasks and fields.yes(reply.get("done"))
        made = plans.repaired(state, [] if enough else fields.records(reply.get("subtasks")))
        if not (made[0] or state.subtasks):
            raise ValueError('"subtasks" is empty')
        return made

    try:
        subtasks, repairs = await caller.ask(Question(_plan_prompt, partial(_plan_schema, state), read))
    except UnusableReply as error:
        if not state.subtasks:
            raise ProviderError(f"{caller.member.name} gave no plan that can be used. {error}") from error
        subtasks, repairs = [], [f"No further plan could be read, so the synthesis follows. {error}"]
    return events.Planned(agent=caller.member.name, round=state.round, subtasks=subtasks, repairs=repairs)


def _results(state: State) -> str:
    """The lead sees each finished subtask as a summary only."""
    products = work.usable(list(coordinator.walk(state)[0].values()))
    missing = [task for task in state.subtasks if task.id not in {product.task for product in products}]
    left = section("With no accepted result:", (quote(f"{task.id}: {task.title}") for task in missing))
    return "\n\n".join(filter(None, [section("Results:", map(summed_up, products)), left]))


def _plan_prompt(state: State) -> Prompt:
    workers = (
        f"{each.name} (skills: {', '.join(each.skills) or 'none declared'}; "
        f"subtasks so far: {sum(task.agent == each.name for task in state.subtasks)}): {each.role}"
        for each in state.available
    )
    task = ["You lead this work and do none of it. Split it into as few subtasks as it needs, and spread them."]
    task.append("Reply with a JSON object:")
    if state.subtasks:
        task.append('- "done": true if the results are enough to answer, and what the team said is dealt with')
    task.append(
        f'- "subtasks": at most {limits.SUBTASKS} that are still needed, each {{"id": "T{len(state.subtasks) + 1}" and '
        'so on, "title": a few words, "instruction": all that its worker must know, "skill": the skill that it needs, '
        '"agent": the worker, "after": the ids of the subtasks whose results it needs}'
    )
    material = "\n\n".join(filter(None, [section("Your workers:", workers), _results(state)]))
    return Prompt(state, state.classroom.moderator, state.seq, "\n".join(task), material=material)


def _plan_schema(state: State, bounded: bool) -> shapes.Schema:
    subtask = shapes.record(
        "subtask",
        id=shapes.text(4, bounded, least=1),
        title=shapes.phrase(bounded, least=4),
        instruction=shapes.sentence(bounded),
        skill=shapes.one_of([*(skill for worker in state.available for skill in worker.skills), ""]),
        agent=shapes.one_of(worker.name for worker in state.available),
        after=shapes.listing(shapes.text(4, bounded), 2, bounded),
    )
    done = {"done": shapes.YES_OR_NO} if state.subtasks else {}
    return shapes.record("plan", **done, subtasks=shapes.listing(subtask, 4, bounded, least=0 if done else 1))


async def restate(caller: Caller, step: steps.Restate) -> events.Payload:
    task = (
        f"The lead gives you this subtask: {quote(f'{step.subtask.title}. {step.subtask.instruction}')}\n"
        'Do not start on it. Reply with a JSON object:\n- "restatement": what you will deliver, in your own words'
    )
    question = Question(
        lambda state: Prompt(state, caller.member, state.seq, task, material=""),
        lambda bounded: shapes.record("restatement", restatement=shapes.sentence(bounded)),
        lambda reply: words.one_line(fields.required(reply, "restatement")),
    )
    try:
        text = await caller.ask(question)
    except (ProviderError, UnusableReply) as error:
        text = f"(No restatement came. {error})"
    return events.Restated(agent=step.agent, subtask=step.subtask.id, text=text)


async def confirm(caller: Caller, step: steps.Confirm) -> events.Payload:
    task = (
        f"You asked for: {quote(f'{step.subtask.title}. {step.subtask.instruction}')}\n"
        f"The worker understood: {quote(step.restated)}\nReply with a JSON object:\n"
        '- "understood": true if that is what you meant\n- "correction": if not, what the worker must know; else ""'
    )
    question = Question(
        lambda state: Prompt(state, caller.member, state.seq, task, material=""),
        lambda bounded: shapes.record(
            "confirmation", understood=shapes.YES_OR_NO, correction=shapes.text(shapes.SENTENCE_CHARACTERS, bounded)
        ),
        lambda reply: "" if fields.yes(reply.get("understood")) else fields.required(reply, "correction"),
    )
    try:
        correction = await caller.ask(question)
    except (ProviderError, UnusableReply):
        correction = "The read-back could not be checked. Keep to the instruction as it is written."
    return events.Confirmed(agent=caller.member.name, subtask=step.subtask.id, text=correction)


def _synthesis_prompt(state: State) -> Prompt:
    task = (
        "Answer the question from these results. Say what is missing, and keep guesses marked as guesses.\n"
        'Reply with a JSON object:\n- "synthesis": the whole answer, in Markdown\n'
        '- "recommendation": what the team should do, in one or two sentences\n'
        '- "risks": up to 3 ways in which it could go wrong'
    )
    return Prompt(state, state.classroom.moderator, state.seq, task, material=_results(state))


def _synthesis_schema(bounded: bool) -> shapes.Schema:
    return shapes.record(
        "synthesis",
        synthesis=shapes.text(shapes.WORK_CHARACTERS, bounded, least=80),
        recommendation=shapes.sentence(bounded),
        risks=shapes.listing(shapes.sentence(bounded), 3, bounded),
    )


def _read_synthesis(reply: Fields) -> tuple[Reasoning, str]:
    reasoning = Reasoning(
        recommendation=fields.line(reply.get("recommendation")), risks=fields.items(reply.get("risks"), 5)
    )
    return reasoning, fields.required(reply, "synthesis")


SYNTHESIS = Question(_synthesis_prompt, _synthesis_schema, _read_synthesis)
