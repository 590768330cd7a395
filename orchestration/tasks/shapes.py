"""Pieces of the replies' JSON schemas, in the subset that strict providers accept.

`bounded` adds lengths. Small embedded models ramble without them; larger ones would be cut off in mid-sentence.
"""

from collections.abc import Iterable
from typing import Any

Schema = dict[str, Any]

WORK_CHARACTERS = 1800
SPEECH_CHARACTERS = 600
SENTENCE_CHARACTERS = 240
PHRASE_CHARACTERS = 80

YES_OR_NO: Schema = {"type": "boolean"}


def record(name: str, /, **fields: Schema) -> Schema:
    return {"title": name, "type": "object", "properties": fields, "required": [*fields], "additionalProperties": False}


def one_of(values: Iterable[str]) -> Schema:
    listed = list(dict.fromkeys(values))
    # OpenAI refuses a strict schema that lists a text with either of these, and Gemini one that lists an empty text.
    refused = {'"', "\n"} & set("".join(listed)) or "" in listed
    return {"type": "string"} | ({} if refused else {"enum": listed})


def text(length: int, bounded: bool, least: int = 0) -> Schema:
    return {"type": "string"} | ({"minLength": least, "maxLength": length} if bounded else {})


def phrase(bounded: bool, least: int = 0) -> Schema:
    return text(PHRASE_CHARACTERS, bounded, least)


def sentence(bounded: bool) -> Schema:
    return text(SENTENCE_CHARACTERS, bounded, least=12)


def listing(item: Schema, most: int, bounded: bool, least: int = 0) -> Schema:
    return {"type": "array", "items": item} | ({"minItems": least, "maxItems": most} if bounded else {})


def confidence(bounded: bool) -> Schema:
    return {"type": "number"} | ({"enum": [tenth / 10 for tenth in range(1, 11)]} if bounded else {})


def points(bounded: bool) -> Schema:
    return record("points", points=listing(sentence(bounded), 8, bounded, least=1))
