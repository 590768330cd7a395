"""The one door to models: it limits, charges, retries and falls back."""

import asyncio
import math
import random
import re
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, repeat
from typing import Any, TypeVar

from orchestration.budgets.ledger import Charge, Ledger, Payer
from orchestration.classrooms import Classroom
from orchestration.fairness import FairSlots
from orchestration.models import provider, traces
from orchestration.models.catalog import Catalog, Model
from orchestration.models.embedded import Embedded
from orchestration.models.errors import ProviderError, RequestRefused, TooLong, ToolsRefused
from orchestration.models.provider import Completion, Dialect, Message, Tokens
from orchestration.models.traces import Quoted
from orchestration.models.wire import Endpoint, encoded

T = TypeVar("T")
Body = dict[str, Any]

FIRST_RETRY_SECONDS = 0.5
LONGEST_RETRY_SECONDS = 60
# A prompt under this many tokens that is called too long has some other fault.
SMALLEST_ROOM = 700
# What gpt-4o-mini bills for the largest image that is sent, which is the most that we know of.
WORST_IMAGE_TOKENS = 26_000


@dataclass(frozen=True)
class Request:
    payer: Payer
    model: str
    # Given the tokens that there is room for; raises TooLong. It is called as each attempt leaves,
    # so that a call that queued still carries what people said meanwhile.
    messages: Callable[[int], list[Message]]
    # The JSON schema of the reply, given whether lengths should be bounded too.
    schema: Callable[[bool], dict[str, Any]] | None = None
    temperature: float | None = None
    # The schema is someone's own: it cannot be sent as strict, and a refusal of it says nothing about the provider.
    own_schema: bool = False
    tools: list[dict[str, Any]] | None = None
    quoted: Quoted = field(default_factory=Quoted)
    # Asked as each attempt leaves. If it gives a listener, that is given the reply so far as it grows.
    listener: Callable[[], Callable[[str], None] | None] = lambda: None


@dataclass(frozen=True)
class Reply:
    text: str
    finish_reason: str | None
    model: str
    starter: bool
    # Its schema bounded the lengths.
    bounded: bool
    calls: list[provider.AskedCall]


