"""Against things that are not our own fakes: a real model, and an independent Slack emulator."""

import asyncio
import json
from asyncio.subprocess import PIPE
from pathlib import Path

import pytest

from bot.slack.client.manifest import SCOPES
from orchestration.log import events
from tests.bot.conftest import only
from tests.fakes.block_kit import words
from tests.fakes.loopback import until

pytestmark = pytest.mark.external

NODE = Path(__file__).parents[2] / "node"


@pytest.mark.model
@only("socket")
async def test_the_starter_model_debates_in_slack(bot, slack, monkeypatch, folder):
    # So small a model may take any question for a sum, which would need no debate.
    (folder / "homeroom.yaml").write_text("classrooms: {decision: {stop_early: false}}")
    for name in ("OPENAI_BASE_URL", "OPENAI_API_KEY"):
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOMEROOM_MODEL", "starter")
    await bot.start(seconds=600)
    await slack.command("Postgres or DynamoDB for our billing service? --rounds 2 --every 1")
    await until(lambda: slack.saying("waits for a decision") or slack.saying("cannot go on"), 600)
    await slack.click("Approve")
    await slack.card_says("Approved by Ann")
    state = await bot.state()
    assert state.last(events.Framed).options and state.verdict.final_vote and state.verdict.usage.output_tokens > 100
    assert (
        len(
            {message.get("username") for message in slack.thread()}
            & {"Pragmatist", "Strategist", "Economist", "Skeptic"}
        )
        > 1
    )
    assert "only shows the flow" in words(slack.saying("Verdict:")[0])

    door = bot.homeroom.door
    server = await door._embedded.server(door.catalog.get("default"))
    assert server.address.startswith("http://127.0.0.1:")
    async with slack.http.post(f"{server.address}/chat/completions", json={"messages": []}) as keyless:
        assert keyless.status == 401


@only("http")
async def test_posting_against_the_emulate_server(bot, slack, monkeypatch):
    emulator = await asyncio.create_subprocess_exec("node", NODE / "emulate.mjs", *SCOPES, stdin=PIPE, stdout=PIPE)
    try:
        seed = json.loads(await emulator.stdout.readline())

        async def call(method, **arguments):
            headers = {"Authorization": f"Bearer {seed['token']}"}
            async with slack.http.post(f"{seed['url']}/api/{method}", data=arguments, headers=headers) as response:
                return await response.json()

        monkeypatch.setenv("SLACK_API_URL", f"{seed['url']}/api")
        monkeypatch.setenv("SLACK_BOT_TOKEN", seed["token"])
        channel = (await call("conversations.list"))["channels"][0]["id"]
        await bot.start()
        assert (
            await slack.command("Postgres or DynamoDB?", user=(await call("auth.test"))["user_id"], channel=channel)
            is None
        )

        async def finished_card():
            cards = (await call("conversations.history", channel=channel))["messages"]
            return next((card for card in cards if "Waiting for a decision" in words(card)), None)

        card = await until(finished_card)
        thread = (await call("conversations.replies", channel=channel, ts=card["ts"]))["messages"][1:]
        assert [message["username"] for message in thread[:1]] == ["Moderator"]
        assert sorted(message["username"] for message in thread[1:7]) == ["Ada", "Ada", "Bo", "Bo", "Cy", "Cy"]
        assert all(message["icon_emoji"] for message in thread[:-1])
        assert len({message["metadata"]["event_payload"]["key"] for message in thread}) == len(thread) == 9
    finally:
        await emulator.communicate(b"")
