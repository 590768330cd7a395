"""`homeroom mcp`, through the SDK's own client."""

import json
import os
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters

from tests.bot.conftest import only
from tests.conftest import AGENTS, SHOP
from tests.fakes.model import default_reply

pytestmark = only("socket")
QUESTION = "Postgres or DynamoDB for billing?"


def connected():
    return Client(
        StdioServerParameters(
            command=str(Path(sys.executable).with_name("homeroom")), args=["mcp"], env=dict(os.environ)
        )
    )


async def test_it_asks_reports_progress_and_picks_a_long_one_up_after_a_restart(model, configure, shop, transport):
    secret = AGENTS[0] | {"briefing": "Layoffs in May", "tools": ["stock"]}
    configure(
        agents=[secret, AGENTS[1]],
        tools=SHOP,
        fetch_links=True,
        others={"kept": {"agents": AGENTS, "channels": ["C1"]}},
    )
    release, progress = model.hold(lambda call: call.kind == "verdict"), []

    async def on_progress(number, _, message):
        progress.append(number)

    async with connected() as client:
        tools = {tool.name: set(tool.input_schema["properties"]) for tool in (await client.list_tools()).tools}
        assert tools.keys() == {"ask", "get_session", "search_decisions"} and tools["ask"] == {
            "question",
            "classroom",
            "wait_seconds",
        }
        refused = await client.call_tool("ask", {"question": QUESTION, "classroom": "kept"})
        assert refused.is_error and "kept to other channels" in refused.content[0].text
        asked = {"question": f"{QUESTION} See {model.url}/page", "wait_seconds": 1}
        first = (await client.call_tool("ask", asked, progress_callback=on_progress)).structured_content
        assert first["status"] == "running" and progress == sorted(set(progress)) != []
    release.set()
    async with connected() as client:
        last = (await client.call_tool("get_session", {"id": first["id"]})).structured_content
    assert (last["status"], last["option"], last["decision"]) == (
        "waiting",
        "Postgres",
        None,
    ) and "not fetched" in last["verdict"]
    assert not any("Layoffs" in call.prompt or call.offered for call in model.calls)


async def test_it_sees_only_the_listed_channels_and_no_briefing(bot, slack, model, api, configure):
    configure(agents=[AGENTS[0] | {"briefing": "Layoffs come in May."}, AGENTS[1]])
    config = Path("homeroom.yaml")
    config.write_text(json.dumps(json.loads(config.read_text()) | {"mcp": {"channels": ["C1"]}}))
    model.script = lambda call: (
        default_reply(call) | {"share": [1], "cites": [1]} if call.kind in ("turn", "verdict") else None
    )
    slack.joined.add("DANN")
    await bot.start()
    listed, *hidden = [
        (await bot.state(await bot.decide(QUESTION, channel=channel))).id for channel in ("C1", "C2", "DANN")
    ]
    hidden.append((await api.ask())["id"])
    async with connected() as client:
        found = (await client.call_tool("search_decisions", {"text": "BILLING"})).structured_content["result"]
        seen = (await client.call_tool("get_session", {"id": listed})).structured_content
        refusals = [await client.call_tool("get_session", {"id": each}) for each in (*hidden, "nothing", "")]
    assert [seen["decision"]] == found and "Ada's briefing" in seen["verdict"] and "Layoffs" not in str(seen)
    assert len({(each.is_error, each.content[0].text) for each in refusals}) == 1 and refusals[0].is_error