class Door:
    def __init__(self, catalog: Catalog, embedded: Embedded, ledger: Ledger | None) -> None:
        """Without a ledger nothing is charged, which suits only a check that belongs to no session."""
        self.catalog = catalog
        self._ledger = ledger
        self._embedded = embedded
        self._endpoints: dict[tuple[str, str | None], Endpoint] = {}
        self._slots: dict[str, FairSlots] = {}
        self._dialects: dict[str, Dialect] = {}
        # Where a provider has refused a prompt that we thought would fit.
        self._learnt_room: dict[str, int] = {}
        self._refuse_tools: set[str] = set()
        self._refuse_streams: set[str] = set()

    async def prepare(self, classroom: Classroom) -> None:
        """Fetch and load the embedded models that a classroom needs, so that its first turn does not wait."""
        for name in dict.fromkeys(map(classroom.model_of, classroom.callers)):
            if (model := self.catalog.get(name)).embedded:
                await self._embedded.server(model)
            model.cost(0, 0)  # Loads the price list, which would hold up the first acknowledgement.

    def label(self, name: str) -> str:
        return self._label(self.catalog.get(name))

    def takes_tools(self, name: str) -> bool:
        return all(m.native_tools and m.name not in self._refuse_tools for m in self.catalog.with_fallback(name))

    async def ask(self, request: Request) -> Reply:
        """Raises ProviderError or OverBudget."""
        failures = []
        payers = chain([request.payer], repeat(replace(request.payer, retry=True)))
        for model in self.catalog.with_fallback(request.model):
            try:
                completion = await self._with_retries(model, partial(self._complete, model, request, payers))
            except TooLong:
                raise
            except ProviderError as error:
                failures.append(str(error))
            else:
                starter = model.embedded and self._embedded.is_starter(model)
                return Reply(
                    completion.text,
                    completion.finish_reason,
                    self._label(model),
                    starter,
                    model.embedded,
                    completion.calls,
                )
        raise ProviderError(" Its fallback failed too: ".join(failures))

    async def embed(self, model: Model, texts: list[str], payer: Payer) -> list[list[float]]:
        """No fallback: another model's vectors could not be compared."""
        body = model.entry.extra | {"model": model.id, "input": texts, "encoding_format": "float"}
        # A local one is free and writes nothing, so it is not charged, and search works when a budget is spent.
        send = partial(provider.embed, count=len(texts))
        attempt = partial(self._attempt, model, None if model.embedded else payer, lambda: body, send)
        return await self._with_retries(model, attempt)

    def worst_case(self, request: Request) -> Charge:
        """Of one attempt on its first model, if it were sent now."""
        model = self.catalog.get(request.model)
        try:
            messages = request.messages(self._room(model))
            return _worst_case(model, encoded(self._body(model, Dialect.first_guess(model), request, messages)))
        except TooLong:  # It will be compacted to fit.
            return _charge(model, (self._room(model), model.output_limit))

    async def close(self) -> None:
        for endpoint in self._endpoints.values():
            await endpoint.close()
        await self._embedded.close()

    def _label(self, model: Model) -> str:
        return self._embedded.label(model) if model.embedded else model.id

    def _room(self, model: Model) -> int:
        return self._learnt_room.get(model.name, model.context_window - model.output_limit)

    def _body(self, model: Model, dialect: Dialect, request: Request, messages: list[Message]) -> Body:
        # Under a schema, many servers can no longer call a tool.
        schema = request.schema(model.embedded) if request.schema and not request.tools else None
        body = provider.request_body(
            model, dialect, messages, schema, request.temperature, strict=not request.own_schema
        )
        if request.tools:
            body |= {"tools": request.tools} | ({} if dialect.reasons_with_tools else {"reasoning_effort": "none"})
        return body

    async def _with_retries(self, model: Model, attempt: Callable[[], Awaitable[T]]) -> T:
        for retries in range(model.entry.retries):
            try:
                return await attempt()
            except ProviderError as error:
                if not error.retry:
                    raise
                backoff = FIRST_RETRY_SECONDS * 2**retries * random.uniform(1, 1.5)
                await asyncio.sleep(min(error.wait or backoff, LONGEST_RETRY_SECONDS))
        return await attempt()

    async def _complete(self, model: Model, request: Request, payers: Iterator[Payer]) -> Completion:
        """One attempt, and another for each thing that a refusal teaches about the provider."""
        dialect = self._dialects.get(model.name) or Dialect.first_guess(model)
        sent: list[Message] = []
        refused_before, schema_at_fault = math.inf, request.own_schema
        listener: Callable[[str], None] | None = None

        def compose() -> Body:
            nonlocal sent, listener
            sent = request.messages(self._room(model))
            listener = None if request.tools or model.name in self._refuse_streams else request.listener()
            return self._body(model, dialect, request, sent) | (provider.STREAMING if listener else {})

        async def send(endpoint: Endpoint, _: Model, body: bytes) -> tuple[Completion, Tokens]:
            return await provider.complete(endpoint, model, body, listener)

        while True:
            try:
                completion = await self._attempt(model, next(payers), compose, send, request.quoted)
            except RequestRefused as refusal:
                schema_at_fault |= refusal.bad_schema
                if refusal.too_long and SMALLEST_ROOM < (refused := provider.size(sent)) < refused_before:
                    self._learnt_room[model.name] = min(self._room(model), refused * 4 // 5)
                    refused_before = refused
                elif refusal.too_long:
                    raise
                elif listener and "stream" in refusal.complaint.lower():
                    self._refuse_streams.add(model.name)
                elif (adapted := dialect.after(refusal)) and not (
                    request.tools and dialect.takes_schema != adapted.takes_schema
                ):
                    dialect = adapted
                elif request.tools:
                    if re.search("tool|function", refusal.complaint, re.IGNORECASE) and not refusal.bad_schema:
                        self._refuse_tools.add(model.name)
                    raise ToolsRefused from refusal
                else:
                    raise
            else:
                if not schema_at_fault:
                    self._dialects[model.name] = dialect
                return completion

    async def _attempt(
        self,
        model: Model,
        payer: Payer | None,
        compose: Callable[[], Body],
        send: Callable[[Endpoint, Model, bytes], Awaitable[tuple[T, Tokens]]],
        quoted: Quoted | None = None,
    ) -> T:
        # The embedded runtime writes one reply at a time. Queueing here keeps the wait out of the timeout.
        lane, width = (model.id, 1) if model.embedded else (model.name, model.entry.max_in_flight)
        async with self._slots.setdefault(lane, FairSlots(width)).take(payer.channel if payer else None):
            endpoint = await self._endpoint(model)
            sent = encoded(body := compose())
            if not (self._ledger and payer):
                return (await send(endpoint, model, sent))[0]
            keep = traces.keeper(payer.session, body, quoted) if payer.session and quoted else None
            worst = _worst_case(model, sent)
            async with self._ledger.reserve(payer, self._label(model), worst, keep, model.timeout) as settle:
                try:
                    result, tokens = await send(endpoint, model, sent)
                except ProviderError as error:
                    settle(None if error.billed else Charge(), str(error), ())
                    raise
                said = result.as_stored() if isinstance(result, Completion) else ()
                settle(_charge(model, tokens) if tokens else None, None, tuple(map(traces.packed, said)))
                return result

    async def _endpoint(self, model: Model) -> Endpoint:
        if model.base_url:
            address, key = model.base_url, model.key
        else:
            server = await self._embedded.server(model)
            address, key = server.address, server.key
        if (address, key) not in self._endpoints:
            self._endpoints[address, key] = Endpoint(address, key)
        return self._endpoints[address, key]


def _worst_case(model: Model, body: bytes) -> Charge:
    # No token is shorter than a byte, so the request's size bounds its tokens in any language.
    text, images = re.subn(rb'"url":"data:image/jpeg;base64,[^"]*"', b"", body)
    return _charge(model, (len(text) + images * WORST_IMAGE_TOKENS, 0 if model.embeds else model.output_limit))


def _charge(model: Model, tokens: tuple[int, int]) -> Charge:
    return Charge(*tokens, model.cost(*tokens))
