"""One attempt at one Chat Completions request, with every failure put into plain words."""

import asyncio
import base64
import json
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, NotRequired, TypedDict, TypeVar
from urllib.parse import urlsplit

import httpx2
import openai
from pydantic import BaseModel, Field, FiniteFloat, JsonValue, NonNegativeInt, ValidationError

from orchestration.models.catalog import OPENAI_URL, Model
from orchestration.models.errors import ProviderError
from orchestration.text import words
from orchestration.text.size import estimate_tokens

_TOO_LONG = re.compile(r"context.(?:length|window|size)|too long|too many tokens|input length", re.IGNORECASE)
# What an image of 1,024 pixels a side takes of a context window.
IMAGE_TOKENS = 1500
STREAMING = {"stream": True, "stream_options": {"include_usage": True}}
B = TypeVar("B", bound=BaseModel)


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
        return reply.encode(errors="replace").decode(), self.reasoning.encode(errors="replace").decode()


# Input and output tokens, if the provider reported them.
Tokens = tuple[int, int] | None


@dataclass(frozen=True)
class Dialect:
    """The parameters that a provider accepts. It is learnt from what the provider refuses."""

    limit_parameter: str
    limit_swapped: bool = False
    takes_temperature: bool = True
    takes_schema: bool = True

    @classmethod
    def first_guess(cls, model: Model) -> "Dialect":
        # Some servers silently ignore the newer name, which would leave the output without a limit.
        return cls("max_completion_tokens" if model.base_url == OPENAI_URL else "max_tokens")

    def after(self, refusal: "RequestRefused") -> "Dialect | None":
        """The next dialect to try, or None if no parameter of ours can be to blame."""
        complaint = refusal.complaint.lower()
        unsupported = any(word in complaint for word in ("support", "unknown", "unrecognized", "not permitted"))
        if self.limit_parameter in complaint and unsupported and not self.limit_swapped:
            other = "max_tokens" if self.limit_parameter == "max_completion_tokens" else "max_completion_tokens"
            return replace(self, limit_parameter=other, limit_swapped=True)
        if "temperature" in complaint and self.takes_temperature:
            return replace(self, takes_temperature=False)
        # Providers word this refusal in too many ways to recognise.
        return replace(self, takes_schema=False) if self.takes_schema else None


class RequestRefused(ProviderError):
    def __init__(self, message: str, complaint: str) -> None:
        super().__init__(message)
        self.complaint = complaint

    @property
    def too_long(self) -> bool:
        return _TOO_LONG.search(self.complaint) is not None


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


def size(messages: list[Message]) -> int:
    calls = (json.dumps(message["tool_calls"]) for message in messages if "tool_calls" in message)
    texts = [*(message["content"] for message in messages), *calls]
    images = sum(len(message.get("images", ())) for message in messages)
    return sum(estimate_tokens(text) + 8 for text in texts) + images * IMAGE_TOKENS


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
    client: openai.AsyncOpenAI, model: Model, body: dict[str, Any], listener: Callable[[str], None] | None
) -> tuple[Completion, Tokens]:
    sending = _stream(client, body, listener) if listener else _post(client, "/chat/completions", body, _Body)
    reply = await _with_plain_errors(model, sending)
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


async def embed(client: openai.AsyncOpenAI, model: Model, body: dict[str, Any]) -> tuple[list[list[float]], Tokens]:
    reply = await _with_plain_errors(model, _post(client, "/embeddings", body, _Vectors))
    vectors = [vector.embedding for vector in sorted(reply.data, key=lambda vector: vector.index)]
    if len(vectors) != len(body["input"]) or len(set(map(len, vectors))) != 1:
        raise ProviderError(f"{model.id} did not return one embedding for each text.", billed=True)
    return vectors, (reply.usage.prompt_tokens, 0) if reply.usage and reply.usage.prompt_tokens else None


