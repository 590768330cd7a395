"""JSON schemas of the replies, in the subset that strict providers accept.

`bounded` adds lengths. Small embedded models ramble without them; larger ones would be cut off in mid-sentence.
"""

from typing import Any

from orchestration import tally
from orchestration.state import State

Schema = dict[str, Any]

OTHER = "Other"
SPEECH_CHARACTERS = 600
SENTENCE_CHARACTERS = 240
PHRASE_CHARACTERS = 80


def frame(state: State, bounded: bool) -> Schema:
    fields: Schema = {}
    if state.classroom.outcome == "auto":
        fields["kind"] = _one_of(["choice", "open"])
    if state.classroom.outcome != "ideas":
        fields["options"] = _list(_text(PHRASE_CHARACTERS, bounded), 5, bounded)
    return _object("frame", **fields, questions=_list(_sentence(bounded), 3, bounded))


def turn(state: State, options: list[str], has_spoken: bool, bounded: bool) -> Schema:
    # The argument comes first, so that the position follows from it.
    fields = {"argument": _text(SPEECH_CHARACTERS, bounded, least=0 if has_spoken else 80)}
    if state.open_ended:
        fields["ideas"] = _list(_sentence(bounded), tally.IDEAS_PER_TURN, bounded, least=1)
    elif options:
        fields |= {"position": _one_of([*options, OTHER]), "other_option": _text(PHRASE_CHARACTERS, bounded)}
    else:
        fields["position"] = _text(PHRASE_CHARACTERS, bounded)
    if has_spoken and not state.open_ended:
        fields["change_reason"] = _text(SENTENCE_CHARACTERS, bounded)
    confidence = {"type": "number", "enum": [tenth / 10 for tenth in range(1, 11)]} if bounded else {"type": "number"}
    return _object("turn", **fields, confidence=confidence)


def answer(bounded: bool) -> Schema:
    return _object("answer", answer=_text(SPEECH_CHARACTERS, bounded))


def summary(bounded: bool) -> Schema:
    sentence = _sentence(bounded)
    points = _list(sentence, 3, bounded)
    return _object("summary", agreed=points, refuted=points, disputed=points, goal=sentence)


def points(bounded: bool) -> Schema:
    return _object("points", points=_list(_sentence(bounded), 8, bounded, least=1))


def verdict(state: State, bounded: bool) -> Schema:
    sentence = _sentence(bounded)
    points = _list(sentence, 3, bounded, least=1)
    fields: Schema = {}
    if state.open_ended:
        numbers = _list({"type": "integer"}, 8, bounded)
        fields["themes"] = _list(_object("theme", title=_text(PHRASE_CHARACTERS, bounded), ideas=numbers), 6, bounded)
    elif leaders := tally.leaders(state):
        fields["option"] = _one_of(leaders)
    return _object(
        "verdict",
        **fields,
        recommendation=_text(SPEECH_CHARACTERS, bounded, least=12),
        reasons=points,
        assumptions=points,
        risks=points,
        alternatives=points,
        would_overturn=sentence,
    )


def _object(name: str, /, **fields: Schema) -> Schema:
    return {"title": name, "type": "object", "properties": fields, "required": [*fields], "additionalProperties": False}


def _one_of(values: list[str]) -> Schema:
    return {"type": "string", "enum": list(dict.fromkeys(values))}


def _text(length: int, bounded: bool, least: int = 0) -> Schema:
    return {"type": "string"} | ({"minLength": least, "maxLength": length} if bounded else {})


def _sentence(bounded: bool) -> Schema:
    return _text(SENTENCE_CHARACTERS, bounded, least=12)


def _list(item: Schema, most: int, bounded: bool, least: int = 0) -> Schema:
    return {"type": "array", "items": item} | ({"minItems": least, "maxItems": most} if bounded else {})
