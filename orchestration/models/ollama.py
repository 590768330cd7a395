"""Ollama's context window, which its OpenAI API neither sets nor tells."""

from typing import TYPE_CHECKING

from pydantic import BaseModel

from orchestration.models.catalog import Model
from orchestration.models.errors import ProviderError

if TYPE_CHECKING:
    from orchestration.models.endpoint import Endpoint

TIMEOUT_SECONDS = 5


class _Loaded(BaseModel):
    name: str
    context_length: int | None = None


class _Listing(BaseModel):
    models: list[_Loaded]


async def loaded_window(endpoint: "Endpoint", model: Model) -> int | None:
    try:
        async with endpoint.calling(model, TIMEOUT_SECONDS):
            listing = _Listing.model_validate_json(await endpoint.get(endpoint.beside("/api/ps")))
    except ProviderError:  # A proxy may pass on only /v1.
        return None
    names = (model.id.lower(), f"{model.id.lower()}:latest")
    return next((loaded.context_length for loaded in listing.models if loaded.name.lower() in names), None)
