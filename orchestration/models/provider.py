"""The Chat Completions API: what a request holds, and what is read from its reply."""

import base64
import json
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, NotRequired, TypedDict

import aiohttp
from pydantic import BaseModel, Field, FiniteFloat, JsonValue, NonNegativeInt

from orchestration.models.catalog import OPENAI_URL, Model
from orchestration.models.errors import ProviderError, RequestRefused
from orchestration.models.wire import Endpoint
from orchestration.text.size import MOST_TOKENS_A_CHARACTER, estimate_tokens

# What an image of 1,024 pixels a side takes of a context window.
IMAGE_TOKENS = 1500
STREAMING = {"stream": True, "stream_options": {"include_usage": True}}


class Message(TypedDict):
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    tool_calls: NotRequired[list[dict[str, Any]]]
    tool_call_id: NotRequired[str]
    # JPEGs. They are put into the content for a model that sees.
    images: NotRequired[list[bytes]]


@dataclass(frozen=True)
class AskedCall:
    name: str
    # JSON, as the model wrote it.
    arguments: str


@dataclass(frozen=True)
class Completion:
    text: str
    finish_reason: str | None
    calls: list[AskedCall]
    reasoning: str

    def as_stored(self) -> tuple[str, str]:
        reply = "\n".join([*filter(None, [self.text]), *(f"{call.name}({call.arguments})" for call in self.calls)])
        return reply, self.reasoning


# Input and output tokens, if the provider reported them.
Tokens = tuple[int, int] | None


@dataclass(frozen=True)
class Dialect:
    """The parameters that a provider accepts. It is learnt from what the provider refuses."""

    limit_parameter: str
    limit_swapped: bool = False
    takes_temperature: bool = True
    takes_schema: bool = True
    reasons_with_tools: bool = True

    @classmethod
    def first_guess(cls, model: Model) -> "Dialect":
        # Some servers silently ignore the newer name, which would leave the output without a limit.
        return cls("max_completion_tokens" if model.base_url == OPENAI_URL else "max_tokens")

    def after(self, refusal: RequestRefused) -> "Dialect | None":
        """The next dialect to try, or None if no parameter of ours can be to blame."""
        complaint = refusal.complaint.lower()
        unsupported = any(word in complaint for word in ("support", "unknown", "unrecognized", "not permitted"))
        if self.limit_parameter in complaint and unsupported and not self.limit_swapped:
            other = "max_tokens" if self.limit_parameter == "max_completion_tokens" else "max_completion_tokens"
            return replace(self, limit_parameter=other, limit_swapped=True)
        if "reasoning_effort" in complaint and "tool" in complaint and self.reasons_with_tools:
            return replace(self, reasons_with_tools=False)
        if "temperature" in complaint and self.takes_temperature:
            return replace(self, takes_temperature=False)
        # Providers word this refusal in too many ways to recognise.
        return replace(self, takes_schema=False) if self.takes_schema else None


class _Part(BaseModel):
    type: str = ""
    text: str = ""


class _Function(BaseModel):
    name: str = ""
    arguments: str | dict[str, Any] | None = None


class _ToolCall(BaseModel):
    function: _Function


class _Content(BaseModel):
    tool_calls: list[_ToolCall] | None = None
    content: str | list[_Part] | None = None
    refusal: str | None = None
    # Providers name it either way, and some send other things under the shorter name.
    reasoning_content: str | None = None
    reasoning: JsonValue = None


class _Choice(BaseModel):
    message: _Content
    finish_reason: str | None = None


class _Tokens(BaseModel):
    prompt_tokens: NonNegativeInt | None = None
    completion_tokens: NonNegativeInt | None = None


class _Body(BaseModel):
    choices: Annotated[list[_Choice], Field(min_length=1)]
    usage: _Tokens | None = None


class _Delta(BaseModel):
    delta: _Content = _Content()
    finish_reason: str | None = None


class _Chunk(BaseModel):
    choices: list[_Delta]
    usage: _Tokens | None = None


class _Vector(BaseModel):
    embedding: Annotated[list[FiniteFloat], Field(min_length=1)]
    index: int = 0


class _Vectors(BaseModel):
    data: list[_Vector]
    usage: _Tokens | None = None


def size(messages: list[Message], count: Callable[[str], int] = estimate_tokens) -> int:
    calls = (json.dumps(message["tool_calls"]) for message in messages if "tool_calls" in message)
    texts = [*(message["content"] for message in messages), *calls]
    images = sum(len(message.get("images", ())) for message in messages)
    return sum(count(text) + 8 for text in texts) + images * IMAGE_TOKENS


