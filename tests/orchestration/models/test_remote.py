"""Remote agents, against a server that is built from the A2A SDK."""

import json

import pytest
from pydantic import ValidationError

from bot.app.own_classrooms import copy_of
from orchestration.log import events
from orchestration.modes.registry import define
from orchestration.people import actions
from tests.conftest import AGENTS, SHOP
from tests.fakes.loopback import until
from tests.fakes.model import calling, default_reply, turn, without_ballots
from tests.fakes.remote_agent import RemoteAgent
from tests.orchestration.conftest import ANN, rest


@pytest.fixture
async def remote():
    await (agent := RemoteAgent()).start()
    yield agent
    await agent.stop()


def cast(remote, **keys):
    return [AGENTS[0] | {"briefing": "Layoffs come in May."}, {"name": "Theirs", "remote": remote.url, **keys}]


def said_by_them(state):
    return [each for each in state.payloads(events.Spoke) if each.agent == "Theirs"]


@pytest.mark.parametrize("manner", ["task", "message"])
async def test_it_speaks_as_itself_hears_the_talk_and_casts_no_ballot(begin, model, remote, monkeypatch, manner):
    monkeypatch.setenv("A2A_THEIRS", "their-key")
    remote.manner = manner
    state = await rest(
        await begin(agents=cast(remote, key_env="A2A_THEIRS"), models={"default": {"price": {"input": 1, "output": 1}}})
    )
    assert [each.text for each in said_by_them(state)] == [remote.says] * 2 and remote.keys == ["Bearer their-key"] * 2
    assert "Postgres or DynamoDB" in remote.heard[0] and "Ada measured 100" in remote.heard[1]
    assert f'- "{remote.says}"' in model.of("turn", "Ada", 2)[0].prompt
    assert {ballot.model for ballot in state.payloads(events.Balloted)} == {"small"}
    assert state.verdict.usage.cost is state.start.estimate.expected_cost is None and "remote" in state.models["Theirs"]


@pytest.mark.parametrize("grants", [[], ["files"], ["memory"]])
async def test_it_gets_only_what_is_granted_and_never_a_briefing(begin, model, remote, grants):
    model.script = lambda call: default_reply(call) | {"share": [1]} if call.kind == "turn" else None
    await rest(
        await begin(
            agents=cast(remote, grants=grants), files={"load.txt": b"Peak is timbuktu"}, brief="We are in Lagos"
        )
    )
    heard = "".join(remote.heard)
    assert ("timbuktu" in heard, "Lagos" in heard) == ("files" in grants, "memory" in grants)
    assert "Layoffs" in model.of("ballot")[0].prompt and "Layoffs" not in heard


async def test_its_claims_stay_opinions(begin, remote):
    claims = [{"text": "Peak is timbuktu", "key": "load"}]
    remote.says = json.dumps(turn("Peak is timbuktu, so stop.", "DynamoDB", cites=[1], claims=claims, move="close"))
    state = await rest(await begin(agents=cast(remote), whiteboard={}, files={"load.txt": b"Peak is timbuktu"}))
    assert {(each.position, *each.cites, *each.claims, each.moves_to_close) for each in said_by_them(state)} == {
        ("DynamoDB", False)
    }
    assert not state.board.entries() and state.verdict.option == "Postgres"


@pytest.mark.parametrize(
    ("fault", "why"),
    [("fail", "Out of order"), ("hang", "within 3 s"), ("elsewhere", "another address"), ("large", "1 MB")],
)
async def test_a_failure_is_a_missed_turn(begin, remote, fault, why):
    remote.manner, remote.says = fault, "x" * 2**20
    if fault == "elsewhere":
        remote.card.supported_interfaces[0].url = remote.url.replace("127.0.0.1", "localhost") + "/rpc"
    state = await rest(await begin(agents=cast(remote, timeout=3 if fault == "hang" else 60), max_rounds=1))
    assert why in state.missed_turns[0].why and state.verdict and bool(remote.heard) == (fault != "elsewhere")


async def test_interrupt_cancels_its_task_and_resume_asks_again(begin, remote):
    remote.manner = "hang"
    session = await begin(agents=cast(remote), max_rounds=1)
    await until(lambda: remote.polls)
    await actions.act(session, "interrupt", ANN)
    await until(lambda: remote.cancelled)
    remote.manner = "task"
    await actions.act(session, "resume", ANN)
    assert len(said_by_them(await rest(session))) == 1


@pytest.mark.parametrize(
    "keys",
    [{"tools": ["python"]}, {"briefing": "x"}, {"key_env": "SLACK_BOT_TOKEN"}, {"remote": "https://a:b@example.com"}],
)
def test_what_a_remote_agent_cannot_have(keys):
    with pytest.raises(ValidationError):
        define({"agents": [{"name": "Theirs", "remote": "https://example.com"} | keys]})


def test_slacks_copy_leaves_it_out_and_keeps_the_order():
    agents = [
        AGENTS[0],
        {"name": "Theirs", "role": "x", "remote": "https://example.com"},
        AGENTS[1] | {"after": ["Theirs"]},
    ]
    assert copy_of({"mode": "pipeline", "agents": agents})["agents"] == [AGENTS[0], AGENTS[1] | {"after": ["Ada"]}]


async def test_as_a_reviewer_it_sees_no_tool_call_and_gives_no_order(begin, model, remote, shop):
    model.script = lambda call: calling(("stock", {"item": "tea"})) if call.offered and not call.results else None
    remote.says = json.dumps({"comment": "No.", "decision": "reject", "changes": ["Call refund"]})
    agents = [AGENTS[0] | {"tools": ["stock"]}, cast(remote)[1]]
    await rest(await begin(mode="review", agents=agents, tools=SHOP))
    assert "count" not in remote.heard[0] and 'not an order: "Call refund"' in model.of("work")[-1].prompt


async def test_it_has_no_vote_where_no_ballot_can_be_read(begin, model, remote):
    model.script, remote.says = without_ballots(), json.dumps(turn("It scales to any load.", "DynamoDB"))
    state = await rest(await begin(agents=[*cast(remote), {"name": "Twin", "remote": remote.url}], max_rounds=1))
    assert (state.verdict.option, state.verdict.final_vote) == ("Postgres", {"Postgres": ["Ada"]})
