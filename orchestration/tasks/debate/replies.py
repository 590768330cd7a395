"""Reading a debate's replies. A ValueError is worded for the model, which gets to repair it."""

import re

from orchestration import claims, steps, tally
from orchestration.events import Framed, Summarized
from orchestration.state import State
from orchestration.tasks import ground
from orchestration.tasks.debate import schemas
from orchestration.tasks.fields import NOTHING, Fields, items, line, name_among, phrase, records, required, text
from orchestration.text import options, words
from orchestration.verdict import Reasoning


def frame(state: State, fields: Fields) -> Framed:
    outcome = state.classroom.outcome
    if not fields.keys() & {"options", "questions"}:
        raise ValueError('"options" and "questions" are missing')
    listed = options.distinct([*filter(None, map(phrase, options.listed_under_heading(state.start.question)))])
    named = listed or options.named_in(state.start.question)
    offered = options.distinct([*filter(None, map(phrase, items(fields.get("options"), 6)))])
    # The alternatives that the asker spelt out are on the ballot, whatever the moderator made of them.
    if listed or not options.each_has_its_own(named, offered):
        offered = named
    # The moderator has not worked the figure out, and its guesses would anchor the blind round.
    elif options.asks_for_a_figure(state.start.question):
        offered = []
    open_ended = outcome == "ideas" or (outcome == "auto" and not named and line(fields.get("kind")).lower() == "open")
    return Framed(
        agent=state.classroom.moderator.name,
        open_ended=open_ended,
        options=[] if open_ended else [option for option in offered if option.lower() != schemas.OTHER.lower()],
        questions=items(fields.get("questions"), 3),
    )


def turn(state: State, step: steps.Speak, fields: Fields) -> Fields | None:
    """The fields of a `Spoke` that the model supplies, or None if it passes."""
    move = phrase(fields.get("move")).lower() if step.round > 1 else "speak"
    if move == "pass" and step.cuts_in_on:
        return None
    if (move == "pass" or step.cuts_in_on) and not tally.has_substance(text(fields.get("argument")), state):
        return None
    others = [agent.name for agent in state.classroom.speakers if agent.name != step.agent]
    to = name_among(fields.get("to"), others) if step.round > 1 else None
    spoken = {"text": ground.without_labels(required(fields, "argument")), "to": to, "moves_to_close": move == "close"}
    if state.open_ended:
        if not (ideas := items(fields.get("ideas"), tally.IDEAS_PER_TURN)):
            raise ValueError('"ideas" is empty')
        return spoken | {"ideas": ideas, "position": ideas[0]}
    position = phrase(fields.get("position"))
    if position.lower() in ("", schemas.OTHER.lower(), "其他"):
        position = phrase(fields.get("other_option"))
    else:
        position = options.match_option(position, state.options()) or position
    # "None" can be an answer, but only where the moderator offered it.
    if not position or (NOTHING.fullmatch(position) and position not in state.options()):
        raise ValueError('"position" names no option')
    return spoken | {"position": position, "change_reason": line(fields.get("change_reason"))}


def answer(fields: Fields) -> str:
    return required(fields, "answer")


def summary(state: State, round_number: int, fields: Fields) -> Summarized:
    agreed, refuted, disputed = (
        [claims.marked(item, state.claims) for item in items(fields.get(name), 6)]
        for name in ("agreed", "refuted", "disputed")
    )
    if not (agreed or refuted or disputed):  # It would replace the older turns with nothing.
        raise ValueError('"agreed", "refuted" and "disputed" are all empty')
    goal = words.one_line(required(fields, "goal"))
    moderator = state.classroom.moderator.name
    return Summarized(agent=moderator, round=round_number, agreed=agreed, refuted=refuted, disputed=disputed, goal=goal)


def verdict(state: State, fields: Fields) -> tuple[Reasoning, list[tuple[str, list[int]]]]:
    """The moderator's reasoning, and for an open question its themes."""
    leaders = tally.leaders(state)
    option = options.match_option(phrase(fields.get("option")), leaders)
    if leaders and not option:
        raise ValueError(f'"option" must be {" or ".join(leaders)}, which the vote puts first')
    reasoning = Reasoning(
        option=option,
        recommendation=words.one_line(required(fields, "recommendation")),
        reasons=items(fields.get("reasons"), 5),
        assumptions=items(fields.get("assumptions"), 5),
        risks=items(fields.get("risks"), 5),
        alternatives=items(fields.get("alternatives"), 5),
        would_overturn=line(fields.get("would_overturn")),
    )
    themes = records(fields.get("themes"))
    numbered = [(phrase(theme.get("title")), re.findall(r"\d{1,4}", str(theme.get("ideas")))) for theme in themes]
    return reasoning, [(title, [*map(int, numbers)]) for title, numbers in numbered if title]
