"""The messages of a debate in Slack, and the words before its verdict, on the default model and classroom.

uv run python -m benchmarks.brevity FOLDER

Each thread is saved in FOLDER, so a run that was stopped goes on.
"""

import asyncio
import json
import os
import sys
import tempfile
from pathlib import Path

from tests.bot.conftest import Bot
from tests.fakes.block_kit import words
from tests.fakes.loopback import until
from tests.fakes.slack import FakeSlack
from tests.fakes.slack_api import APP_TOKEN, BOT_TOKEN

QUESTIONS = [
    "Postgres or DynamoDB for our billing service?",
    "Should a team of six hire a second designer or a first QA engineer?",
    "Monthly or annual pricing by default for a small B2B product?",
]
HOUR = 3600


async def debate(question):
    await (slack := FakeSlack()).start()
    os.environ.update(SLACK_API_URL=slack.url, SLACK_BOT_TOKEN=BOT_TOKEN, SLACK_APP_TOKEN=APP_TOKEN)
    await (bot := Bot(slack, "socket")).start(HOUR)
    await slack.command(f"{question} --classroom decision")
    await until(lambda: slack.saying("waits for a decision"), HOUR)
    await slack.card_says("Waiting for a decision")
    await bot.stop()
    await slack.stop()
    return slack.messages


async def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for number, question in enumerate(QUESTIONS):
        if not (saved := folder / f"{number}.json").exists():
            os.environ["HOMEROOM_DATABASE_URL"] = f"sqlite:///{tempfile.mkdtemp(dir=folder)}/homeroom.db"
            saved.write_text(json.dumps(await debate(question)))
        _card, *thread = map(words, json.loads(saved.read_text()))
        verdict = next(at for at, text in enumerate(thread) if text.startswith("Verdict"))
        before = sum(len(text.split()) for text in thread[:verdict])
        print(f"{question} {len(thread) + 1} messages, {before} words before the verdict", flush=True)


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]).absolute()))
