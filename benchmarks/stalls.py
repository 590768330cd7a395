"""The longest that one large or awkward input holds the event loop. The target is 100 ms.

    uv run python -m benchmarks.stalls

The fake Slack and model share the loop, so their work is counted too.
"""

import asyncio
import gc
import os
import sys
import tempfile
import time
from base64 import b64encode
from pathlib import Path

import aiohttp

from tests.bot.conftest import Api, Bot
from tests.fakes.documents import long_text
from tests.fakes.model import KEY, FakeModel, turn
from tests.fakes.slack import FakeSlack
from tests.fakes.slack_api import APP_TOKEN, BOT_TOKEN

PIECES = ("word ", "<@UBEN> ", " ", "<", "<a|", "*a", "`", "--", "1,", "https://a", "[", "汉", "a or ", "> ", "(", ".")
CONFIG = "{fetch_links: false, memory: {embeddings: e}, models: {e: {model: e}}, slack: {max_sessions: 999}}"


async def longest_stall(work):
    task, longest, quiet_until = asyncio.ensure_future(work), 0, None
    while not quiet_until or time.monotonic() < quiet_until:
        before = time.monotonic()
        await asyncio.sleep(0.001)
        longest = max(longest, time.monotonic() - before)
        quiet_until = quiet_until or (task.done() and time.monotonic() + 0.2)
    task.result()
    return longest


def inputs(bot, slack, model, api, card):
    async def as_a_turn(text):
        model.script = lambda call: turn(f"So {text} then") if call.kind == "turn" else None
        await api.ask(classroom="decision")
        model.script = lambda call: None

    async def post(path, **body):
        async with api.request("POST", path, **body) as response:
            await response.read()

    for piece in PIECES:
        for size in (2900, 8900, 39_000):
            text = piece * (size // len(piece)) + "?"
            yield f"a reply of {size:,} × {piece!r}", slack.reply(text, to=card)
            yield f"a command of {size:,} × {piece!r}", slack.command(f"x {text}")
        yield f"a forward of {piece!r}", slack.say("<@UBOT> See?", attachments=[{"is_share": True, "text": text}])
        yield f"a turn of {piece!r}", as_a_turn(piece * (9000 // len(piece)))
        yield f"a web question of {piece!r}", post("/sessions", data={"question": piece * (100_000 // len(piece))})
    yield "a YAML import", post("/api/classrooms", json={"yaml": "classrooms:\n" + "  - [a, b]\n" * 20_000})
    file = {"name": "a.log", "content": b64encode(long_text("", lines=180_000)).decode()}
    yield "a file of 10 MB", api.ask(files=[file])


async def main():
    model, slack = FakeModel(), FakeSlack()
    await model.start()
    await slack.start()
    Path("homeroom.yaml").write_text(CONFIG)
    os.environ.update(OPENAI_BASE_URL=model.url, OPENAI_API_KEY=KEY, HOMEROOM_DATABASE_URL="sqlite:///stalls.db")
    os.environ.update(SLACK_API_URL=slack.url, SLACK_BOT_TOKEN=BOT_TOKEN, SLACK_APP_TOKEN=APP_TOKEN, HOMEROOM_MODEL="m")
    await (bot := Bot(slack, "socket")).start()
    card = await bot.decide("Postgres or DynamoDB?", None)
    # As `serve` does.
    gc.freeze()
    sys.setswitchinterval(0.0005)
    async with aiohttp.ClientSession() as http:
        stalls = [(await longest_stall(work), name) for name, work in inputs(bot, slack, model, Api(bot, http), card)]
    for running in (bot, slack, model):
        await running.stop()
    for seconds, name in sorted(stalls, reverse=True)[:12]:
        print(f"{seconds * 1000:6.0f} ms  {name}")
    print(f"{sum(seconds > 0.1 for seconds, _ in stalls)} of {len(stalls)} inputs held the loop for over 100 ms.")


if __name__ == "__main__":
    os.chdir(tempfile.mkdtemp())
    asyncio.run(main())
