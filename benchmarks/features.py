"""Reading back, through each interface, at a usual size and at ten times that. It needs no model.

uv run python -m benchmarks.features [SESSIONS ...]

The database holds copies of one approved debate in one channel, and of one that waits. Each time is the first call's.
"""

import asyncio
import json
import os
import sqlite3
import sys
import tempfile
import time
from contextlib import asynccontextmanager, closing
from pathlib import Path

import aiohttp
from mcp import Client, StdioServerParameters

from benchmarks.load import HOMEROOM, QUIET
from bot.service import jobs
from tests.bot.conftest import Api, Bot
from tests.conftest import FREE
from tests.fakes.block_kit import words
from tests.fakes.loopback import until
from tests.fakes.model import KEY, FakeModel
from tests.fakes.slack import FakeSlack
from tests.fakes.slack_api import APP_TOKEN, BOT_TOKEN

SIZES = (800, 2000, 20_000)
CONFIG = {
    "models": {"vectors": {"model": "vectors", "price": FREE}},
    "memory": {"embeddings": "vectors"},
    "slack": {"posts_per_second": 1000},
    "mcp": {"channels": ["C1"]},
}
_UNIQUE = {column: f"{column} || n" for column in ("id", "launch_key", "ts")}


def multiply(session_id, count, *, measured):
    changed = _UNIQUE | {
        "words": "words || ' topic' || n",
        "at": "at - n * 1e-6",
        "created_at": "created_at - n * 1e-6",
    }
    keys = {"sessions": "id", "decisions": "id", "memories": "id", "messages": "owner"}
    tables = ("sessions", "events", "calls", "threads", "messages", "memories", "decisions", *["figures"] * measured)
    with closing(sqlite3.connect("homeroom.db")) as database, database:
        for table in tables:
            key = keys.get(table, "session_id")
            names = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
            columns = ((changed | {key: f"n || '-' || {key}"}).get(name, f'"{name}"') for name in names)
            database.execute(
                f"WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < {count}) "
                f"INSERT INTO {table} SELECT {', '.join(columns)} FROM copies CROSS JOIN {table} WHERE {key} = ?",
                [session_id],
            )


@asynccontextmanager
async def workspace(count):
    slack, model = FakeSlack(), FakeModel()
    await slack.start()
    await model.start()
    Path("homeroom.yaml").write_text(json.dumps(CONFIG))
    os.environ.update(SLACK_API_URL=slack.url, SLACK_BOT_TOKEN=BOT_TOKEN, SLACK_APP_TOKEN=APP_TOKEN, HOMEROOM_MODEL="m")
    os.environ.update(OPENAI_BASE_URL=model.url, OPENAI_API_KEY=KEY, HOMEROOM_DATABASE_URL="sqlite:///homeroom.db")
    await (bot := Bot(slack, "socket")).start()
    await bot.decide("Postgres or DynamoDB for billing?")
    approved = (await bot.state()).id
    await bot.decide("Kafka or Redis for the queue?", None)
    waiting = (await bot.state()).id
    await asyncio.sleep(1)
    await jobs.remember(bot.homeroom)
    await jobs.measure(bot.homeroom)
    await bot.stop()
    multiply(approved, count, measured=True)
    multiply(waiting, 20, measured=False)
    slack.messages += [slack.card | {"ts": f"{slack.card['ts']}{number}"} for number in range(1, 21)]
    await bot.start()
    await asyncio.sleep(2)
    async with aiohttp.ClientSession() as http:
        yield bot, slack, Api(bot, http), approved
    for running in (bot, slack, model):
        await running.stop()


async def command(*arguments):
    assert await (await asyncio.create_subprocess_exec(HOMEROOM, *arguments, **QUIET)).wait() == 0


async def measure(count):
    async def digest():
        await slack.command("digest now")
        await slack.offers("See all of it")
        return (
            f"{sum('Spend' in words(each) or 'Postgres' in words(each) for each in slack.messages[posted:])} messages"
        )

    async def home():
        await slack.event({"type": "app_home_opened", "tab": "home", "user": "UANN"})
        await until(lambda: slack.homes)

    async def recall():
        await slack.command("recall billing database")
        await slack.whispered("UANN", "Nearest")

    async with workspace(count) as (bot, slack, api, session_id):
        server = StdioServerParameters(command=str(HOMEROOM), args=["mcp"], env=dict(os.environ))
        posted, here = len(slack.messages), f"/sessions/{session_id}"
        paths = [
            "/metrics",
            "/decisions",
            "/decisions?q=topic7",
            "/decisions?q=nothing",
            "/api/decisions?status=reopened",
        ]
        paths += [
            "/api/decisions.csv",
            "/",
            "/?q=nothing",
            "/api/sessions",
            "/audit",
            here,
            f"{here}/export?format=adr",
        ]
        lines = ["sessions", "decisions", "decisions --json", f"export {session_id} --format adr"]
        async with Client(server) as client:
            trials = {f"GET {path}": lambda path=path: api("GET", path) for path in paths}
            trials |= {
                f"/homeroom {text}": lambda text=text: slack.command(text) for text in ("decisions billing", "status")
            }
            trials |= {"/homeroom digest now": digest, "/homeroom recall": recall, "The Home tab": home}
            trials |= {"MCP search_decisions": lambda: client.call_tool("search_decisions", {"text": "topic7"})}
            trials |= {f"homeroom {line}": lambda line=line: command(*line.split()) for line in lines}
            trials |= {"A debate in Slack": lambda: bot.decide("Tea or coffee?", None)}
            for name, trial in trials.items():
                start = time.perf_counter()
                said = await trial()
                remark = f" ({said})" if trial is digest else ""
                print(f"{count:>6} {(time.perf_counter() - start) * 1000:6.0f} ms  {name}{remark}", flush=True)


if __name__ == "__main__":
    for size in [*map(int, sys.argv[1:])] or SIZES:
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(scratch)
            asyncio.run(measure(size))
