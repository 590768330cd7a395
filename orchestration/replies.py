"""Reading the fields of a model's reply, forgivingly. A ValueError is worded for the model, which gets to repair it."""

import re
from typing import Any

from orchestration import schemas, tally
from orchestration.events import Framed, Summarized
from orchestration.models.structured import without_reasoning
from orchestration.state import State
from orchestration.text import options, words
from orchestration.verdict import Reasoning

Fields = dict[str, Any]

_NOTHING = re.compile(r"\W*(?:none|null|n/?a|nothing|无|没有|暂无)?\W*", re.IGNORECASE)
_WORDED_CONFIDENCE = {"low": 0.3, "medium": 0.6, "high": 0.85, "低": 0.3, "中": 0.6, "高": 0.85}
_BOUNDS = (schemas.SPEECH_CHARACTERS, schemas.SENTENCE_CHARACTERS)


def frame(state: State, fields: Fields) -> Framed:
    outcome = state.classroom.outcome
    if not fields.keys() & {"options", "questions"}:
        raise ValueError('"options" and "questions" are missing')
    named = options.named_in(state.start.question)
    offered = options.distinct([*filter(None, map(_phrase, _items(fields.get("options"), 6)))])
    # The alternatives that the asker spelt out are on the ballot, whatever the moderator made of them.
    if named and not all(options.mentioned(name, offered) for name in named):
        offered = named
    open_ended = outcome == "ideas" or (outcome == "auto" and not named and _line(fields.get("kind")).lower() == "open")
    return Framed(
        agent=state.classroom.moderator.name,
        open_ended=open_ended,
        options=[] if open_ended else [option for option in offered if option.lower() != schemas.OTHER.lower()],
        questions=_items(fields.get("questions"), 3),
    )


def turn(state: State, fields: Fields) -> Fields:
    """The fields of a `Spoke` that the model supplies."""
    spoken = {"text": _required(fields, "argument"), "confidence": _confidence(fields.get("confidence"))}
    if state.open_ended:
        if not (ideas := _items(fields.get("ideas"), tally.IDEAS_PER_TURN)):
            raise ValueError('"ideas" is empty')
        return spoken | {"ideas": ideas, "position": ideas[0]}
    position = _phrase(fields.get("position"))
    if position.lower() in ("", schemas.OTHER.lower(), "其他"):
        position = _phrase(fields.get("other_option"))
    else:
        position = options.match_option(position, state.options()) or position
    # "None" can be an answer, but only where the moderator offered it.
    if not position or (_NOTHING.fullmatch(position) and position not in state.options()):
        raise ValueError('"position" names no option')
    return spoken | {"position": position, "change_reason": _line(fields.get("change_reason"))}


def answer(fields: Fields) -> str:
    return _required(fields, "answer")


def summary(state: State, round_number: int, fields: Fields) -> Summarized:
    agreed, refuted, disputed = (_items(fields.get(name), 6) for name in ("agreed", "refuted", "disputed"))
    if not (agreed or refuted or disputed):  # It would replace the older turns with nothing.
        raise ValueError('"agreed", "refuted" and "disputed" are all empty')
    goal = words.one_line(_required(fields, "goal"))
    moderator = state.classroom.moderator.name
    return Summarized(agent=moderator, round=round_number, agreed=agreed, refuted=refuted, disputed=disputed, goal=goal)


def points(fields: Fields) -> list[str]:
    if not (listed := _items(fields.get("points"), 12)):
        raise ValueError('"points" is empty')
    return listed


def verdict(state: State, fields: Fields) -> tuple[Reasoning, list[tuple[str, list[int]]]]:
    """The moderator's reasoning, and for an open question its themes."""
    leaders = tally.leaders(state)
    option = options.match_option(_phrase(fields.get("option")), leaders)
    if leaders and not option:
        raise ValueError(f'"option" must be {" or ".join(leaders)}, which the vote puts first')
    reasoning = Reasoning(
        option=option,
        recommendation=words.one_line(_required(fields, "recommendation")),
        reasons=_items(fields.get("reasons"), 5),
        assumptions=_items(fields.get("assumptions"), 5),
        risks=_items(fields.get("risks"), 5),
        alternatives=_items(fields.get("alternatives"), 5),
        would_overturn=_line(fields.get("would_overturn")),
    )
    listed = fields.get("themes")
    themes = [theme for theme in listed if isinstance(theme, dict)] if isinstance(listed, list) else []
    numbered = [(_phrase(theme.get("title")), re.findall(r"\d{1,4}", str(theme.get("ideas")))) for theme in themes]
    return reasoning, [(title, [*map(int, numbers)]) for title, numbers in numbered if title]


def _text(value: Any) -> str:
    if isinstance(value, dict | list):
        return " ".join(map(_text, value.values() if isinstance(value, dict) else value)).strip()
    if isinstance(value, bool):
        return "Yes" if value else "No"
    text = "" if value is None else str(value)
    if len(text) in _BOUNDS:  # The schema's bound cut it off: end on its last whole sentence.
        whole = re.match(r".*(?:[.!?](?=\s|$)|[。！？])", text, re.DOTALL)
        text = whole[0] if whole else text + "…"
    return without_reasoning(text)


def _required(fields: Fields, name: str) -> str:
    if not words.tokens(text := _text(fields.get(name))):
        raise ValueError(f'"{name}" is missing or empty')
    return text


def _line(value: Any) -> str:
    return words.one_line(_text(value))


def _phrase(value: Any) -> str:
    unescaped = re.sub(r"\\(?=\W|_)|\*\*|`", "", _text(value))
    return words.clip(unescaped.strip(" \"'“”*_").rstrip(".。"), schemas.PHRASE_CHARACTERS)


def _items(value: Any, most: int) -> list[str]:
    lines = map(_line, value if isinstance(value, list) else [value])
    return list(dict.fromkeys(line for line in lines if not _NOTHING.fullmatch(line)))[:most]


def _confidence(value: Any) -> float | None:
    text = _line(value).lower()
    if not (number := re.search(r"\d*\.?\d+", text)):
        return _WORDED_CONFIDENCE.get(text)
    amount = float(number[0])
    scale = 100 if "%" in text or amount > 10 else 10 if amount > 1 else 1
    return min(amount / scale, 1)
