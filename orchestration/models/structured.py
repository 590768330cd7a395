"""Getting a typed value out of a model: the prompt asks, a schema binds where it can, and parsing forgives."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import json_repair

from orchestration.log.events import Echo
from orchestration.models.completions import AskedCall
from orchestration.models.door import Door
from orchestration.models.errors import UnusableReply
from orchestration.models.messages import Message, size
from orchestration.models.requests import Reply, Request
from orchestration.text import words
from orchestration.text.replies import OBJECT_START, with_backslashes_kept, without_reasoning

T = TypeVar("T")

# A text this short is a name or a label, with no sentence to end on.
LONGEST_PHRASE = 100


class WantsTools(Exception):
    def __init__(self, calls: list[AskedCall], echo: Echo | None = None) -> None:
        self.calls = calls
        self.echo = echo


async def ask_for(door: Door, request: Request, read: Callable[[dict[str, Any]], T]) -> tuple[T, Reply]:
    """Ask, and once more if `read` raises ValueError to say what is wrong with the reply."""
    reply = await door.ask(request)
    text = _text_of(reply, request)
    if reply.finish_reason == "length" and reply.reasoned and not text:  # A second try would end the same way.
        raise UnusableReply(
            "Its reasoning used up the output limit. Raise the model's `max_tokens` or its context window, "
            "or set its `reasoning` to none."
        )
    if request.remote and words.tokens(text) and not OBJECT_START.search(text):  # Many only ever write prose.
        raise UnusableReply("It answered in prose.", text, text, "it holds no JSON object")
    try:
        return read(_parse(text, reply, request)), reply
    except ValueError as error:
        correction: list[Message] = [
            {"role": "assistant", "content": text},
            {"role": "user", "content": f"That cannot be used: {error}. Send the whole JSON object, and nothing else."},
        ]

    def corrected(room: int) -> list[Message]:
        # A blank reply is never sent back, since some providers refuse an empty message; nor is one that cannot fit.
        messages = request.messages(room)
        return messages + correction if text and size(messages + correction) <= room else messages

    repair = await door.ask(replace(request, messages=corrected, payer=replace(request.payer, retry=True)))
    repaired = _text_of(repair, request)
    try:
        return read(_parse(repaired, repair, request)), repair
    except ValueError as error:
        # Text that the limit cut off may be private reasoning whose closing tag never came.
        if "length" in (reply.finish_reason, repair.finish_reason):
            raise UnusableReply("Its reply hit the output limit. Raise the model's `max_tokens`.") from error
        prose = next((said for said in (text, repaired) if words.tokens(said) and not OBJECT_START.search(said)), "")
        why = f"Its reply could not be used: {error}." if repaired else "Its reply was blank."
        raise UnusableReply(why, prose, repaired, str(error)) from error


def _text_of(reply: Reply, request: Request) -> str:
    if reply.calls and request.tools:
        raise WantsTools(reply.calls, reply.echo)
    if reply.finish_reason == "content_filter":
        raise UnusableReply("The provider's content filter withheld its reply.")
    return words.clean(without_reasoning(reply.text))


def _parse(text: str, reply: Reply, request: Request) -> dict[str, Any]:
    if reply.finish_reason == "length" and not text.endswith("}"):  # Mending it would make half a word a vote.
        raise ValueError("it was cut off, so be much shorter")
    if not (start := OBJECT_START.search(text)):
        raise ValueError("it holds no JSON object")
    try:
        value = json_repair.loads(with_backslashes_kept(text[start.start() :]))
    except RecursionError as error:
        raise ValueError("it is nested too deeply") from error
    value = value[0] if isinstance(value, list) and value else value
    if not isinstance(value, dict):
        raise ValueError("it holds no JSON object")
    if reply.bounded and request.schema and not request.own_schema:
        value = dict(_ended_cleanly(value, request.schema(True)))
    return value if request.own_schema else {str(key).strip().lower(): field for key, field in value.items()}


def _ended_cleanly(value: Any, schema: dict[str, Any]) -> Any:
    """Prose that its schema's bound has cut off ends on its last whole sentence."""
    if isinstance(value, dict):
        return {key: _ended_cleanly(field, schema.get("properties", {}).get(key, {})) for key, field in value.items()}
    if isinstance(value, list):
        return [_ended_cleanly(item, schema.get("items", {})) for item in value]
    if isinstance(value, str) and len(value) == schema.get("maxLength") and len(value) > LONGEST_PHRASE:
        whole = re.match(r".*(?:[.!?](?=\s|$)|[。！？])", value, re.DOTALL)
        return whole[0] if whole else value + "…"
    return value
