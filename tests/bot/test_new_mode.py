"""A new mode is a folder and a line in the registry, and then works everywhere."""

import asyncio
import sys
from asyncio.subprocess import DEVNULL, PIPE
from pathlib import Path

import pytest

from bot.app.config import load_config
from orchestration.base.errors import Refusal
from orchestration.modes import registry
from tests.bot.conftest import only
from tests.conftest import AGENTS
from tests.orchestration.modes import pitches

WITH_THE_MODE = f"""
import sys
sys.path.append({str(Path(__file__).parents[2])!r})
from bot.cli.main import app
from orchestration.modes import registry
from tests.orchestration.modes import pitches
registry.MODES.append(pitches.MODE)
app()
"""


@pytest.fixture(autouse=True)
def registered(monkeypatch, model, configure):
    monkeypatch.setattr(registry, "MODES", [*registry.MODES, pitches.MODE])
    configure(others={"toy": {"mode": "pitches", "most_words": 17, "agents": AGENTS}})
    model.script = lambda call: {"text": f"{call.agent} says go.", "confidence": 0.9 if call.agent == "Bo" else 0.4}


async def test_in_the_terminal(model):
    command = (sys.executable, "-c", WITH_THE_MODE, "ask", "Ship?", "--classroom", "toy", "--yes")
    process = await asyncio.create_subprocess_exec(*command, stdin=DEVNULL, stdout=PIPE)
    shown = (await process.communicate())[0].decode()
    assert process.returncode == 0 and all(text in shown for text in ("Ada says go.", "Verdict: Bo wins", "Approved"))
    assert len(model.calls) == 3 and "17 words" in model.calls[0].prompt


@only("socket")
async def test_in_slack(bot, slack, model):
    release = model.hold(lambda call: call.agent == "Cy")
    await bot.start()
    await slack.command("Ship? --classroom toy")
    await slack.card_says("Pitching")
    assert (await slack.says("Ada says go."))["username"] == "Ada"
    await slack.click("Interrupt", slack.card)
    await slack.card_says("Paused")
    release.set()
    await slack.click("Resume", slack.card)
    await slack.card_says("Bo wins")
    await slack.click("Approve", slack.card)
    await slack.card_says("Approved by Ann")
    await slack.command("new")
    assert "Pitches: the surest wins" in str(slack.views[-1])


@only("none")
async def test_in_the_web_view(bot, api):
    await bot.start()
    report = await api.ask("Ship?", classroom="toy")
    assert (report["mode"], report["verdict"]["outcome"]) == ("pitches", "Bo wins")
    page = await api("GET", f"/sessions/{report['id']}")
    assert all(text in page for text in ("Cy says go.", "Verdict: Bo wins", ">Approve<"))
    first = (await api.events(report["id"], "pitched"))[0]
    assert "17 words" in await api("GET", f"/sessions/{report['id']}/turns/{first['seq']}")
    assert "Confidence" in await api("GET", f"/sessions/{report['id']}/pictures")
    assert "most_words: 17" in await api("GET", "/api/classrooms/toy/yaml")
    assert "Pitches: the surest wins" in await api("GET", "/classrooms/edit?name=toy")


def test_its_keys_are_its_own(configure):
    configure(most_words=5)
    with pytest.raises(Refusal, match="`most_words` belongs to `mode: pitches`"):
        load_config(Path("homeroom.yaml"))
