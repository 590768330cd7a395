import asyncio
import threading
from functools import partial

import pytest

from storage import channels
from storage.database import StorageError


async def test_look_ups_that_wait_together_share_a_snapshot(database):
    assert len(set(await asyncio.gather(*(database.look_up(lambda each: each) for _ in range(50))))) == 1


async def test_one_that_fails_or_is_cancelled_takes_no_other_with_it(database):
    failing, cancelled, sound = (database.look_up(work) for work in (lambda _: 1 / 0, lambda _: 1, lambda _: 2))
    cancelled.cancel()
    assert await sound == 2
    with pytest.raises(ZeroDivisionError):
        await failing


async def test_a_look_up_sees_what_was_committed_while_an_earlier_one_ran(database):
    begun, released = threading.Event(), threading.Event()

    def slow(transaction):
        before = channels.get(transaction, "C1")
        begun.set()
        released.wait(60)
        return before

    earlier = database.look_up(slow)
    await asyncio.to_thread(begun.wait, 60)
    await database.write(partial(channels.set_brief, channel="C1", brief="New"))
    later = database.look_up(partial(channels.get, channel="C1"))
    released.set()
    assert ((await earlier).brief, (await later).brief) == ("", "New")


async def test_one_after_the_close_is_refused_and_does_not_hang(database):
    await database.close()
    with pytest.raises(StorageError, match="shutting down"):
        await database.look_up(lambda _: 1)
