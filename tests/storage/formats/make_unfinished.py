"""Write a database in mid-use, with what its Slack shows. It uses only what people can do, so it runs on any release.

Copy it into a checkout of that release, and there: uv run python -m tests.storage.formats.make_unfinished FILE.db
"""

import asyncio
import json
import os
import sqlite3
import sys
import tempfile
import time
from pathlib import Path

from tests.bot.conftest import Bot
from tests.conftest import AGENTS, FREE
from tests.fakes.loopback import until
from tests.fakes.model import KEY, FakeModel
from tests.fakes.slack import FakeSlack
from tests.fakes.slack_api import APP_TOKEN, BOT_TOKEN, Fault

CONFIG = {
    "default_classroom": "test",
    "models": {"vectors": {"model": "vectors", "price": FREE}},
    "memory": {"embeddings": "vectors", "recall": 0},
    "slack": {"posts_per_second": 1000},
    "classrooms": {"test": {"agents": AGENTS, "max_rounds": 2}},
}


async def use(bot, slack, model):
    await slack.command("edit premortem")
    await slack.submit(name="steps", mode="pipeline", **{"0.skills": "law"})
    await bot.decide("Waits: Postgres or DynamoDB?", None)

    release = model.hold(lambda call: (call.agent, call.round) == ("Cy", 2))
    await slack.command("Paused: Postgres or DynamoDB?")
    await until(lambda: len(slack.cards) == 2 and len(slack.thread()) == 6)
    await slack.click("Interrupt", slack.card)
    await slack.card_says("Paused")
    release.set()

    # Of the verdict's three posts, the first is known to have arrived, the second lands unknown, and the third waits.
    slack.echo_posts = False
    slack.faults.append(Fault("chat.postMessage", "lost", lambda post: post["text"].startswith("Detail")))
    await slack.command("Half: Postgres or DynamoDB?")
    await until(lambda: len(slack.saying("Assumptions")) == 2)


async def main(target):
    slack, model = FakeSlack(), FakeModel()
    await slack.start()
    await model.start()
    Path("homeroom.yaml").write_text(json.dumps(CONFIG))
    os.environ.update(SLACK_API_URL=slack.url, SLACK_BOT_TOKEN=BOT_TOKEN, SLACK_APP_TOKEN=APP_TOKEN)
    os.environ.update(OPENAI_BASE_URL=model.url, OPENAI_API_KEY=KEY, HOMEROOM_MODEL="small")
    os.environ.update(HOMEROOM_DATABASE_URL="sqlite:///homeroom.db", HOMEROOM_CONFIG="homeroom.yaml")
    await (bot := Bot(slack, "socket")).start(settle=600)
    await use(bot, slack, model)
    await bot.stop()
    await slack.stop()
    await model.stop()
    sqlite3.connect("homeroom.db").execute("VACUUM INTO ?", [str(target)])
    shown = {"at": time.time(), "messages": slack.messages}
    target.with_suffix(".json").write_text(json.dumps(shown, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    file = Path(sys.argv[1]).absolute()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        asyncio.run(main(file))