def _reasoning(content: _Content) -> str:
    return content.reasoning_content or (content.reasoning if isinstance(content.reasoning, str) else "")


async def _post(client: openai.AsyncOpenAI, path: str, body: dict[str, Any], shape: type[B]) -> B:
    return shape.model_validate_json(await client.post(path, body=body, cast_to=bytes))


async def _stream(client: openai.AsyncOpenAI, body: dict[str, Any], listener: Callable[[str], None]) -> _Body:
    text, reasoning, finish_reason, usage = "", "", None, None
    create = client.chat.completions.with_streaming_response.create
    async with create(model=body["model"], messages=[], stream=True, extra_body=body) as response:
        if "event-stream" not in response.headers.get("content-type", ""):  # It ignores the wish for a stream.
            return _Body.model_validate_json(await response.read())
        async for line in response.iter_lines():
            if line.startswith("data:") and (data := line.removeprefix("data:").strip()) != "[DONE]":
                chunk = _Chunk.model_validate_json(data)
                usage = chunk.usage or usage
                for choice in chunk.choices[:1]:
                    text += choice.delta.content if isinstance(choice.delta.content, str) else ""
                    reasoning += _reasoning(choice.delta)
                    finish_reason = "content_filter" if choice.delta.refusal else finish_reason or choice.finish_reason
                    listener(text)
    if finish_reason is None:
        raise httpx2.ReadError("the stream broke off")
    said = _Content(content=text, reasoning_content=reasoning)
    return _Body(choices=[_Choice(message=said, finish_reason=finish_reason)], usage=usage)


async def _with_plain_errors(model: Model, sending: Awaitable[B]) -> B:
    who = f"{model.id} at {urlsplit(model.base_url).hostname}" if model.base_url else "The embedded model"
    try:
        # The SDK's own timeout is per read, which a trickling reply never reaches.
        async with asyncio.timeout(model.timeout):
            return await sending
    except (TimeoutError, openai.APITimeoutError) as error:
        late = f"{who} gave no reply within {model.timeout:g} s. Try again later, or raise its `timeout`."
        raise ProviderError(late, retry=True, billed=True) from error
    except (openai.APIConnectionError, httpx2.TransportError) as error:
        dead = f"{who} cannot be reached. Check that it is up and that its address is right."
        raise ProviderError(dead, retry=True, billed=type(error.__cause__).__name__ != "ConnectError") from error
    except openai.APIStatusError as error:
        raise _explain(who, model, error) from error
    except ValidationError as error:
        odd = f"{who} sent something that is not a model's reply. Check its address, which usually ends in /v1."
        raise ProviderError(odd, retry=True, billed=True) from error


def _explain(who: str, model: Model, error: openai.APIStatusError) -> ProviderError:
    status = error.status_code
    complaint = str(error.body.get("message", error.body) if isinstance(error.body, dict) else error.body)
    said = words.clip(words.clean(complaint.replace(model.key, "…") if model.key else complaint), 200)
    if status in (401, 403):
        fix = f"Check {model.key_variable}." if model.key_variable else "Give it a key with `api_key_env`."
        return ProviderError(f"{who} did not accept the API key. {fix}")
    if status == 404:
        return ProviderError(
            f"{who} was not found. Check the address and the model's name (HOMEROOM_MODEL or `model`)."
        )
    if status == 402 or error.code == "insufficient_quota":
        return ProviderError(f"{who} says that the account is out of credit. Top it up with the provider.")
    if status in (408, 409, 429) or status >= 500:
        wait = error.response.headers.get("retry-after", "")
        return ProviderError(
            f"{who} is {'over its rate limit' if status == 429 else 'failing'} (HTTP {status}). Try again later.",
            retry=True,
            wait=float(wait) if wait.isdecimal() else None,
            billed=status in (502, 504, 524),  # A gateway gave up; the model behind it may not have.
        )
    return RequestRefused(f"{who} refused the request: {said}", complaint)
