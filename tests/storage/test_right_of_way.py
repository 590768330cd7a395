import asyncio
from contextlib import ExitStack
from unittest.mock import Mock

import pytest

from storage import right_of_way


def waiting(database, people):
    claims = ExitStack()
    for _ in range(people):
        claims.enter_context(database.right_of_way.claimed())
    return claims


async def test_new_work_waits_for_a_crowd_and_other_writes_do_not(database, monkeypatch):
    monkeypatch.setattr(right_of_way, "LONGEST_SECONDS", 3600)
    order = []
    with waiting(database, right_of_way.CROWD):
        start = database.write(lambda _: order.append("start"), starts=True)
        step = asyncio.create_task(database.right_of_way.give_way())
        await database.write(lambda _: order.append("ordinary"))
        await database.write(lambda _: order.append("urgent"), urgent=True)
        assert not step.done()
    await asyncio.gather(start, step)
    assert order == ["ordinary", "urgent", "start"]


@pytest.mark.parametrize(("people", "longest"), [(right_of_way.CROWD - 1, 3600), (right_of_way.CROWD, 0.01)])
async def test_neither_a_few_people_nor_a_lasting_crowd_stop_the_sessions(database, monkeypatch, people, longest):
    monkeypatch.setattr(right_of_way, "LONGEST_SECONDS", longest)
    with waiting(database, people):
        async with asyncio.timeout(60):
            await database.right_of_way.give_way()
            assert await database.write(lambda _: "started", starts=True) == "started"


async def test_a_crowd_that_thins_for_an_instant_gets_no_new_turn(database, monkeypatch):
    monkeypatch.setattr(right_of_way, "time", clock := Mock(**{"monotonic.return_value": 0}))
    claims = []
    for tenths in range(0, 40, 4):
        clock.monotonic.return_value = tenths / 10
        with waiting(database, right_of_way.CROWD):
            claims.append(database.right_of_way.is_claimed)
    assert claims == [True, True, True, False, False] * 2
