"""From a model's name in the config to where and how it is called."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated

from pydantic import AfterValidator, Field, JsonValue

from orchestration.classrooms import DEFAULT_MODEL, Temperature
from orchestration.definitions import Definition, Variable, check_address
from orchestration.errors import suggest
from orchestration.models.errors import ProviderError
from orchestration.models.prices import published_cost, published_window

OPENAI_URL = "https://api.openai.com/v1"
OPENAI_MODEL = "gpt-6-luna"
# Names for the embedded runtime: the best model that can be had, and the tiny one that shows the flow.
EMBEDDED = "embedded"
STARTER = "starter"
# The local model that embeds memories, and OpenAI's.
MULTILINGUAL = "multilingual"
OPENAI_EMBEDDINGS = "text-embedding-3-small"
EMBEDDED_WINDOW = 16384
# For a hosted model that nobody lists. If it is smaller, the provider's refusal teaches the door.
ASSUMED_WINDOW = 32000
TIMEOUT_SECONDS = 120
# A laptop's processor needs minutes for what a provider writes in seconds.
EMBEDDED_TIMEOUT_SECONDS = 600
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
    return check_address(url).rstrip("/").removesuffix("/chat/completions")


def _check_extra(extra: dict[str, JsonValue]) -> dict[str, JsonValue]:
    for key in _SET_BY_HOMEROOM:
        if key in extra:
            raise ValueError(f"Homeroom sets “{key}” itself. Take it out of `extra`")
    return extra


class Price(Definition):
    """US dollars per million tokens."""

    input: Annotated[float, Field(ge=0, allow_inf_nan=False)]
    output: Annotated[float, Field(ge=0, allow_inf_nan=False)]


class ModelEntry(Definition):
    model: Annotated[str, Field(min_length=1)] | None = None
    base_url: Annotated[str, AfterValidator(_check_url)] | None = None
    api_key_env: Variable | None = None
    temperature: Temperature | None = None
    max_tokens: Annotated[int, Field(ge=16, le=200_000)] = 2000
    extra: Annotated[dict[str, JsonValue], AfterValidator(_check_extra)] = {}
    fallback: str | None = None
    timeout: Annotated[float, Field(gt=0, le=3600)] | None = None
    retries: Annotated[int, Field(ge=0, le=10)] = 2
    max_in_flight: Annotated[int, Field(ge=1, le=1000)] = 16
    context_window: Annotated[int, Field(ge=1024)] | None = None
    price: Price | None = None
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
    def timeout(self) -> float:
        return self.entry.timeout or (EMBEDDED_TIMEOUT_SECONDS if self.embedded else TIMEOUT_SECONDS)

    @property
    def sees(self) -> bool:
        return self.base_url == OPENAI_URL if self.entry.vision is None else self.entry.vision

    @property
    def native_tools(self) -> bool:
        return not self.embedded if self.entry.native_tools is None else self.entry.native_tools

    def cost(self, input_tokens: int, output_tokens: int) -> float | None:
        if price := self.entry.price:
            return (input_tokens * price.input + output_tokens * price.output) / 1e6
        return published_cost(self.id, self.base_url, input_tokens, output_tokens) if self.base_url else 0.0

    @property
    def context_window(self) -> int:
        if self.entry.context_window:
            return self.entry.context_window
        return (published_window(self.id, self.base_url) or ASSUMED_WINDOW) if self.base_url else EMBEDDED_WINDOW

    @property
    def output_limit(self) -> int:
        return min(self.entry.max_tokens, self.context_window // 3)


def runs_embedded(model_id: str) -> bool:
    return model_id in (EMBEDDED, STARTER) or model_id.startswith("hf:") or model_id.lower().endswith(".gguf")


class Catalog:
    def __init__(self, entries: Mapping[str, ModelEntry], environment: Mapping[str, str]) -> None:
        self._entries = {DEFAULT_MODEL: ModelEntry(), **entries}
        self._environment = environment

    def get(self, name: str) -> Model:
        chosen = self._environment.get("HOMEROOM_MODEL") if name == DEFAULT_MODEL else None
        if chosen in self._entries:
            name, chosen = chosen, None
        if name not in self._entries:
            raise ProviderError(f"The config has no model “{name}”. {suggest(name, self._entries)}")
        entry = self._entries[name]
        model_id = chosen or entry.model
        # A server of one's own may well call its model by a file name.
        served = entry.base_url or (self._environment.get("OPENAI_BASE_URL") and "/" not in (model_id or ""))
        if model_id and runs_embedded(model_id) and not (served and model_id.lower().endswith(".gguf")):
            return Model(name, model_id, entry)
        return self._hosted(name, model_id, entry)

    def embedder(self, name: str | None) -> Model:
        """The entry named, or else OpenAI's where it is the default provider, or else the local one."""
        if name and name != MULTILINGUAL:
            return replace(self.get(name), embeds=True)
        if not name and (default := self.get(DEFAULT_MODEL)).base_url == OPENAI_URL:
            return replace(default, name=OPENAI_EMBEDDINGS, id=OPENAI_EMBEDDINGS, entry=ModelEntry(), embeds=True)
        return Model(MULTILINGUAL, MULTILINGUAL, ModelEntry(), embeds=True)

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
        if not model_id and not base_url:
            # Reasoning counts against the output limit, and a turn needs little of it.
            entry = entry.model_copy(update={"extra": {"reasoning_effort": "low", **entry.extra}})
        return Model(name, model_id or OPENAI_MODEL, entry, base_url or OPENAI_URL, variable, key)

    def _default_url(self) -> str | None:
        url = self._environment.get("OPENAI_BASE_URL")
        try:
            return _check_url(url) if url else None
        except ValueError as error:
            raise ProviderError(
                "OPENAI_BASE_URL must be a whole address, such as https://llm.example.com/v1."
            ) from error
