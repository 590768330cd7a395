"""A prompt's messages: their size, and their form on the wire."""

import base64
import json
from collections.abc import Callable
from typing import Any, Literal, NotRequired, TypedDict

from orchestration.log.events import Echo
from orchestration.models.catalog import Model
from orchestration.text.size import MOST_TOKENS_A_CHARACTER, estimate_tokens

# What an image of 1,024 pixels a side takes of a context window.
IMAGE_TOKENS = 1500


class Message(TypedDict):
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    tool_calls: NotRequired[list[dict[str, Any]]]
    tool_call_id: NotRequired[str]
    # JPEGs. They are put into the content for a model that sees.
    images: NotRequired[list[bytes]]
    # A model's name, and the fields that it alone is sent: its own reasoning behind these tool calls.
    only_for: NotRequired[tuple[str, dict[str, Any]]]
    # For each line of the content that can be erased, the id of the reply, file or memory that it quotes.
    owners: NotRequired[dict[str, str]]


def size(messages: list[Message], count: Callable[[str], int] = estimate_tokens) -> int:
    calls = (json.dumps(message["tool_calls"]) for message in messages if "tool_calls" in message)
    reasoning = (message["only_for"][1].get("reasoning_content", "") for message in messages if "only_for" in message)
    texts = [*(message["content"] for message in messages), *calls, *reasoning]
    images = sum(len(message.get("images", ())) for message in messages)
    return sum(count(text) + 8 for text in texts) + images * IMAGE_TOKENS


def fits(messages: list[Message], room: int) -> bool:
    """Most prompts fit by so much that their tokens need not be counted."""
    return size(messages, len) * MOST_TOKENS_A_CHARACTER <= room or size(messages) <= room


def echoed(echo: Echo, calls: list[dict[str, Any]], reasoning: str) -> tuple[str, dict[str, Any]]:
    """The `only_for` of the message that holds these tool calls."""
    signed = zip(calls, echo.signatures, strict=False)
    fields: dict[str, Any] = {"tool_calls": [call | ({"extra_content": mark} if mark else {}) for call, mark in signed]}
    if echo.reasoning_of is not None:
        fields["reasoning_content"] = reasoning
    if echo.sealed:
        fields["reasoning_details"] = echo.sealed
    return echo.model, fields


def on_the_wire(message: Message, model: Model) -> dict[str, Any]:
    sent = {key: value for key, value in message.items() if key not in ("images", "only_for", "owners")}
    if "tool_calls" in message:
        author, own_fields = message.get("only_for", ("", {}))
        return sent | {"content": None} | (own_fields if author == model.id else {})
    if "images" not in message:
        return sent
    if not model.sees:
        return sent | {"content": f"You cannot see the attached images.\n\n{message['content']}"}
    urls = (f"data:image/jpeg;base64,{base64.b64encode(image).decode()}" for image in message["images"])
    pictures = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    return sent | {"content": [*pictures, {"type": "text", "text": message["content"]}]}
