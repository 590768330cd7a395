"""What each member of a debate is asked, and the form of its reply."""

import re
from functools import partial
from itertools import islice

from orchestration.log import ballots, evidence, positions
from orchestration.log.events import RoundOpened
from orchestration.log.state import State
from orchestration.modes.debate import tally
from orchestration.modes.debate.hearing import Hearing, Nameless
from orchestration.modes.debate.state import Debate, DebateKeys
from orchestration.modes.debate.steps import Choose, Speak, Summarize
from orchestration.modes.shared import findings
from orchestration.prompts import forms, values
from orchestration.prompts.forms import PHRASE, SENTENCE, SENTENCE_OR_NONE, SPEECH_CHARACTERS, Field, Form
from orchestration.prompts.parts import Line, Part, quote, quoting
from orchestration.prompts.prompt import Prompt
from orchestration.prompts.talk import Talk
from orchestration.text.answers import same
from orchestration.text.options import distinct, listed_under_heading, match_option, named_in

SETTING = "A team has asked a classroom of agents to debate its question, and will act on the result."
OTHER, PEOPLE, NOBODY = "Other", "the team", "nobody"


def _for_moderator(state: State, task: Part) -> Prompt:
    return Prompt(state, state.classroom.moderator, task, Talk(state, state.classroom.moderator, state.seq))


def frame(state: State) -> Prompt:
    return _for_moderator(state, "Frame the question for the agents. Do not answer it.")


def spelt_out(question: str) -> list[str]:
    """The asker's own alternatives. They are the ballot: a moderator's rewording would only split the vote."""
    return distinct([*filter(None, map(values.phrase, listed_under_heading(question)))]) or named_in(question)


def frame_form(state: State) -> Form:
    outcome, named = state.classroom.own(DebateKeys).outcome, spelt_out(state.start.question)
    kind = '"choice" if the question asks to pick one answer or to say yes or no, "open" if it asks for a list of ideas'
    checkable = "true if it is a sum or a puzzle with one right answer, false if it is a matter of judgement"
    options = "the 2 to 5 possible answers, a few words each, in the question's own words"
    questions = "up to 2 short questions to the team about its situation, whose answers would matter most"
    return forms.form(
        "frame",
        Field("kind", kind, forms.one_of(["choice", "open"])) if outcome == "auto" and not named else None,
        Field("checkable", checkable, forms.YES_OR_NO) if outcome != "ideas" else None,
        Field("options", options, forms.items(PHRASE, 5, kept=6)) if outcome != "ideas" and not named else None,
        Field("questions", questions, forms.items(SENTENCE, 2, kept=2)),
        needs_any=("options", "questions"),
    )


def turn(step: Speak, state: State) -> Prompt:
    agent, held = state.classroom.member(step.agent), positions.latest(state).get(step.agent)
    personal, opened = "Argue from that point of view, without introducing yourself.", state.last(RoundOpened)
    task: list[Line] = [
        "Open the debate. Give your own answer, with the two strongest reasons that your role sees. "
        "Hold them against each need and limit that the team has stated."
    ]
    if step.cuts_in_on:
        task = [
            f"This is round {step.round}, and not your turn. Cut in only to correct something just said that would "
            'mislead the others. You may do so once a round. Otherwise your move is "pass".'
        ]
    elif step.round > 1:
        about = f" It is about one point: {quote(opened.crux)}" if opened and opened.crux else ""
        task = [
            f"This is round {step.round}.{about}",
            "Check it against the evidence, or with a tool if you have one, or say what the team must find out. "
            'Say only what has not been said. If you agree or have nothing new, your move is "pass".',
        ]
        personal += _put_to(state, step)
    if held and not positions.is_open_ended(state):
        personal += (
            f" You hold {quote(held.position or '')}. Change that for evidence or a better argument, never to fit in."
        )
    task += [quoting("Take into account what the team said last:", note) for note in state.notes[-1:]]
    return Prompt(state, agent, task, Hearing(state, agent, step.reads_to, rebuts=True), personal)


def _put_to(state: State, step: Speak) -> str:
    turns, floor = [turn.payload for turn in state.turns if turn.seq <= step.reads_to], Debate(state).floor
    last_own = max((turn.round for turn in turns if turn.agent == step.agent), default=0)
    askers = dict.fromkeys(turn.agent for turn in turns if turn.to == step.agent and turn.round >= last_own)
    asked = f" The moderator asks you: {quote(floor.question)}" if floor and floor.question else ""
    return asked + (f" {' and '.join(askers)} addressed you, so answer that first." if askers else "")


