"""The requests of OpenAI's Batch API, for a batch of one call."""

import json
from contextlib import suppress
from typing import Any

import openai
from openai.types import Batch

from orchestration.models import failures
from orchestration.models.catalog import Model
from orchestration.models.errors import ProviderError

# So that a prompt leaves the provider even if no `serve` ever deletes it.
_KEPT: Any = {"anchor": "created_at", "seconds": 7 * 86400}
# Between our clock and the provider's.
_SKEW_SECONDS = 3600


class BatchApi:
    def __init__(self, client: openai.AsyncOpenAI, headers: dict[str, str]) -> None:
        self._client = client
        self._sent: dict[str, Any] = {"extra_headers": headers}

    async def upload(self, body: dict[str, Any]) -> str:
        line = json.dumps({"custom_id": "call", "method": "POST", "url": "/v1/chat/completions", "body": body})
        file = ("homeroom.jsonl", line.encode())
        return (await self._client.files.create(file=file, purpose="batch", expires_after=_KEPT, **self._sent)).id

    async def submit(self, file_id: str) -> Batch:
        return await self._client.batches.create(
            input_file_id=file_id,
            endpoint="/v1/chat/completions",
            completion_window="24h",
            output_expires_after=_KEPT,
            **self._sent,
        )

    async def made_from(self, file_id: str, since: float) -> Batch | None:
        """The newest are listed first."""
        async for batch in self._client.batches.list(limit=100, **self._sent):
            if batch.input_file_id == file_id:
                return batch
            if batch.created_at < since - _SKEW_SECONDS:
                break
        return None

    async def get(self, batch_id: str) -> Batch:
        return await self._client.batches.retrieve(batch_id, **self._sent)

    def is_over(self, batch: Batch) -> bool:
        return batch.status in ("completed", "failed", "expired", "cancelled")

    async def reply(self, batch: Batch) -> bytes:
        """Its one line of output, if it has any."""
        file_id = batch.output_file_id or batch.error_file_id
        return (await self._client.files.content(file_id, **self._sent)).content if file_id else b""

    def body_of(self, model: Model, batch: Batch, reply: bytes) -> bytes:
        """Raises what the same call would have raised outside a batch."""
        if not (response := json.loads(reply).get("response") if reply else None):
            why = " ".join(each.message or "" for each in (batch.errors.data if batch.errors else None) or [])[:200]
            raise ProviderError(f"The batch for {failures.who(model)} ended as “{batch.status}”. {why}".strip())
        if response["status_code"] != 200:
            raise failures.explain(model, response["status_code"], response["body"], {})
        return json.dumps(response["body"]).encode()

    async def cancel(self, batch: Batch) -> None:
        if batch.status != "cancelling":
            await self._client.batches.cancel(batch.id, **self._sent)

    async def delete(self, *file_ids: str | None) -> None:
        for file_id in filter(None, file_ids):
            with suppress(openai.NotFoundError):
                await self._client.files.delete(file_id, **self._sent)
