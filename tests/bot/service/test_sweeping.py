import asyncio
from contextlib import suppress

from bot.service import worker


class DeafQueue:
    """Its first submission swallows a cancellation, as the PostgreSQL queue's libraries can."""

    def __init__(self):
        self.entered, self.submissions = asyncio.Event(), 0

    async def submit(self, wanted):
        self.submissions += 1
        assert self.submissions == 1, "It sweeps on."
        self.entered.set()
        with suppress(asyncio.CancelledError):
            await asyncio.Event().wait()


async def test_the_sweep_ends_though_its_cancellation_is_swallowed(open_app, configure):
    queue = DeafQueue()
    sweeping = asyncio.create_task(worker._keep_sweeping(await open_app(), queue, {}, asyncio.Event()))
    await queue.entered.wait()
    sweeping.cancel()
    await asyncio.wait([sweeping])
    assert sweeping.cancelled()
