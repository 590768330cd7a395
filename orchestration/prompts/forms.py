"""The form of a reply. Each field is declared once, and gives its line of the prompt, its schema and its reader."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from orchestration.models.ledger import Payer
from orchestration.models.messages import Message
from orchestration.models.requests import Request
from orchestration.prompts import values
from orchestration.prompts.values import Fields
from orchestration.text import words

# In the subset that strict providers accept.
Schema = dict[str, Any]

WORK_CHARACTERS = 1800
SPEECH_CHARACTERS = 600
SENTENCE_CHARACTERS = 240


@dataclass(frozen=True)
class Shape:
    # Given whether to bound lengths. Small models ramble without bounds; larger ones would be cut off in mid-sentence.
    schema: Callable[[bool], Schema]
    read: Callable[[Any], Any]
    # What the prompt adds about its inner fields.
    inside: str = ""
    # What a model is told when it has left a required one out.
    wanted: str = "is missing or empty"


@dataclass(frozen=True)
class Field:
    name: str
    asks: str
    shape: Shape
    required: bool = False

    @cached_property
    def described(self) -> str:
        return f'"{self.name}": {self.asks}{self.shape.inside}'

    def read(self, reply: Fields) -> Any:
        value = self.shape.read(reply.get(self.name))
        if self.required and not (words.has_words(value) if isinstance(value, str) else value):
            raise ValueError(f'"{self.name}" {self.shape.wanted}')
        return value


@dataclass(frozen=True)
class Form:
    name: str
    instructions: str
    schema: Callable[[bool], Schema]
    # A ValueError is worded for the model, which gets to repair its reply.
    read: Callable[[Fields], Fields]
    # The schema is someone's own, so it is not sent as strict, and the reply's keys are left as they are.
    own_schema: bool = False

    def request(self, payer: Payer, model: str, messages: Callable[[int], list[Message]], **more: Any) -> Request:
        return Request(payer, model, messages, self.name, self.schema, self.own_schema, **more)


def form(name: str, *fields: Field | None, needs_any: Sequence[str] = ()) -> Form:
    """`needs_any` is for a form in which every field may be empty, so that an unrelated reply is still noticed."""
    present = [*filter(None, fields)]

    def read(reply: Fields) -> Fields:
        if needs_any and not reply.keys() & needs_any:
            raise ValueError(f"it has none of the keys {', '.join(needs_any)}")
        return {field.name: field.read(reply) for field in present}

    lines = ["Reply with a JSON object:", *(f"- {field.described}" for field in present)]
    return Form(name, "\n".join(lines), lambda bounded: _object(name, present, bounded), read)


def _object(name: str, fields: Sequence[Field], bounded: bool) -> Schema:
    inner = {field.name: field.shape.schema(bounded) for field in fields}
    return {"title": name, "type": "object", "properties": inner, "required": [*inner], "additionalProperties": False}


def bounded_by(plain: Schema, bounds: Schema, read: Callable[[Any], Any]) -> Shape:
    return Shape(lambda bounded: plain | bounds if bounded else plain, read)


def text(most: int, least: int = 0, read: Callable[[Any], Any] = values.text) -> Shape:
    return bounded_by({"type": "string"}, {"minLength": least, "maxLength": most}, read)


def one_of(names: Iterable[str], read: Callable[[Any], Any] | None = None) -> Shape:
    """Unless `read` is given, it reads as that name however it is dressed up, or as None."""
    listed = list(dict.fromkeys(names))
    # OpenAI refuses a strict schema that lists a text with either of these, and Gemini one that lists an empty text.
    refused = {'"', "\n"} & set("".join(listed)) or "" in listed
    schema = {"type": "string"} | ({} if refused else {"enum": listed})
    read = read or (lambda value: values.name_among(value, [*filter(None, listed)]))
    return Shape(lambda _: schema, read, wanted=f"must be one of: {', '.join(listed)}")


def listing(item: Shape, most: int, least: int, read: Callable[[Any], Any], inside: str = "") -> Shape:
    def schema(bounded: bool) -> Schema:
        bounds = {"minItems": least, "maxItems": most} if bounded else {}
        return {"type": "array", "items": item.schema(bounded)} | bounds

    return Shape(schema, read, inside)


def items(item: Shape, most: int, *, kept: int, least: int = 0) -> Shape:
    """Distinct lines of text. A model that is not bounded may give more than `most`, of which `kept` are read."""
    return listing(item, most, least, lambda value: [*filter(None, map(item.read, values.items(value, kept)))])


def numbers_among(known: Sequence[int], most: int) -> Shape:
    """Any other number is dropped. They are listed as texts, since Gemini takes no other kind of list."""

    def read(value: Any) -> list[int]:
        said = map(int, re.findall(r"\d{1,6}", values.text(value)))
        return [number for number in dict.fromkeys(said) if number in known][:most]

    return listing(one_of(map(str, known)), min(most, len(known)), 0, read)


def records(name: str, *fields: Field, most: int, least: int = 0) -> Shape:
    def read(value: Any) -> list[Fields]:
        return [{field.name: field.read(each) for field in fields} for each in values.records(value)]

    item = Shape(lambda bounded: _object(name, fields, bounded), dict)
    return listing(item, most, least, read, f", each {{{', '.join(field.described for field in fields)}}}")


PHRASE = text(values.PHRASE_CHARACTERS, read=values.phrase)
SENTENCE = text(SENTENCE_CHARACTERS, least=12, read=values.line)
SENTENCE_OR_NONE = text(SENTENCE_CHARACTERS, read=values.line)
YES_OR_NO = Shape(lambda _: {"type": "boolean"}, values.yes)
CONFIDENCE = bounded_by({"type": "number"}, {"enum": [tenth / 10 for tenth in range(1, 11)]}, values.confidence)
POINTS = items(SENTENCE, 8, kept=12, least=1)
