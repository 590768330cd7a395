"""The one door to models: it limits, charges, retries and falls back."""

import asyncio
import random
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, repeat
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar, cast
from urllib.parse import urlencode

from pydantic_core import to_json

from orchestration.base.fairness import FairSlots
from orchestration.classrooms.classroom import Agent, Classroom
from orchestration.log.events import Echo
from orchestration.models import batches, charges, completions, ollama, remote, traces
from orchestration.models.catalog import Catalog, Model, ModelEntry
from orchestration.models.completions import Completion
from orchestration.models.dialect import Dialect, Negotiation
from orchestration.models.embedded import Embedded
from orchestration.models.errors import ProviderError, RateLimited, RequestRefused, TooLong
from orchestration.models.ledger import Charge, Ledger, Payer
from orchestration.models.prices import Tokens
from orchestration.models.requests import Reply, Request
from storage.batches import left_over
from storage.database import Transaction

if TYPE_CHECKING:
    from orchestration.models.endpoint import Endpoint

T = TypeVar("T")
Body = dict[str, Any]
Keep = Callable[[Transaction, str], None]

FIRST_RETRY_SECONDS = 0.5
LONGEST_RETRY_SECONDS = 60
# A rate limit is usually by the minute. With these, the waits of the default `retries` add up to one.
MORE_RETRIES_FOR_A_RATE_LIMIT, LONGER_WAIT_FOR_A_RATE_LIMIT = 3, 4


class _Outcome(NamedTuple, Generic[T]):
    result: T
    tokens: Tokens | None
    # In the ledger.
    call_id: str | None = None


