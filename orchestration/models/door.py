"""The one door to models: it limits, records, retries and falls back."""

import asyncio
import json
import random
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import openai

from orchestration.classrooms import Classroom
from orchestration.models import provider
from orchestration.models.catalog import Catalog, Model
from orchestration.models.embedded import Embedded
from orchestration.models.errors import ProviderError
from orchestration.models.provider import Completion, Dialect, Message, RequestRefused
from orchestration.verdict import Usage
from storage import calls
from storage.database import Database
from storage.tables import CallRow

FIRST_RETRY_SECONDS = 0.5
LONGEST_RETRY_SECONDS = 60


@dataclass(frozen=True)
class Request:
    session: str
    step: str
    agent: str
    model: str
    # Called as each attempt leaves, so that a call that queued still carries what people said meanwhile.
    messages: Callable[[], list[Message]]
    # The JSON schema of the reply, given whether lengths should be bounded too.
    schema: Callable[[bool], dict[str, Any]] | None = None
    temperature: float | None = None


@dataclass(frozen=True)
class Reply:
    text: str
    finish_reason: str | None
    model: str
    starter: bool


class Door:
    def __init__(self, catalog: Catalog, embedded: Embedded, database: Database | None) -> None:
        """Without a database nothing is recorded, which suits only a check that belongs to no session."""
        self.catalog = catalog
        self._database = database
        self._embedded = embedded
        self._clients: dict[tuple[str, str], openai.AsyncOpenAI] = {}
        self._slots: dict[str, asyncio.Semaphore] = {}
        self._dialects: dict[str, Dialect] = {}

    async def prepare(self, classroom: Classroom) -> None:
        """Fetch and load the embedded models that a classroom needs, so that its first turn does not wait."""
        for name in dict.fromkeys(map(classroom.model_of, classroom.members)):
            if (model := self.catalog.get(name)).embedded:
                await self._embedded.server(model)

    def label(self, name: str) -> str:
        model = self.catalog.get(name)
        return self._embedded.label(model) if model.embedded else model.id

    async def ask(self, request: Request) -> Reply:
        failures = []
        for model in self.catalog.with_fallback(request.model):
            try:
                return await self._ask_with_retries(model, request)
            except ProviderError as error:
                failures.append(str(error))
        raise ProviderError(" Its fallback failed too: ".join(failures))

    async def usage(self, session_id: str) -> Usage:
        rows = await self._database.read(partial(calls.of_session, session_id=session_id)) if self._database else []
        costs = [row.cost for row in rows if row.cost is not None]
        return Usage(
            calls=len(rows),
            input_tokens=sum(row.input_tokens for row in rows),
            output_tokens=sum(row.output_tokens for row in rows),
            unconfirmed_tokens=sum(row.input_tokens + row.output_tokens for row in rows if not row.confirmed),
            cost=round(sum(costs), 6) if len(costs) == len(rows) else None,
        )

    async def close(self) -> None:
        for client in self._clients.values():
            await client.close()
        await self._embedded.close()

    async def _ask_with_retries(self, model: Model, request: Request) -> Reply:
        dialect = self._dialects.get(model.name) or Dialect.first_guess(model)
        retries = 0
        while True:
            try:
                completion = await self._attempt(model, dialect, request)
            except RequestRefused as refusal:
                if not (adapted := dialect.after(refusal)):
                    raise
                dialect = adapted
            except ProviderError as error:
                if not error.retry or retries == model.entry.retries:
                    raise
                backoff = FIRST_RETRY_SECONDS * 2**retries * random.uniform(1, 1.5)
                await asyncio.sleep(min(error.wait or backoff, LONGEST_RETRY_SECONDS))
                retries += 1
            else:
                self._dialects[model.name] = dialect
                starter = model.embedded and self._embedded.is_starter(model)
                return Reply(completion.text, completion.finish_reason, self.label(model.name), starter)

    async def _attempt(self, model: Model, dialect: Dialect, request: Request) -> Completion:
        # The embedded runtime writes one reply at a time. Queueing here keeps the wait out of the timeout.
        lane, width = (model.id, 1) if model.embedded else (model.name, model.entry.max_in_flight)
        async with self._slots.setdefault(lane, asyncio.Semaphore(width)):
            client = await self._client(model)
            schema = request.schema(model.embedded) if request.schema else None
            body = provider.request_body(model, dialect, request.messages(), schema, request.temperature)
            # No token is shorter than a byte, so the request's size bounds its tokens in any language.
            most_in = len(json.dumps(body, ensure_ascii=False).encode())
            record = partial(self._record, secrets.token_hex(8), time.time(), model, request)
            await record((most_in, model.entry.max_tokens))
            try:
                completion = await provider.send(client, model, body)
            except ProviderError as error:
                tokens = (most_in, model.entry.max_tokens) if error.billed else (0, 0)
                await record(tokens, confirmed=not error.billed, error=str(error), ended_at=time.time())
                raise
            tokens = completion.tokens or (most_in, model.entry.max_tokens)
            await record(tokens, confirmed=completion.tokens is not None, ended_at=time.time())
            return completion

    async def _record(
        self, call_id: str, started_at: float, model: Model, request: Request, tokens: tuple[int, int], **outcome: Any
    ) -> None:
        if self._database:
            call = CallRow(
                id=call_id,
                session_id=request.session,
                step=request.step,
                agent=request.agent,
                model=self.label(model.name),
                started_at=started_at,
                input_tokens=tokens[0],
                output_tokens=tokens[1],
                cost=model.cost(*tokens) if any(tokens) else 0,
                **outcome,
            )
            await self._database.write(partial(calls.save, call=call))

    async def _client(self, model: Model) -> openai.AsyncOpenAI:
        if model.base_url:
            # The SDK insists on a key, and would take OPENAI_API_KEY if it were given none.
            address, key = model.base_url, model.key or "none"
        else:
            server = await self._embedded.server(model)
            address, key = server.address, server.key
        if (address, key) not in self._clients:
            self._clients[address, key] = openai.AsyncOpenAI(
                base_url=address,
                api_key=key,
                max_retries=0,
                timeout=None,
                # A proxy from the environment cannot reach this machine's loopback, and must not see its prompts.
                http_client=openai.DefaultAsyncHttpxClient(trust_env=not model.embedded),
            )
        return self._clients[address, key]
