"""Reading the replies of the Chat Completions and Embeddings APIs, as each provider shapes them."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BaseModel, Field, FiniteFloat, JsonValue, NonNegativeInt, model_validator

from orchestration.models import failures
from orchestration.models.catalog import Model
from orchestration.models.errors import ProviderError
from orchestration.models.prices import Tokens
from orchestration.text.replies import begins_with_reasoning

if TYPE_CHECKING:
    from orchestration.models.endpoint import Endpoint

# Given the reply so far, each time that it grows.
Listener = Callable[[str], None]


@dataclass(frozen=True)
class AskedCall:
    name: str
    # JSON, as the model wrote it.
    arguments: str
    # Gemini's thought signature, which must go back with the call.
    signature: JsonValue = None


@dataclass(frozen=True)
class Completion:
    text: str
    finish_reason: str | None
    calls: list[AskedCall]
    reasoning: str
    # There is a sign that the model reasoned, even if it does not show how.
    reasoned: bool
    # It came as `reasoning_content`, which DeepSeek wants back after a tool call.
    reasoning_goes_back: bool
    # The encrypted reasoning that OpenRouter wants back after a tool call.
    sealed_reasoning: list[dict[str, JsonValue]]
    from_ollama: bool

    def as_stored(self) -> tuple[str, str]:
        reply = "\n".join([*filter(None, [self.text]), *(f"{call.name}({call.arguments})" for call in self.calls)])
        return reply, self.reasoning


class _Part(BaseModel):
    type: str = ""
    text: str = ""
    thinking: "str | list[_Part]" = ""


class _Function(BaseModel):
    name: str = ""
    arguments: str | dict[str, Any] | None = None


class _ToolCall(BaseModel):
    function: _Function
    extra_content: JsonValue = None


class _Content(BaseModel):
    tool_calls: list[_ToolCall] | None = None
    content: str | list[_Part] | None = None
    refusal: str | None = None
    # Providers name it either way, and some send other things under the shorter name.
    reasoning_content: str | None = None
    reasoning: JsonValue = None
    reasoning_details: list[dict[str, JsonValue]] | None = None

    def text(self) -> str:
        return _text(self.content or "")

    def thoughts(self) -> str:
        parts = self.content if isinstance(self.content, list) else []
        named = self.reasoning_content or (self.reasoning if isinstance(self.reasoning, str) else "")
        return named or "".join(_text(part.thinking) for part in parts)


def _text(content: str | list[_Part]) -> str:
    return content if isinstance(content, str) else "".join(part.text for part in content if part.type == "text")


class _Choice(BaseModel):
    message: _Content | None = None
    delta: _Content | None = None
    finish_reason: str | None = None
    error: JsonValue = None


class _Details(BaseModel):
    cached_tokens: NonNegativeInt | None = None
    cache_write_tokens: NonNegativeInt | None = None
    reasoning_tokens: NonNegativeInt | None = None


class _Usage(BaseModel):
    prompt_tokens: NonNegativeInt | None = None
    completion_tokens: NonNegativeInt | None = None
    total_tokens: NonNegativeInt | None = None
    prompt_tokens_details: _Details | None = None
    completion_tokens_details: _Details | None = None
    prompt_cache_hit_tokens: NonNegativeInt | None = None

    def tokens(self) -> Tokens:
        sent, details = self.prompt_tokens or 0, self.prompt_tokens_details or _NO_DETAILS
        read = min(details.cached_tokens or self.prompt_cache_hit_tokens or 0, sent)
        # Gemini counts its thinking in the total only.
        output = max(self.completion_tokens or 0, (self.total_tokens or 0) - sent)
        return Tokens(sent, output, read, min(details.cache_write_tokens or 0, sent - read))

    def shows_reasoning(self) -> bool:
        hidden = self.tokens().output > (self.completion_tokens or 0)
        return hidden or bool((self.completion_tokens_details or _NO_DETAILS).reasoning_tokens)


_NO_DETAILS = _Details()


class _Chunk(BaseModel):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: JsonValue = None
    system_fingerprint: str | None = None

    def check(self, model: Model, *, begun: bool = False) -> None:
        """OpenRouter sends its errors under HTTP 200, and may send half a reply with them."""
        errors = [self.error, *(each.error or each.finish_reason == "error" for each in self.choices or [])]
        if error := next(filter(None, errors), None):
            failure = failures.explain(model, 200, "It broke off its reply." if error is True else error, {})
            failure.billed |= begun or bool(self.usage) or any(each.message for each in self.choices or [])
            raise failure


class _Body(_Chunk):
    @model_validator(mode="after")
    def _says_something(self) -> "_Body":
        if not (self.error or any(each.message or each.finish_reason or each.error for each in self.choices or [])):
            raise ValueError("neither a reply nor an error")
        return self


class _Vector(BaseModel):
    embedding: Annotated[list[FiniteFloat], Field(min_length=1)]
    index: int = 0


class _Vectors(BaseModel):
    data: list[_Vector] = []
    usage: _Usage | None = None
    error: JsonValue = None


async def complete(
    endpoint: "Endpoint", model: Model, body: bytes, headers: dict[str, str], listener: Listener | None
) -> tuple[Completion, Tokens | None]:
    """With the tokens, if the provider reported them."""
    if listener:
        return _completion(model, await _streamed(endpoint, model, body, headers, listener))
    return read(model, await endpoint.post("/chat/completions", body, headers))


def read(model: Model, reply: bytes) -> tuple[Completion, Tokens | None]:
    return _completion(model, _Body.model_validate_json(reply))


def _completion(model: Model, reply: _Body) -> tuple[Completion, Tokens | None]:
    reply.check(model)
    assert reply.choices
    choice, usage = reply.choices[0], reply.usage
    said = choice.message or _Content()
    text, reasoning, calls = said.text(), said.thoughts(), [*map(_asked, said.tool_calls or [])]
    ran_out_unseen = choice.finish_reason == "length" and not (text.strip() or calls)
    signs = (reasoning.strip(), begins_with_reasoning(text), usage and usage.shows_reasoning(), ran_out_unseen)
    completion = Completion(
        text,
        "content_filter" if said.refusal else choice.finish_reason,
        calls,
        reasoning,
        reasoned=any(signs),
        reasoning_goes_back=said.reasoning_content is not None,
        sealed_reasoning=[part for part in said.reasoning_details or [] if part.get("type") == "reasoning.encrypted"],
        from_ollama=reply.system_fingerprint == "fp_ollama",
    )
    tokens = usage.tokens() if usage else Tokens(0, 0)
    # Half a report is none: missing output tokens are not free ones.
    reported = tokens.input and (tokens.output or not (text or calls or completion.reasoned))
    return completion, tokens if reported else None


async def embed(endpoint: "Endpoint", model: Model, body: bytes, count: int) -> tuple[list[list[float]], Tokens | None]:
    reply = _Vectors.model_validate_json(await endpoint.post("/embeddings", body))
    if reply.error:
        raise failures.explain(model, 200, reply.error, {})
    vectors = [vector.embedding for vector in sorted(reply.data, key=lambda vector: vector.index)]
    if len(vectors) != count or len(set(map(len, vectors))) != 1:
        raise ProviderError(f"{model.id} did not return one embedding for each text.", billed=True)
    return vectors, Tokens(reply.usage.prompt_tokens, 0) if reply.usage and reply.usage.prompt_tokens else None


def _asked(call: _ToolCall) -> AskedCall:
    given = call.function.arguments
    return AskedCall(
        call.function.name, given if isinstance(given, str) else json.dumps(given or {}), call.extra_content
    )


async def _streamed(
    endpoint: "Endpoint", model: Model, body: bytes, headers: dict[str, str], listener: Listener
) -> _Body:
    text, reasoning, finish_reason, whole = "", "", None, _Chunk()

    def on_event(event: object) -> None:
        nonlocal text, reasoning, finish_reason
        chunk = _Chunk.model_validate(event)
        chunk.check(model, begun=bool(text or reasoning))
        whole.usage = chunk.usage or whole.usage
        whole.system_fingerprint = chunk.system_fingerprint or whole.system_fingerprint
        for choice in (chunk.choices or [])[:1]:
            delta = choice.delta or _Content()
            text, reasoning = text + delta.text(), reasoning + delta.thoughts()
            finish_reason = "content_filter" if delta.refusal else finish_reason or choice.finish_reason
            listener(text)

    unstreamed = await endpoint.stream("/chat/completions", body, headers, on_event)
    if unstreamed is not None:
        return _Body.model_validate_json(unstreamed)
    if finish_reason is None:
        _Chunk(error="Its stream broke off.").check(model, begun=True)
    choice = _Choice(message=_Content(content=text, reasoning=reasoning), finish_reason=finish_reason)
    return _Body(choices=[choice], usage=whole.usage, system_fingerprint=whole.system_fingerprint)