class Door:
    def __init__(self, catalog: Catalog, embedded: Embedded, ledger: Ledger | None) -> None:
        """Without a ledger nothing is charged, which suits only a check that belongs to no session."""
        self.catalog = catalog
        self._ledger = ledger
        self._embedded = embedded
        self._endpoints: dict[tuple[str, str | None], Endpoint] = {}
        self._lanes: dict[str, FairSlots] = {}
        self._dialects: dict[str, Dialect] = {}

    async def prepare(self, classroom: Classroom) -> None:
        """Fetch and load what a classroom's models need, so that neither a turn nor an acknowledgement waits for it."""
        if any(agent.remote for agent in classroom.agents):
            remote.check_installed()
        for name in classroom.model_names:
            model = self.catalog.get(name)
            await self._endpoint(model)
            model.cost(Tokens(0, 0))  # Loads the price list.

    def width(self, model: Model) -> int:
        """How many calls it is sent at once."""
        return self._embedded.width(model) if model.embedded else model.entry.max_in_flight

    def label(self, name: str) -> str:
        return self._label(self.catalog.get(name))

    def labels(self, classroom: Classroom) -> dict[str, str]:
        """The model behind each member, by the member's name."""
        own = {member.name: self.label(classroom.model_of(member)) for member in classroom.callers}
        return own | {agent.name: remote.label(agent) for agent in classroom.agents if agent.remote}

    def dialect(self, name: str) -> Dialect:
        return self._dialect(self.catalog.get(name))

    def takes_tools(self, name: str) -> bool:
        return all(m.native_tools and "tools" not in self._dialect(m).lacks for m in self.catalog.with_fallback(name))

    async def ask(self, request: Request) -> Reply:
        """Raises ProviderError or OverBudget."""
        failures = []
        payers = chain([request.payer], repeat(replace(request.payer, retry=True)))
        if request.remote:
            return await self._ask_remote(request.remote, request, payers)
        models = self.catalog.with_fallback(request.model)
        for model in models:
            attempt = partial(self._complete, model, Negotiation(self._dialect(model), request), request, payers)
            try:
                return await _with_retries(model, attempt, last_resort=model is models[-1])
            except TooLong:
                raise
            except ProviderError as error:
                failures.append(str(error))
        raise ProviderError(" Its fallback failed too: ".join(failures))

    async def embed(self, model: Model, texts: list[str], payer: Payer) -> list[list[float]]:
        """No fallback: another model's vectors could not be compared."""
        body = model.entry.extra | {"model": model.id, "input": texts, "encoding_format": "float"}

        async def send(endpoint: "Endpoint", _: Body, sent: bytes) -> tuple[list[list[float]], Tokens | None]:
            async with endpoint.calling(model, self._dialect(model).timeout(0)):
                return await completions.embed(endpoint, model, sent, len(texts))

        # A local one is free and writes nothing, so it is not charged, and search works when a budget is spent.
        attempt = partial(self._attempt, model, None if model.embedded else payer, lambda: (body, 0), send)
        return (await _with_retries(model, attempt, last_resort=False)).result

    def worst_case(self, request: Request) -> Charge:
        """Of one attempt on its first model, if it were sent now."""
        dialect = self.dialect(request.model)
        limit = dialect.output_limit()
        try:
            return charges.worst(dialect.model, to_json(Negotiation(dialect, request).body()), limit)
        except TooLong:  # It will be compacted to fit.
            return charges.at_most(dialect.model, dialect.room(limit), limit)

    async def clear_batches_away(self) -> None:
        """Those of sessions that have ended or been forgotten. Raises ProviderError."""
        assert self._ledger
        failures = []
        for row in await self._ledger.database.read(left_over):
            try:
                model, endpoint = await self._reach(row.model)
                await batches.clear_away(self._ledger.database, endpoint, model, row)
            except ProviderError as error:
                failures.append(error)
        if failures:
            raise failures[0]

    async def close(self) -> None:
        for endpoint in self._endpoints.values():
            await endpoint.close()
        await self._embedded.close()

    def _label(self, model: Model) -> str:
        return self._embedded.label(model) if model.embedded else model.id

    def _dialect(self, model: Model) -> Dialect:
        if model.name not in self._dialects:
            self._dialects[model.name] = Dialect(model)
        return self._dialects[model.name]

    async def _ask_remote(self, agent: Agent, request: Request, payers: Iterator[Payer]) -> Reply:
        ledger, key = self._ledger, self.catalog.key(agent.key_env) if agent.key_env else None
        assert ledger
        retried_as = Model(agent.name, agent.name, ModelEntry())
        return await _with_retries(
            retried_as, lambda: remote.ask(agent, key, request, next(payers), ledger), last_resort=False
        )

    async def _complete(self, model: Model, terms: Negotiation, request: Request, payers: Iterator[Payer]) -> Reply:
        """One attempt, and another for each thing that its outcome teaches about the model."""
        # So that a gateway's log can tell the calls apart.
        about = {"task": request.task, "agent": request.payer.agent, "round": request.payer.round}
        headers = {"Homeroom-Call": urlencode(about)}

        async def send(endpoint: "Endpoint", body: Body, sent: bytes) -> tuple[Completion, Tokens | None]:
            if terms.listener:
                terms.listener("")
            if not model.embedded:
                async with endpoint.calling(model, terms.timeout):
                    return await completions.complete(endpoint, model, sent, headers, terms.listener)
            slots = (await self._embedded.server(model)).slots
            async with (
                slots.take(endpoint, model, body, terms.timeout) as in_slot,
                endpoint.calling(model, terms.timeout),
            ):
                return await completions.complete(endpoint, model, to_json(in_slot), headers, terms.listener)

        def compose() -> tuple[Body, int]:
            return self._embedded.sampling(model) | terms.body(), terms.output_limit

        def keeper(session_id: str, body: Body) -> Keep:
            return traces.keeper(session_id, body, terms.owners, request.read_at)

        while True:
            try:
                completion, tokens, call_id = await self._attempt(model, next(payers), compose, send, keeper)
            except RequestRefused as refusal:
                terms.adapt(refusal)
                continue
            if completion.from_ollama and model.local and not await self._fitted_ollama(model, terms):
                continue
            if terms.accepts(completion, tokens.input if tokens else 0):
                return self._reply(model, completion, call_id)

    async def _fitted_ollama(self, model: Model, terms: Negotiation) -> bool:
        """Ollama cuts a long prompt in silence, but tells the window of a model once it is loaded."""
        window = await ollama.loaded_window(await self._endpoint(model), model)
        return not window or terms.fitted(min(window, model.entry.context_window or window))

    def _reply(self, model: Model, completion: Completion, call_id: str | None) -> Reply:
        signatures, echo = [call.signature for call in completion.calls], None
        if completion.calls and (completion.reasoning_goes_back or completion.sealed_reasoning or any(signatures)):
            reasoning_of = (call_id or "") if completion.reasoning_goes_back else None
            echo = Echo(
                model=model.id, reasoning_of=reasoning_of, sealed=completion.sealed_reasoning, signatures=signatures
            )
        return Reply(
            completion.text,
            completion.finish_reason,
            self._label(model),
            starter=self._embedded.is_starter(model),
            bounded=model.embedded,
            calls=completion.calls,
            reasoning=completion.reasoning,
            reasoned=completion.reasoned,
            echo=echo,
        )

    async def _attempt(
        self,
        model: Model,
        payer: Payer | None,
        compose: Callable[[], tuple[Body, int]],
        send: Callable[["Endpoint", Body, bytes], Awaitable[tuple[T, Tokens | None]]],
        keeper: Callable[[str, Body], Keep] | None = None,
    ) -> _Outcome[T]:
        """`compose` gives the request and its output limit."""
        if self._ledger and keeper and payer and payer.ticket and payer.session and model.batch_share:
            body, limit = compose()
            call = batches.BatchedCall(self._ledger, self._reach, model.name, payer, payer.ticket)
            made = await call.make(body, charges.worst(model, to_json(body), limit), keeper(payer.session, body))
            return cast(_Outcome[T], _Outcome(*made))
        # Queueing here keeps the wait out of the timeout.
        lane = model.id if model.embedded else model.name
        width = self.width(model)
        async with self._lanes.setdefault(lane, FairSlots(width)).take(payer.channel if payer else None):
            endpoint = await self._endpoint(model)
            body, limit = compose()
            sent = to_json(body)
            if not (self._ledger and payer):
                return _Outcome(*await send(endpoint, body, sent))
            keep = keeper(payer.session, body) if payer.session and keeper else None
            worst, timeout = charges.worst(model, sent, limit), self._dialect(model).timeout(limit)
            async with self._ledger.reserve(payer, self._label(model), worst, keep, timeout) as booking:
                try:
                    result, tokens = await send(endpoint, body, sent)
                except asyncio.CancelledError:
                    booking.cut_off(charges.cut_off(model, sent, limit), by_person=payer.cancelled_by_person())
                    raise
                except ProviderError as error:
                    if error.billed:
                        booking.cut_off(charges.cut_off(model, sent, limit), error=str(error))
                    else:
                        booking.settle(Charge(), error=str(error))
                    raise
                said = result.as_stored() if isinstance(result, Completion) else ()
                booking.settle(charges.real(model, tokens) if tokens else None, said=tuple(map(traces.packed, said)))
                return _Outcome(result, tokens, booking.call_id)

    async def _reach(self, name: str) -> tuple[Model, "Endpoint"]:
        return (model := self.catalog.get(name)), await self._endpoint(model)

    async def _endpoint(self, model: Model) -> "Endpoint":
        # The openai package takes a second to import, and most commands call no model.
        from orchestration.models.endpoint import Endpoint

        if model.base_url:
            address, key = model.base_url, model.key
        else:
            server = await self._embedded.server(model)
            address, key = server.address, server.key
        if (address, key) not in self._endpoints:
            self._endpoints[address, key] = Endpoint(address, key)
        return self._endpoints[address, key]


async def _with_retries(model: Model, attempt: Callable[[], Awaitable[T]], *, last_resort: bool) -> T:
    """Only as the `last_resort` is a rate limit waited out: otherwise there is something better to do."""
    retries = 0
    while True:
        try:
            return await attempt()
        except ProviderError as error:
            most, backoff = model.entry.retries, FIRST_RETRY_SECONDS * 2**retries * random.uniform(1, 1.5)
            if isinstance(error, RateLimited) and last_resort and most:
                most, backoff = most + MORE_RETRIES_FOR_A_RATE_LIMIT, backoff * LONGER_WAIT_FOR_A_RATE_LIMIT
            if not error.retry or retries >= most:
                raise
            await asyncio.sleep(min(error.wait or backoff, LONGEST_RETRY_SECONDS))
        retries += 1