def fits(messages: list[Message], room: int) -> bool:
    """Most prompts fit by so much that their tokens need not be counted."""
    return size(messages, len) * MOST_TOKENS_A_CHARACTER <= room or size(messages) <= room


def _on_the_wire(message: Message, model: Model) -> dict[str, Any]:
    sent = {key: value for key, value in message.items() if key != "images"}
    if "tool_calls" in message:
        return sent | {"content": None}
    if "images" not in message:
        return sent
    if not model.sees:
        return sent | {"content": f"You cannot see the attached images.\n\n{message['content']}"}
    urls = (f"data:image/jpeg;base64,{base64.b64encode(image).decode()}" for image in message["images"])
    pictures = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    return sent | {"content": [*pictures, {"type": "text", "text": message["content"]}]}


def request_body(
    model: Model,
    dialect: Dialect,
    messages: list[Message],
    schema: dict[str, Any] | None,
    temperature: float | None,
    *,
    strict: bool,
) -> dict[str, Any]:
    body: dict[str, Any] = {
        "model": model.id,
        "messages": [_on_the_wire(message, model) for message in messages],
        dialect.limit_parameter: model.output_limit,
    }
    temperature = model.entry.temperature if temperature is None else temperature
    if temperature is not None and dialect.takes_temperature:
        body["temperature"] = temperature
    if schema and dialect.takes_schema:
        named = {"name": re.sub(r"[^A-Za-z0-9_-]", "_", schema["title"])[:64], "strict": strict, "schema": schema}
        body["response_format"] = {"type": "json_schema", "json_schema": named}
    return model.entry.extra | body


async def complete(
    endpoint: Endpoint, model: Model, body: bytes, listener: Callable[[str], None] | None
) -> tuple[Completion, Tokens]:
    async with endpoint.post(model, "/chat/completions", body) as response:
        if listener and response.content_type == "text/event-stream":  # Some ignore the wish for a stream.
            reply = await _read_stream(response, listener)
        else:
            reply = _Body.model_validate_json(await response.read())
    choice = reply.choices[0]
    content = choice.message.content
    if isinstance(content, list):
        content = "".join(part.text for part in content if part.type == "text")
    finish_reason = "content_filter" if choice.message.refusal else choice.finish_reason
    usage = reply.usage
    # Half a report is none: missing output tokens are not free ones.
    reported = usage and usage.prompt_tokens and (usage.completion_tokens or not (content or choice.message.tool_calls))
    tokens = (usage.prompt_tokens or 0, usage.completion_tokens or 0) if usage and reported else None
    functions = (call.function for call in choice.message.tool_calls or [])
    calls = [
        AskedCall(f.name, f.arguments if isinstance(f.arguments, str) else json.dumps(f.arguments or {}))
        for f in functions
    ]
    return Completion(content or "", finish_reason, calls, _reasoning(choice.message)), tokens


async def embed(endpoint: Endpoint, model: Model, body: bytes, *, count: int) -> tuple[list[list[float]], Tokens]:
    async with endpoint.post(model, "/embeddings", body) as response:
        reply = _Vectors.model_validate_json(await response.read())
    vectors = [vector.embedding for vector in sorted(reply.data, key=lambda vector: vector.index)]
    if len(vectors) != count or len(set(map(len, vectors))) != 1:
        raise ProviderError(f"{model.id} did not return one embedding for each text.", billed=True)
    return vectors, (reply.usage.prompt_tokens, 0) if reply.usage and reply.usage.prompt_tokens else None


def _reasoning(content: _Content) -> str:
    return content.reasoning_content or (content.reasoning if isinstance(content.reasoning, str) else "")


async def _read_stream(response: aiohttp.ClientResponse, listener: Callable[[str], None]) -> _Body:
    text, reasoning, finish_reason, usage = "", "", None, None
    async for line in response.content:
        if line.startswith(b"data:") and (data := line.removeprefix(b"data:").strip()) != b"[DONE]":
            chunk = _Chunk.model_validate_json(data)
            usage = chunk.usage or usage
            for choice in chunk.choices[:1]:
                text += choice.delta.content if isinstance(choice.delta.content, str) else ""
                reasoning += _reasoning(choice.delta)
                finish_reason = "content_filter" if choice.delta.refusal else finish_reason or choice.finish_reason
                listener(text)
    if finish_reason is None:
        raise aiohttp.ClientPayloadError("the stream broke off")
    said = _Content(content=text, reasoning_content=reasoning)
    return _Body(choices=[_Choice(message=said, finish_reason=finish_reason)], usage=usage)
