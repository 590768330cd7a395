import asyncio

from orchestration.base.fairness import FairSlots
from orchestration.log import events
from tests.fakes.loopback import until
from tests.orchestration.conftest import rest


async def test_channels_take_turns_and_a_cancelled_waiter_costs_no_slot():
    slots, served = FairSlots(1), []

    async def use(channel):
        async with slots.take(channel):
            served.append(channel)

    async with slots.take("first"):
        tasks = [asyncio.create_task(use(channel)) for channel in "aaaabbc"]
        await asyncio.sleep(0)
        tasks[1].cancel()
    tasks[0].cancel()  # It has just been given the slot.
    await asyncio.wait(tasks)
    assert "".join(served) == "bcbaa"


async def test_a_busy_channel_does_not_keep_another_from_the_model(begin, model):
    release = model.hold(lambda call: True)
    await begin("Busy?", max_rounds=1, models={"default": {"max_in_flight": 1}})
    for _ in range(9):
        await begin("Busy?", again=True)
    await until(lambda: model.calls)
    quiet = await begin("Quiet?", channel="C2", again=True)
    await until(lambda: quiet.state.last(events.Recalled))
    release.set()
    await rest(quiet)
    assert max(index for index, call in enumerate(model.calls) if "Quiet?" in call.prompt) < 25
