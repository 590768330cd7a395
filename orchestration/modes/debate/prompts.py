"""What each member of a debate is asked, and the form of its reply."""

import re
from functools import partial

from orchestration.log import positions
from orchestration.log.state import State
from orchestration.modes.debate import tally
from orchestration.modes.debate.hearing import Hearing
from orchestration.modes.debate.state import Debate, DebateKeys
from orchestration.modes.debate.steps import Choose, Speak, Summarize
from orchestration.modes.shared import findings
from orchestration.prompts import forms, values
from orchestration.prompts.forms import PHRASE, SENTENCE, SENTENCE_OR_NONE, SPEECH_CHARACTERS, Field, Form
from orchestration.prompts.parts import Part, quote, quoting
from orchestration.prompts.prompt import Prompt
from orchestration.prompts.talk import Talk
from orchestration.text.options import match_option

SETTING = "A team has asked a panel to debate its question, and will act on the result."
OTHER, PEOPLE, NOBODY = "Other", "the team", "nobody"


def _for_moderator(state: State, task: Part) -> Prompt:
    return Prompt(state, state.classroom.moderator, task, Talk(state, state.classroom.moderator, state.seq))


def frame(state: State) -> Prompt:
    return _for_moderator(state, "Frame the question for the panel. Do not answer it.")


def frame_form(state: State) -> Form:
    outcome = state.classroom.own(DebateKeys).outcome
    kind = '"choice" if the question asks to pick one answer or to say yes or no, "open" if it asks for a list of ideas'
    options = "the 2 to 5 possible answers, a few words each, in the question's own words"
    questions = "up to 3 short questions to the team about its situation, whose answers would matter most"
    return forms.form(
        "frame",
        Field("kind", kind, forms.one_of(["choice", "open"])) if outcome == "auto" else None,
        Field("options", options, forms.items(PHRASE, 5, kept=6)) if outcome != "ideas" else None,
        Field("questions", questions, forms.items(SENTENCE, 3, kept=3)),
        needs_any=("options", "questions"),
    )


def turn(step: Speak, state: State) -> Prompt:
    agent, held = state.classroom.member(step.agent), positions.latest(state).get(step.agent)
    personal = 'Take your turn in that role, saying "I" for yourself.'
    if step.round == 1:
        task = "Open the debate. Give your own answer, with the two strongest reasons that your role sees."
    elif step.cuts_in_on:
        task = (
            f"This is round {step.round}, and not your turn. Cut in only to correct something just said that would "
            'mislead the others. You may do so once a round. Otherwise your move is "pass".'
        )
    else:
        task = (
            f"This is round {step.round}. Take one specific point that another member made, say who made it, "
            "and rebut it or build on it with something not yet said. "
            'If you have nothing to add, your argument is just "Nothing new."'
        )
        personal += _put_to(state, step)
    if held and not positions.is_open_ended(state):
        personal += f" You hold {quote(held.position or '')}. Change that for a better argument, never to fit in."
    newest = [quoting("Take into account what the team said last:", note) for note in state.notes[-1:]]
    return Prompt(state, agent, [task, *newest], Hearing(state, agent, step.reads_to, rebuts=True), personal)


def _put_to(state: State, step: Speak) -> str:
    turns, floor = [turn.payload for turn in state.turns if turn.seq <= step.reads_to], Debate(state).floor
    last_own = max((turn.round for turn in turns if turn.agent == step.agent), default=0)
    askers = dict.fromkeys(turn.agent for turn in turns if turn.to == step.agent and turn.round >= last_own)
    asked = f" The moderator asks you: {quote(floor.question)}" if floor and floor.question else ""
    return asked + (f" {' and '.join(askers)} addressed you, so answer that first." if askers else "")


def turn_form(state: State, step: Speak) -> Form:
    has_spoken = step.agent in positions.latest(state)
    speech = forms.text(SPEECH_CHARACTERS, least=0 if has_spoken else 80)
    # The argument comes first, so that the position follows from it.
    fields = [Field("argument", "what you say to the panel, in the first person, at most 120 words", speech)]
    fields += _stance(state, step, has_spoken)
    if step.round > 1:
        others = [agent.name for agent in state.classroom.speakers if agent.name != step.agent]
        to = forms.one_of([NOBODY, *others], partial(values.name_among, names=others))
        move = '"speak"; "pass" to say nothing; or "close" if the debate is ready for its verdict'
        fields.append(Field("to", f'the member who should answer you, or "{NOBODY}"', to))
        fields.append(Field("move", move, forms.one_of(["speak", "pass", "close"], lambda v: values.phrase(v).lower())))
    # Debaters are there to disagree, and settling each clash on a whiteboard would cost calls.
    return forms.form("turn", *fields, *findings.fields(whiteboard=state.classroom.whiteboard is not None))


