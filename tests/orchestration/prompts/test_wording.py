"""The things that a prompt must say in words. No other test depends on how a prompt is worded."""

import pytest

from orchestration.memory.prompts import background
from orchestration.prompts.parts import text_of
from storage.tables import MemoryRow
from tests.conftest import AGENTS, SHOP
from tests.fakes.model import calling, default_reply, work
from tests.orchestration.conftest import rest


@pytest.mark.parametrize(
    ("standing", "said"),
    [
        ({"outcome": "approved"}, "DECISION, approved by Ann"),
        ({"outcome": "rejected"}, "Not a decision: Ann rejected"),
        ({"outcome": "approved", "superseded_by": "later"}, "No longer holds"),
        ({}, "nobody approved"),
    ],
)
def test_only_an_approved_verdict_that_stands_is_called_a_decision(standing, said):
    memory = MemoryRow(id="m", kind="session", at=0, title="Which?", summary="", decided_by="Ann", **standing)
    shown = text_of(background([memory], [], [], whole=True))
    assert said in shown and ("DECISION" in shown) == ("DECISION" in said)


async def test_an_agent_is_told_who_addressed_it(begin, model):
    model.script = lambda call: default_reply(call) | {"to": "Bo"} if call.agent == "Ada" else None
    await rest(await begin(max_rounds=3, stop_early=False))
    told = {call.agent for call in model.of("turn", round=3) if "Ada addressed you" in call.prompt}
    assert told == {"Bo"}


async def test_an_agent_is_told_why_a_tool_is_gone_and_the_next_of_a_false_citation(begin, model, shop):
    model.script = lambda call: calling(("stock", {"item": "gold"})) if call.offered else work("As [call12345] shows.")
    await rest(await begin(mode="pipeline", agents=[AGENTS[0] | {"tools": ["stock"]}, AGENTS[1]], tools=SHOP))
    assert "failed twice in a row" in model.of("work", "Ada")[-1].prompt
    assert "never ran" in model.of("work", "Bo")[0].prompt
