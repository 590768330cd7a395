"""From a model's name in the config to where and how it is called."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, JsonValue

from orchestration.base import network
from orchestration.base.definitions import Definition, Variable, check_address
from orchestration.base.errors import suggest
from orchestration.classrooms.classroom import DEFAULT_MODEL
from orchestration.classrooms.definition import Temperature
from orchestration.models import providers
from orchestration.models.errors import ProviderError
from orchestration.models.prices import Tokens, published_cost, published_window

# Names for the embedded runtime: the best model that can be had, its stand-in, and the tiny one that shows the flow.
EMBEDDED, SMOLLM3, STARTER = "embedded", "smollm3", "starter"
# The local model that embeds memories, and OpenAI's.
MULTILINGUAL = "multilingual"
OPENAI_EMBEDDINGS = "text-embedding-3-small"
EMBEDDED_WINDOW = 16384
# For a hosted model that nobody lists. If it is smaller, the provider's refusal teaches the door.
ASSUMED_WINDOW = 32000
# How Ollama and llama.cpp name a model: deepseek-r1:8b, or a file.
_LOCAL_NAME = re.compile(r".+(?::(?:latest|e?\d[\d.x]*[bm]\b.*|i?q\d.*)|\.gguf)", re.IGNORECASE)
_SET_BY_HOMEROOM = (
    "model",
    "messages",
    "stream",
    "n",
    "max_tokens",
    "max_completion_tokens",
    "response_format",
    "tools",
)


def _check_url(url: str) -> str:
    parts = urlsplit(check_address(url))
    path = parts.path.rstrip("/").removesuffix("/chat/completions")
    # These two show their users an address without its path.
    usual = {providers.AZURE: "/openai/v1", providers.OLLAMA: "/v1", None: ""}.get(providers.at(url), "")
    return parts._replace(path=path or usual).geturl()


def _check_extra(extra: dict[str, JsonValue]) -> dict[str, JsonValue]:
    for key in _SET_BY_HOMEROOM:
        if key in extra:
            raise ValueError(f"Homeroom sets “{key}” itself. Take it out of `extra`")
    return extra


class Price(Definition):
    """US dollars per million tokens."""

    input: Annotated[float, Field(ge=0, allow_inf_nan=False)]
    output: Annotated[float, Field(ge=0, allow_inf_nan=False)]
    cached_input: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None

    def of(self, tokens: Tokens) -> float:
        cached = self.input if self.cached_input is None else min(self.cached_input, self.input)
        fresh = tokens.input - tokens.cache_read
        return (fresh * self.input + tokens.cache_read * cached + tokens.output * self.output) / 1e6


class ModelEntry(Definition):
    model: Annotated[str, Field(min_length=1)] | None = None
    base_url: Annotated[str, AfterValidator(_check_url)] | None = None
    api_key_env: Variable | None = None
    temperature: Temperature | None = None
    max_tokens: Annotated[int, Field(ge=16, le=200_000)] | None = None
    reasoning: Literal["none", "low", "medium", "high"] | None = None
    extra: Annotated[dict[str, JsonValue], AfterValidator(_check_extra)] = {}
    fallback: str | None = None
    timeout: Annotated[float, Field(gt=0, le=3600)] | None = None
    retries: Annotated[int, Field(ge=0, le=10)] = 2
    max_in_flight: Annotated[int, Field(ge=1, le=1000)] = 16
    context_window: Annotated[int, Field(ge=1024)] | None = None
    price: Price | None = None
    batch_share: Annotated[float, Field(gt=0, le=1)] | None = None
    vision: bool | None = None
    native_tools: bool | None = None


@dataclass(frozen=True)
class Model:
    name: str
    id: str
    entry: ModelEntry
    # None for the embedded runtime.
    base_url: str | None = None
    key_variable: str | None = None
    key: str | None = field(default=None, repr=False)
    embeds: bool = False

    @property
    def embedded(self) -> bool:
        return self.base_url is None

    @property
    def provider(self) -> providers.Provider | None:
        return providers.at(self.base_url) if self.base_url else None

    @cached_property
    def local(self) -> bool:
        """It runs on the team's own hardware. An address alone does not show that: it may be a proxy's."""
        if self.base_url is None:
            return True
        named_so = self.provider == providers.OLLAMA or _LOCAL_NAME.fullmatch(self.id) is not None
        return named_so and network.is_private(self.base_url) and not self.id.endswith("cloud")

    @property
    def sees(self) -> bool:
        return bool(self.provider and self.provider.sees) if self.entry.vision is None else self.entry.vision

    @property
    def native_tools(self) -> bool:
        return not self.embedded if self.entry.native_tools is None else self.entry.native_tools

    @property
    def reasons(self) -> bool:
        """As far as can be told before it has replied."""
        if self.entry.reasoning:
            return self.entry.reasoning != "none"
        return not self.local and providers.reasons_by_default(self.id)

    @property
    def batch_share(self) -> float | None:
        """What a call by batch costs, as a share of its price. None where there is no batch API."""
        return None if self.embedded else self.entry.batch_share or (0.5 if self.provider == providers.OPENAI else None)

    def cost(self, tokens: Tokens) -> float | None:
        if price := self.entry.price:
            return price.of(tokens)
        return published_cost(self.id, self.base_url, tokens) if self.base_url and not self.local else 0.0

    def highest_cost(self, input_tokens: int, output_tokens: int) -> float | None:
        """For tokens of which nothing more is known."""
        plain = self.cost(Tokens(input_tokens, output_tokens))
        return plain and max(plain, self.cost(Tokens(input_tokens, output_tokens, cache_written=input_tokens)) or 0)

    @property
    def context_window(self) -> int:
        if self.entry.context_window:
            return self.entry.context_window
        if self.base_url is None:
            return EMBEDDED_WINDOW
        return ASSUMED_WINDOW if self.local else published_window(self.id, self.base_url) or ASSUMED_WINDOW


def _runs_embedded(model_id: str, *, has_server: bool) -> bool:
    if model_id == SMOLLM3 or model_id.lower().endswith(".gguf"):  # A server of one's own may well use such a name.
        return not has_server or model_id.startswith("hf:")
    return model_id in (EMBEDDED, STARTER) or model_id.startswith("hf:")


class Catalog:
    def __init__(self, entries: Mapping[str, ModelEntry], environment: Mapping[str, str]) -> None:
        self._entries = {DEFAULT_MODEL: ModelEntry(), **entries}
        self._environment = environment
        self._models: dict[str, Model] = {}

    def get(self, name: str) -> Model:
        if name not in self._models:
            self._models[name] = self._look_up(name)
        return self._models[name]

    def _look_up(self, name: str) -> Model:
        chosen = self._environment.get("HOMEROOM_MODEL") if name == DEFAULT_MODEL else None
        if chosen in self._entries:
            name, chosen = chosen, None
        if name not in self._entries:
            raise ProviderError(f"The config has no model “{name}”. {suggest(name, self._entries)}")
        entry = self._entries[name]
        model_id = chosen or entry.model
        served = entry.base_url or (self._environment.get("OPENAI_BASE_URL") and "/" not in (model_id or ""))
        if model_id and _runs_embedded(model_id, has_server=bool(served)):
            return Model(name, model_id, entry)
        return self._hosted(name, model_id, entry)

    def embedder(self, name: str | None) -> Model:
        """The entry named, or else OpenAI's where it is the default provider, or else the local one."""
        if name and name != MULTILINGUAL:
            return replace(self.get(name), embeds=True)
        if not name and (default := self.get(DEFAULT_MODEL)).provider == providers.OPENAI:
            return replace(default, name=OPENAI_EMBEDDINGS, id=OPENAI_EMBEDDINGS, entry=ModelEntry(), embeds=True)
        return Model(MULTILINGUAL, MULTILINGUAL, ModelEntry(), embeds=True)

    def key(self, variable: str) -> str:
        if not (key := self._environment.get(variable, "")) or not (key.isascii() and key.isprintable()):
            raise ProviderError(f"{variable} is not set to a key. Put it in .env.")
        return key

    def with_fallback(self, name: str) -> list[Model]:
        model = self.get(name)
        return [model, self.get(model.entry.fallback)] if model.entry.fallback else [model]

    def _hosted(self, name: str, model_id: str | None, entry: ModelEntry) -> Model:
        # OPENAI_API_KEY goes to the default provider only, never to an address that an entry names.
        variable = entry.api_key_env or (None if entry.base_url else "OPENAI_API_KEY")
        key = self._environment.get(variable or "")
        base_url = entry.base_url or self._default_url()
        if not (model_id or key or base_url or entry.api_key_env):
            return Model(name, EMBEDDED, entry)
        if not key and (entry.api_key_env or not base_url):
            raise ProviderError(
                f"The model “{model_id or name}” needs a key, and {variable} is not set. Put it in .env, "
                "or name a keyless server with OPENAI_BASE_URL."
            )
        if key and not (key.isascii() and key.isprintable()):
            raise ProviderError(f"{variable} holds characters that no key has. Paste it again, without quotes.")
        base_url = base_url or providers.OPENAI.address
        usual = (providers.at(base_url) or providers.OPENAI).model
        return Model(name, model_id or usual, entry, base_url, variable, key)

    def _default_url(self) -> str | None:
        url = self._environment.get("OPENAI_BASE_URL")
        try:
            return _check_url(url) if url else None
        except ValueError as error:
            raise ProviderError(
                "OPENAI_BASE_URL must be a whole address, such as https://llm.example.com/v1."
            ) from error