def _stance(state: State, step: Speak, has_spoken: bool) -> list[Field]:
    if positions.is_open_ended(state):
        asks = (
            f"the {tally.IDEAS_PER_TURN} ideas that you now rate highest, best first, a short phrase each. "
            "To back another member's idea, copy its words"
        )
        return [Field("ideas", asks, forms.items(SENTENCE, tally.IDEAS_PER_TURN, kept=tally.IDEAS_PER_TURN, least=1))]
    fields = [Field("position", "the answer that your argument supports, in a few words", PHRASE)]
    if options := positions.options(state, step.reads_to):
        asks = f'the option that your argument supports: {", ".join(map(quote, options))}, or "{OTHER}"'
        fields = [
            Field("position", asks, forms.one_of([*options, OTHER], values.phrase)),
            Field("other_option", f'for "{OTHER}", the name of your own option in a few words; otherwise ""', PHRASE),
        ]
    changed = Field(
        "change_reason", 'if your position changed, the point that changed it; otherwise ""', SENTENCE_OR_NONE
    )
    return [*fields, changed] if has_spoken else fields


def choice(state: State) -> Prompt:
    return _for_moderator(state, "Choose who speaks next: whoever was addressed, or can move the debate furthest.")


def choice_form(step: Choose, names: list[str]) -> Form:
    people = f', or "{PEOPLE}" if only the people who asked can settle the point at issue' if step.people_too else ""
    return forms.form(
        "floor",
        Field("next", f"one of {', '.join(map(quote, step.among))}{people}", forms.one_of(names)),
        Field("question", "what you want to hear from them, in one sentence", SENTENCE_OR_NONE),
        needs_any=["next"],
    )


def summary(step: Summarize, state: State) -> Prompt:
    task = (
        f"Sum up the debate after round {step.round}. Your summary replaces the older turns, so keep the figures "
        "and say who holds what. Use at most 4 one-sentence items a list; a list may be empty."
    )
    return _for_moderator(state, task)


_POINTS = forms.items(SENTENCE, 3, kept=6)
SUMMARY = forms.form(
    "summary",
    Field("agreed", "points that nobody contests", _POINTS),
    Field("refuted", "claims that were shown to be wrong, and why", _POINTS),
    Field(
        "disputed", "points still contested. If a dispute in your last summary has not moved, copy its words", _POINTS
    ),
    Field(
        "goal",
        "the one thing that the next rounds must settle. If the talk has drifted from the question, "
        "say so and lead it back",
        SENTENCE,
        required=True,
    ),
)


def verdict(state: State) -> Prompt:
    vote = positions.vote(state)
    count = "; ".join(f"{quote(option)}: {', '.join(agents)}" for option, agents in vote.items())
    split = " The panel is split, so do not say that it agrees." if len(vote) > 1 else ""
    situation = [f"The final vote: {count or 'nobody took a position'}.{split}"]
    if positions.is_open_ended(state):
        situation = ["The ideas:", *(f"{n}. {quote(idea)}" for n, idea in enumerate(tally.all_ideas(state), start=1))]
    return _for_moderator(state, [*situation, "Write the verdict from what was argued, one sentence an item."])


def verdict_form(state: State) -> Form:
    points, advice = forms.items(SENTENCE, 3, kept=5, least=1), forms.text(SPEECH_CHARACTERS, 12, values.line)
    overturn = "the one fact that the team can check and that, if true, would overturn the recommendation"
    return forms.form(
        "verdict",
        _themes() if positions.is_open_ended(state) else _option(tally.leaders(state)),
        Field(
            "recommendation",
            "what the team should do, naming the choice, in one or two sentences",
            advice,
            required=True,
        ),
        Field("reasons", "up to 3 reasons from the debate", points),
        Field("assumptions", "up to 3 things that this takes for granted", points),
        Field("risks", "up to 3 ways in which it could go wrong", points),
        Field("alternatives", "up to 3 other courses, and when each would be better", points),
        Field("would_overturn", overturn, SENTENCE),
    )


def _themes() -> Field:
    number = forms.Shape(lambda _: {"type": "integer"}, int)
    numbers = forms.listing(number, 8, 0, lambda value: [*map(int, re.findall(r"\d{1,4}", str(value)))])
    theme = [Field("title", "a few words", PHRASE), Field("ideas", "[their numbers]", numbers)]
    return Field("themes", "the ideas in groups", forms.records("theme", *theme, most=6))


def _option(leaders: list[str]) -> Field | None:
    listed = " or ".join(map(quote, leaders))
    asks = f"the one with the stronger arguments: {listed}" if leaders[1:] else f"{listed}, which leads the vote"
    leading = forms.one_of(leaders, lambda value: match_option(values.phrase(value), leaders))
    return Field("option", asks, leading, required=True) if leaders else None
