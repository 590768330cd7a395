"""What the lead and its workers are asked, and the forms of their replies."""

from orchestration.base import limits
from orchestration.classrooms.classroom import Member
from orchestration.log.state import State
from orchestration.modes.coordinator import flow
from orchestration.modes.coordinator.state import Subtask, skills, subtasks
from orchestration.modes.shared.prompts import work_so_far
from orchestration.prompts import forms, values
from orchestration.prompts.forms import Field, Form
from orchestration.prompts.parts import paragraphs, quote, section
from orchestration.prompts.prompt import Prompt
from orchestration.prompts.talk import summed_up


def plan(state: State) -> Prompt:
    workers = (
        f"{each.name} (skills: {', '.join(skills(each)) or 'none declared'}; "
        f"subtasks so far: {sum(task.agent == each.name for task in subtasks(state))}): {each.role}"
        for each in state.available
    )
    task = "You lead this work and do none of it. Split it into as few subtasks as it needs, and spread them."
    return Prompt(
        state, state.classroom.moderator, task, paragraphs(section("Your workers:", workers), _results(state))
    )


def plan_form(state: State) -> Form:
    earlier, known_skills = len(subtasks(state)), [skill for worker in state.available for skill in skills(worker)]
    subtask = [
        Field("id", f'"T{earlier + 1}" and so on', forms.text(4, least=1)),
        Field("title", "a few words", forms.text(values.PHRASE_CHARACTERS, least=4, read=values.phrase)),
        Field("instruction", "all that its worker must know", forms.SENTENCE),
        Field("skill", "the skill that it needs", forms.one_of([*known_skills, ""])),
        Field("agent", "the worker", forms.one_of((worker.name for worker in state.available), values.text)),
        Field(
            "after",
            "the ids of the subtasks whose results it needs",
            forms.items(forms.text(4), 2, kept=limits.SUBTASKS),
        ),
    ]
    done = "true if the results are enough to answer, and what the team said is dealt with"
    listed = forms.records("subtask", *subtask, most=4, least=0 if earlier else 1)
    return forms.form(
        "plan",
        Field("done", done, forms.YES_OR_NO) if earlier else None,
        Field("subtasks", f"at most {limits.SUBTASKS} that are still needed", listed),
    )


def restatement(step: flow.Restate, state: State) -> Prompt:
    task = [f"The lead gives you this subtask: {_asked(step.subtask)}", "Do not start on it."]
    return Prompt(state, state.classroom.member(step.agent), task)


RESTATEMENT = forms.form(
    "restatement", Field("restatement", "what you will deliver, in your own words", forms.SENTENCE, required=True)
)


def confirmation(step: flow.Confirm, state: State) -> Prompt:
    task = [f"You asked for: {_asked(step.subtask)}", f"The worker understood: {quote(step.restated)}"]
    return Prompt(state, state.classroom.moderator, task)


CONFIRMATION = forms.form(
    "confirmation",
    Field("understood", "true if that is what you meant", forms.YES_OR_NO),
    Field("correction", 'if not, what the worker must know; else ""', forms.text(forms.SENTENCE_CHARACTERS)),
)


def synthesis(state: State) -> Prompt:
    task = "Answer the question from these results. Say what is missing, and keep guesses marked as guesses."
    return Prompt(state, state.classroom.moderator, task, _results(state))


SYNTHESIS = forms.form(
    "synthesis",
    Field("synthesis", "the whole answer, in Markdown", forms.text(forms.WORK_CHARACTERS, least=80), required=True),
    Field("recommendation", "what the team should do, in one or two sentences", forms.SENTENCE),
    Field("risks", "up to 3 ways in which it could go wrong", forms.items(forms.SENTENCE, 3, kept=5)),
)


def answers_from(state: State, member: Member) -> str:
    return work_so_far(state, member, [quote(f"{t.id}, for {t.agent}: {t.title}") for t in subtasks(state)])


def _asked(subtask: Subtask) -> str:
    return quote(f"{subtask.title}. {subtask.instruction}")


def _results(state: State) -> str:
    """The lead sees each finished subtask as a summary only."""
    products, missing = flow.results(state)
    left = section("With no accepted result:", (quote(f"{task.id}: {task.title}") for task in missing))
    return paragraphs(section("Results:", map(summed_up, products)), left)
