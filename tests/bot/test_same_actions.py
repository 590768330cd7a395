"""Slack, the web view and the terminal offer the same actions in the same state."""

import re

import pytest

from bot.cli.keyboard import hints
from bot.slack.views import buttons
from bot.web.operator import OPERATOR
from orchestration.log import events
from orchestration.people import actions
from orchestration.people.offers import ACTIONS, offered
from tests.bot.conftest import only
from tests.conftest import AGENTS
from tests.fakes.block_kit import controls
from tests.fakes.loopback import until
from tests.fakes.model import billed_as

pytestmark = only("none")


async def offers_everywhere(api, session):
    """The labels that the web view shows, once the other two are seen to agree."""
    state = session.state
    page = await api("GET", f"/sessions/{session.id}")
    on_the_web = set(re.findall(r'<button [^>]*name="(?:outcome|control)"[^>]*>([^<]+)<', page))
    rows = [
        *buttons.for_state(state),
        *(row for hold in state.approvals.holds for row in buttons.for_hold(state, hold.seq)),
    ]
    assert controls({"blocks": rows}).keys() - {"Approve another option"} == on_the_web
    assert {
        action.label for action in ACTIONS.values() if action.usage.split()[0] in hints(state, OPERATOR)
    } == on_the_web
    return on_the_web


@pytest.fixture
def asked(bot, api):
    async def ask():
        await bot.start()
        return await bot.homeroom.sessions.get((await api("POST", "/api/sessions", json={"question": "A or B?"}))["id"])

    return ask


async def test_from_the_first_turn_to_the_end(api, model, asked):
    release = model.hold(lambda call: (call.kind, call.round) == ("turn", 2))
    session = await asked()
    await until(lambda: model.of("turn", round=2))
    assert await offers_everywhere(api, session) == {"Interrupt", "Wrap up", "Stop"}
    await actions.act(session, "interrupt", OPERATOR)
    assert await offers_everywhere(api, session) == {"Resume", "Wrap up", "Stop"}
    release.set()
    await actions.act(session, "resume", OPERATOR)
    await api.at_rest(session.id)
    assert await offers_everywhere(api, session) == {"Approve", "Send back", "Reject"}
    await session.append(lambda _: events.Failed(why="Slack refused a post."))
    assert await offers_everywhere(api, session) == {"Approve", "Send back", "Reject", "Resume", "Stop"}
    await actions.act(session, "stop", OPERATOR)
    assert await offers_everywhere(api, session) == set()


async def test_send_back_is_not_offered_where_there_is_no_budget_for_it(api, model, configure, asked):
    configure(budget={"tokens": 25_000}, max_rounds=9)
    model.script = billed_as(3000, 200)
    session = await asked()
    assert (await api.at_rest(session.id))["stop_reason"] == "budget"
    assert await offers_everywhere(api, session) == {"Approve", "Extend budget", "Reject"}


async def test_a_held_stage(api, configure, asked):
    configure(mode="pipeline", agents=[AGENTS[0] | {"approval": True}, AGENTS[1]])
    session = await asked()
    await api.at_rest(session.id)
    assert await offers_everywhere(api, session) == {"Approve", "Send back", "Reject", "Interrupt", "Wrap up", "Stop"}


async def test_only_an_approver_is_offered_a_channels_decision(api, configure, asked):
    configure(approvers=["UBEN"])
    session = await asked()
    await api.at_rest(session.id)
    in_slack = session.state.but(start=session.state.start.model_copy(update={"channel": "C1"}))
    assert [offer.label for offer in offered(in_slack, OPERATOR)] == ["Ask the team"]
    assert offered(in_slack, events.Person(id="UBEN", name="Ben")) == offered(in_slack) != []