def turn_form(state: State, step: Speak) -> Form:
    has_spoken, undisclosed = step.agent in positions.latest(state), evidence.kept_back(state, step.agent)
    speech = forms.text(SPEECH_CHARACTERS, least=0 if step.round > 1 else 80)
    fields: list[Field | None] = []
    if undisclosed:
        asks = "the numbers of all the things that only you were told (B1 is 1) and that bear on the question"
        fields.append(Field("share", asks, forms.numbers_among(list(undisclosed), len(undisclosed))))
    # Passing comes before the argument, so that none is written in vain; the position follows from the argument.
    if step.round > 1:
        move = '"speak"; "pass" to say nothing; or "close" if the debate is ready for its verdict'
        fields.append(Field("move", move, forms.one_of(["speak", "pass", "close"], lambda v: values.phrase(v).lower())))
    fields.append(Field("argument", "what you say to the others, in the first person, at most 70 words", speech))
    fields.append(
        Field("point", "your one strongest reason from that, in at most 20 words", forms.text(170, read=values.line))
    )
    fields += [findings.citing(state, up_to=step.reads_to), *_stance(state, step, has_spoken), findings.CONFIDENCE]
    if step.round > 1:
        others = [agent.name for agent in state.classroom.speakers if agent.name != step.agent]
        to = forms.one_of([NOBODY, *others], partial(values.name_among, names=others))
        fields.append(Field("to", f'the agent who should answer you, or "{NOBODY}"', to))
    elif not positions.is_open_ended(state):
        fields.append(
            Field("crux", "the one short question to the team whose answer would settle the choice", SENTENCE)
        )
    # Debaters are there to disagree, and settling each clash on a whiteboard would cost calls.
    return forms.form("turn", *fields, *(findings.claiming() if state.classroom.whiteboard is not None else ()))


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
        "and name no agent. Use at most 3 one-sentence items a list; a list may be empty."
    )
    return Prompt(state, state.classroom.moderator, task, Nameless(state, state.classroom.moderator, state.seq))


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
        "the one question of fact that the next round must settle. If the talk has drifted from the question, "
        "say so and lead it back",
        SENTENCE,
        required=True,
    ),
)


def verdict(state: State) -> Prompt:
    count, votes = ballots.deciding(state), tally.deciding_votes(state)
    listed = "; ".join(f"{quote(option)}: {number}" for option, number in votes.items()) or "nobody took a position"
    situation: list[Line] = [f"The {'blind ballots' if count else 'agents'} voted: {listed}."]
    # A ballot's working may repeat evidence that is private or is erased later, so it is given only without any.
    if count and not evidence.pooled(state):
        leader = tally.leaders(state)[0]
        reasoned = (
            each.reasoning for each in count.ballots if each.reasoning and each.answer and same(each.answer, leader)
        )
        situation += [f"One ballot reasoned: {quote(reasoning)}" for reasoning in islice(reasoned, 1)]
    if len({*votes, *positions.vote(state)}) > 1:
        situation.append("There is dissent, so do not say that all agree.")
    if positions.is_open_ended(state):
        situation = ["The ideas:", *(f"{n}. {quote(idea)}" for n, idea in enumerate(tally.all_ideas(state), start=1))]
    task = "Explain this result from the evidence and the points made, in one short sentence an item. Name no agent."
    return Prompt(
        state, state.classroom.moderator, [*situation, task], Nameless(state, state.classroom.moderator, state.seq)
    )


def verdict_form(state: State) -> Form:
    advice = forms.text(SPEECH_CHARACTERS, 12, values.line)
    points, few = forms.items(SENTENCE, 3, kept=5, least=1), forms.items(SENTENCE, 2, kept=5)
    overturn = (
        'one sentence that starts with "If": something about its own situation that the team can check, '
        "and that would make another option better"
    )
    judgement = [
        Field("assumptions", "up to 2 things that this takes for granted", few),
        Field("risks", "up to 2 ways in which it could go wrong", few),
        Field("alternatives", "up to 2 other courses, and when each would be better", few),
        Field("would_overturn", overturn, SENTENCE),
        Field("next_steps", "the first 2 or 3 things that the team should now do, each starting with a verb", points),
    ]
    rivals = [*dict.fromkeys([*tally.deciding_votes(state), *positions.options(state), OTHER])]
    best = forms.one_of(rivals, lambda value: match_option(values.phrase(value), rivals))
    doubt = [
        # Asked only whether the vote is wrong, a small model often says yes, and then argues for the winner.
        Field("best", f"the answer that the evidence supports best: {' or '.join(map(quote, rivals))}", best),
        Field("objection", 'if that is not what won the vote, why the vote is wrong; otherwise ""', SENTENCE_OR_NONE),
    ]
    # A sum that needed no debate has no risks or alternatives.
    is_a_sum = Debate(state).checkable and not state.turns
    wanted = "the answer to the question" if is_a_sum else "what the team should do, naming the choice"
    return forms.form(
        "verdict",
        _themes() if positions.is_open_ended(state) else _option(tally.leaders(state)),
        Field("recommendation", f"{wanted}, in one sentence", advice, required=True),
        Field("reasons", "up to 3 reasons", points),
        findings.citing(state, "it rests on"),
        *(() if is_a_sum else judgement),
        *(doubt if tally.leaders(state) else ()),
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
