"""A call by batch. Each stage is on disk before it is begun, so a restart picks it up and never sends it again."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from orchestration.models import charges, completions, traces
from orchestration.models.catalog import Model
from orchestration.models.completions import Completion
from orchestration.models.errors import ProviderError
from orchestration.models.ledger import Booking, Charge, Ledger, Payer, Ticket
from orchestration.models.prices import Tokens
from storage import batches
from storage.database import Database, Transaction
from storage.tables import BatchRow

if TYPE_CHECKING:
    from openai.types import Batch

    from orchestration.models.endpoint import Endpoint

logger = logging.getLogger(__name__)
T = TypeVar("T")
# Gives a model by its name, with its endpoint.
Reach = Callable[[str], Awaitable[tuple[Model, "Endpoint"]]]
FIRST_POLL_SECONDS, LONGEST_POLL_SECONDS = 2.0, 60.0
# After a submission whose outcome is unknown, before looking for it.
SETTLE_SECONDS = 30.0
REQUEST_SECONDS = 60
# The provider takes a day at most, and then ends the batch.
GIVE_UP_SECONDS = 2 * 86400


class BatchedCall:
    _model: Model
    _endpoint: "Endpoint"

    def __init__(self, ledger: Ledger, reach: Reach, model_name: str, payer: Payer, ticket: Ticket) -> None:
        self._ledger = ledger
        self._reach = reach
        self._model_name = model_name
        self._payer = payer
        self._ticket = ticket
        self._key = ticket.next_key()

    async def make(
        self, body: dict[str, Any], worst: Charge, keep: Callable[[Transaction, str], None]
    ) -> tuple[Completion, Tokens | None, str]:
        """With the call's id in the ledger. Raises ProviderError or OverBudget."""
        while begun := await self._ledger.database.read(partial(batches.get, key=self._key)):
            row, call = begun
            async with self._ledger.resume(self._payer, call, row.accounts) as booking:
                if row.file_id:
                    self._ticket.composed_at(row.seq)
                    self._model, self._endpoint = await self._reach(row.model)  # It may have been the fallback.
                    return await self._see_through(row, booking, None)
                booking.settle(Charge(), error="It was cut off before it was sent.")
            self._key = self._ticket.next_key()
        self._model, self._endpoint = await self._reach(self._model_name)
        row = BatchRow(
            key=self._key, session_id=self._payer.session or "", model=self._model.name, seq=self._ticket.seq()
        )

        def record(transaction: Transaction, call_id: str) -> None:
            keep(transaction, call_id)
            row.call_id, row.at, row.accounts = call_id, time.time(), self._ledger.accounts(self._payer)
            batches.add(transaction, BatchRow.model_validate(row.model_dump()))

        async with self._ledger.reserve(
            self._payer, self._model.id, charges.by_batch(self._model, worst), record
        ) as booking:
            return await self._see_through(row, booking, body)

    async def _see_through(
        self, row: BatchRow, booking: Booking, body: dict[str, Any] | None
    ) -> tuple[Completion, Tokens | None, str]:
        """If it is cancelled once it may have been sent, the batch and its charge both stay, for Resume to find."""
        api, at_the_provider = self._endpoint.batches, False
        try:
            batch, wait = await self._submitted(row, body), FIRST_POLL_SECONDS
            at_the_provider = True
            while not api.is_over(batch):
                await asyncio.sleep(wait)
                batch, wait = (
                    await self._patiently(row, partial(api.get, batch.id)),
                    min(1.5 * wait, LONGEST_POLL_SECONDS),
                )
            at_the_provider = bool(batch.output_file_id)
            reply = await self._patiently(row, partial(api.reply, batch))
            async with self._endpoint.calling(self._model, None):
                completion, tokens = completions.read(self._model, api.body_of(self._model, batch, reply))
        except asyncio.CancelledError:
            if not row.file_id:
                booking.settle(Charge(), error="It was cancelled before it was sent.")
            raise
        except ProviderError as error:
            booking.settle(None if at_the_provider or error.billed else Charge(), error=str(error))
            raise
        real = charges.by_batch(self._model, charges.real(self._model, tokens)) if tokens else None
        booking.settle(real, said=tuple(map(traces.packed, completion.as_stored())))
        return completion, tokens, booking.call_id

    async def _submitted(self, row: BatchRow, body: dict[str, Any] | None) -> "Batch":
        """`body` is None for a call that an earlier run began."""
        api, batch = self._endpoint.batches, None
        if row.batch_id:
            return await self._patiently(row, partial(api.get, row.batch_id))
        file_id = row.file_id or await self._once(partial(api.upload, body or {}))
        if body:
            row.file_id = file_id
            await self._note(file_id=file_id)
            try:
                batch = await self._once(partial(api.submit, file_id))
            except ProviderError as error:
                if not error.retry:
                    raise
        if not batch:
            await asyncio.sleep(SETTLE_SECONDS)
            batch = await self._patiently(row, partial(api.made_from, file_id, row.at))
        if not batch:
            # Without its file, a submission that is still on its way cannot run.
            await self._patiently(row, partial(api.delete, file_id))
            raise ProviderError("The provider did not take the batch.", retry=True)
        await self._note(batch_id=batch.id)
        return batch

    async def _once(self, request: Callable[[], Awaitable[T]]) -> T:
        try:
            async with self._endpoint.calling(self._model, REQUEST_SECONDS):
                return await request()
        except ProviderError as error:
            error.billed = False  # These requests are free.
            raise

    async def _patiently(self, row: BatchRow, request: Callable[[], Awaitable[T]]) -> T:
        """For one that is safe to repeat. Even a refused key is waited out: to give up would be to pay twice."""
        wait = FIRST_POLL_SECONDS
        while True:
            try:
                return await self._once(request)
            except ProviderError as error:
                if time.time() > row.at + GIVE_UP_SECONDS:
                    raise ProviderError(str(error), billed=True) from error
                logger.warning("A batch cannot be looked at, and is tried again. %s", error)
            await asyncio.sleep(wait := min(1.5 * wait, LONGEST_POLL_SECONDS))

    async def _note(self, **ids: str) -> None:
        await self._ledger.database.write(partial(batches.note, key=self._key, ids=ids), as_owner=True)


async def clear_away(database: Database, endpoint: "Endpoint", model: Model, row: BatchRow) -> None:
    """Cancel it if it still runs, and then delete its prompt and reply at the provider. Raises ProviderError."""
    api = endpoint.batches
    async with endpoint.calling(model, REQUEST_SECONDS):
        batch = await (api.get(row.batch_id) if row.batch_id else api.made_from(row.file_id or "", row.at))
        if batch and not api.is_over(batch):
            await api.cancel(batch)
            return
        await api.delete(row.file_id, *((batch.output_file_id, batch.error_file_id) if batch else ()))
    await database.write(partial(batches.remove, key=row.key))
