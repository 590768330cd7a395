"""Casting a blind ballot: a call with no role, no names, no positions and no counts."""

from functools import partial

from orchestration.calling.caller import Caller, Question
from orchestration.classrooms.classroom import Classroom
from orchestration.log import ballots
from orchestration.log.events import Balloted, Grouped, Payload
from orchestration.log.state import State
from orchestration.models.errors import ProviderError, TooLong, UnusableReply
from orchestration.models.messages import Message, fits
from orchestration.modes.debate.hearing import Nameless
from orchestration.modes.debate.state import Debate
from orchestration.modes.debate.steps import Cast, Group
from orchestration.prompts import forms, values
from orchestration.prompts.forms import Field
from orchestration.prompts.parts import Line, language_of, quote, section, two_messages
from orchestration.prompts.prompt import Context, Prompt, evidence_parts, today
from orchestration.text import answers, figures, words
from orchestration.text.language import tr
from orchestration.text.replies import without_reasoning

NAME = "Ballots"
REASONING_CHARACTERS = 900
# Told only to be brief, a small model adds a whole column at once, and gets it wrong.
WORK_IT_OUT = "Work it out in small steps, one on each line, with no headings. A calculation has only two numbers."


def voters(classroom: Classroom) -> list[str]:
    """The models that cast the ballots, in turn."""
    own = [classroom.model_of(agent) for agent in classroom.speakers if not (agent.classroom or agent.remote)]
    return [*classroom.models] or own or [classroom.model_of(classroom.moderator)]


async def cast(caller: Caller, step: Cast) -> Payload:
    models = voters(caller.state.classroom)
    label = models[step.index % len(models)]
    ballot = partial(Balloted, count=step.count.seq, index=step.index)
    owners: set[str] = set()

    def compose(state: State, context: Context, room: int) -> list[Message]:
        messages = _messages(step, state, context, room)
        owners.update(owner for message in messages for owner in message.get("owners", {}).values())
        return messages

    try:
        models = await caller.able_to_read_the_files(models)
        model = models[step.index % len(models)]
        label = caller.services.door.label(model)
        reply = await caller.ask_in_prose("ballot", NAME, model, compose)
    except ProviderError as error:
        return ballot(model=label, answer=None, problem=str(error))
    text = words.clean(without_reasoning(reply.text))
    # What the output limit cut off may end in half an answer.
    answer = answers.last_line(text) if reply.finish_reason != "length" else None
    # It goes through the evidence line by line, so it would outlive a reply, file or memory that is erased.
    lasting = all(owner.startswith("briefing:") for owner in owners)
    reasoning = words.one_line(text)[-REASONING_CHARACTERS:] if lasting else ""
    problem = "" if answer else tr("It did not end on an answer.")
    return ballot(model=reply.model, answer=answer, reasoning=reasoning if answer else "", problem=problem)


def _messages(step: Cast, state: State, context: Context, room: int) -> list[Message]:
    start, opened = state.start, step.count.payload
    outside, _ = context.within(state, room)
    known = [*outside, *evidence_parts(state, context, room, up_to=step.count.seq, named=False)]
    turn = step.index % max(len(opened.options), 1)
    options = [*opened.options[turn:], *opened.options[:turn]]
    # What differs between ballots comes last, so that the rest is read once.
    task = [*section("The options:", (f"- {option}" for option in options)), _task(state, options, any(known))]
    views = Nameless(state, state.classroom.moderator, step.count.seq).views() if opened.with_points else ()
    for points in [*(view.text for view in views), ""]:
        system = [["You decide a question carefully, on what is known.", today(state)], state.classroom.instructions]
        asked = [f"The question:\n{start.question}", start.given, *known, points, task, language_of(start.question)]
        messages = context.with_images(two_messages(system, asked))
        if fits(messages, room):
            return messages
    raise TooLong


def _task(state: State, options: list[str], has_evidence: bool) -> Line:
    if options and has_evidence:
        how = (
            "For each option in turn, write one line: the worst that the facts show about it, and whether that rules "
            "it out. New facts outrank first impressions."
        )
    elif options and not Debate(state).checkable:
        how = "Say in one sentence what matters most for this use. Then test each option on that, in one sentence."
    else:
        how = WORK_IT_OUT
    return f'{how} End with the line "Answer: " and {"the best option" if options else "your answer alone"}.'


async def group(caller: Caller, step: Group) -> Payload:
    """Two options that were listed apart stay apart, and so do two figures, whatever the moderator says."""
    framed, listed = ballots.framed_options(caller.state), dict(enumerate(step.wordings, start=1))
    task = [
        *section("These answers were given:", (f"{number}. {quote(wording)}" for number, wording in listed.items())),
        "Find those that are the same answer in other words. In doubt they differ.",
    ]
    same = Field("same", "[their numbers]", forms.numbers_among(list(listed), ballots.MOST_BALLOTS))
    form = forms.form("grouping", Field("groups", "the groups, or none", forms.records("group", same, most=4)))
    try:
        reply = await caller.ask(Question(lambda state: Prompt(state, caller.member, task), form, dict))
    except (ProviderError, UnusableReply):
        reply = values.Fields(groups=[])
    merged: dict[str, str] = {}
    for each in reply["groups"]:
        wordings = [listed.pop(number) for number in sorted(each["same"]) if number in listed]
        fixed = [wording for wording in wordings if wording in framed or figures.alone(wording)]
        if len(fixed) <= 1 and len({words.negations(wording) for wording in wordings}) == 1:
            name = [*fixed, *wordings][0]
            merged |= {wording: name for wording in wordings if wording != name}
    return Grouped(agent=caller.member.name, same=merged)
