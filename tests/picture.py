"""Makes docs/thread.png: a scripted debate through the real Slack code, in slack-blocks-to-jsx at phone width.

Run `npm install --prefix tests/node`, then `uv run python -m tests.picture`. It needs Chromium on PATH, and the
fonts Lato and Noto Color Emoji.
"""

import asyncio
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from rich.emoji import Emoji

from bot.slack.views import blocks
from tests.bot.conftest import Bot
from tests.fakes.model import KEY, FakeModel, ballot, turn
from tests.fakes.slack import FakeSlack
from tests.fakes.slack_api import APP_TOKEN, BOT_TOKEN

ROOT = Path(__file__).parents[1]

SCRIPT = {
    ("frame", "Moderator", 1): {"options": ["Postgres", "DynamoDB"], "questions": ["How many invoices a day at peak?"]},
    ("turn", "Pragmatist", 1): turn(
        "Billing is joins and transactions. A managed Postgres is live this week.", "Postgres", 0.85
    ),
    ("turn", "Strategist", 1): turn(
        "Usage pricing means a write per API call. DynamoDB takes that with no resharding.", "DynamoDB", 0.6
    ),
    ("turn", "Economist", 1): turn(
        "An estimate: $300 a month against $60, but one engineer-month of report code dwarfs both.", "Postgres"
    ),
    ("turn", "Skeptic", 1): turn(
        "The easy answer assumes that **someone is on call** for failovers. Is anyone?",
        "DynamoDB",
        0.55,
        crux="Who is on call for the database?",
    ),
    ("turn", "Pragmatist", 2): turn(
        "Skeptic: a managed failover needs no pager. Make charges safe to retry.", "Postgres", 0.9
    ),
    ("turn", "Strategist", 2): turn(
        "40,000 a day is under one write a second. My scale case is gone.",
        "Postgres",
        0.8,
        change_reason="The volume fits one node.",
    ),
    ("turn", "Economist", 2): turn("At that volume the smallest replicated instance will do.", "Postgres", 0.85),
    ("turn", "Skeptic", 2): turn("Major upgrades still need an owner, and nobody has named one.", "DynamoDB", 0.5),
    ("verdict", "Moderator", 2): {
        "option": "Postgres",
        "recommendation": "Run billing on managed Postgres, and name an owner for upgrades.",
        "reasons": ["Invoices and refunds need transactions and joins.", "40,000 invoices a day fit on one node."],
        "cites": [1],
        "assumptions": ["Usage events are summed before they reach billing."],
        "risks": ["A failover stops charges for about a minute."],
        "alternatives": ["DynamoDB for raw usage events, if pricing moves to per call."],
        "next_steps": ["Name the owner of upgrades this week.", "Make charges safe to retry."],
        "would_overturn": "Billing must store every API call as its own row.",
    },
}


def scripted(call):
    if call.kind == "ballot":
        return ballot("Postgres")
    reply = SCRIPT[call.kind, call.agent, call.round]
    return reply | {"point": reply["argument"]} if call.kind == "turn" else reply


def run_every_round():
    """The script has two, though its count is clear after one."""
    Path("homeroom.yaml").write_text("classrooms: {decision: {stop_early: false}}")


async def debate():
    run_every_round()
    model, slack = FakeModel(), FakeSlack()
    await model.start()
    await slack.start()
    slack.users["UANN"]["real_name"] = "you"
    os.environ.update(
        OPENAI_BASE_URL=model.url,
        OPENAI_API_KEY=KEY,
        HOMEROOM_MODEL="scripted",
        HOMEROOM_DATABASE_URL="sqlite:///picture.db",
        SLACK_API_URL=slack.url,
        SLACK_BOT_TOKEN=BOT_TOKEN,
        SLACK_APP_TOKEN=APP_TOKEN,
    )
    model.script = scripted
    release = model.hold(lambda call: (call.agent, call.round) == ("Skeptic", 1))
    bot = Bot(slack, "socket")
    await bot.start()
    await slack.command("Postgres or DynamoDB for our billing service? --rounds 2")
    await slack.says("An estimate")
    await slack.reply("About 40,000 invoices a day.")
    release.set()
    await slack.card_says("Waiting for a decision")
    for running in (bot, slack, model):
        await running.stop()
    return slack


def shown(message):
    if "bot_id" not in message:
        said = [blocks.line(blocks.text(message["text"])), blocks.context("👀 1")]
        return {"name": "you", "glyph": "🙂", "blocks": said, "person": True}
    glyph = Emoji.replace(message.get("icon_emoji", ":school:").replace("scales", "balance_scale"))
    return {"name": message.get("username", "Homeroom"), "glyph": glyph, "blocks": message["blocks"]}


def main():
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        slack = asyncio.run(debate())
        thread = [shown(message) for message in slack.thread()]
        columns = [
            [
                {"title": "In the channel", "messages": [shown(slack.card)]},
                {"title": "In its thread", "messages": thread[:4]},
            ],
            [{"title": "The thread, continued", "messages": thread[4:-2]}],
            [{"title": "The verdict", "messages": thread[-2:]}],
        ]
        scene = json.dumps({"columns": columns, "users": [{"id": "UANN", "name": "you"}]})
        page = subprocess.run(
            ["node", ROOT / "tests/node/render.cjs"], input=scene.encode(), capture_output=True, check=True
        )
        Path("page.html").write_bytes(page.stdout)
        flags = ["--headless", "--hide-scrollbars", "--disable-background-networking", "--disable-component-update"]
        flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
        flags += [
            f"--user-data-dir={scratch}/profile",
            "--window-size=1230,920",
            f"--screenshot={ROOT}/docs/thread.png",
        ]
        subprocess.run(
            [shutil.which("chromium"), *flags, Path("page.html").absolute().as_uri()], capture_output=True, check=True
        )


if __name__ == "__main__":
    main()
