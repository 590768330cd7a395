"""A real `serve` under load, in Socket Mode against the tests' Slack. It needs Linux.

uv run python -m benchmarks.load [PART ...]     The parts are acks, scale, fairness, takeover and help.
"""

import asyncio
import json
import os
import signal
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import asynccontextmanager, closing
from pathlib import Path

from benchmarks.model import running_model
from benchmarks.systems import QUESTION, ROLES
from tests.fakes.loopback import until
from tests.fakes.model import KEY, FakeModel
from tests.fakes.slack import FakeSlack
from tests.fakes.slack_api import APP_TOKEN, BOT_TOKEN
from tests.postgres import running_postgres

HOMEROOM = Path(sys.executable).with_name("homeroom")
LAUNCHES_A_SECOND = 40
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


class TimedSlack(FakeSlack):
    def __init__(self):
        super().__init__()
        self.patience = 60
        self.acks, self.echo_acks = [], []
        # By channel: when each verdict arrived.
        self.verdicts = {}

    def check(self, message, most_text=0):
        """Left out, to leave the two cores to Homeroom."""

    def on_posted(self, message):
        super().on_posted(message)
        if "The verdict is in" in message["text"]:
            self.verdicts.setdefault(message["channel"], []).append(time.monotonic())

    async def send(self, kind, payload):
        start = time.perf_counter()
        answer = await super().send(kind, payload)
        (self.echo_acks if "bot_id" in payload.get("event", {}) else self.acks).append(time.perf_counter() - start)
        return answer

    async def launch(self, channel, delay=0, text=QUESTION):
        await asyncio.sleep(delay)
        self.joined.add(channel)
        return await self.command(text, channel=channel)


def environment(folder, slack, model_url, /, **config):
    agents = [{"name": name, "role": role} for name, role in ROLES.items()]
    plenty = {"usd": 10**6}
    settings = {
        "models": {"default": {"max_in_flight": 1000}, "vectors": {"model": "vectors"}},
        "memory": {"embeddings": "vectors", "recall": 0},
        "budgets": {"month": plenty, "channel_day": plenty},
        "classrooms": {"decision": {"agents": agents, "stop_early": False, "approval": "never", "max_rounds": 5}},
    }
    (folder / "homeroom.yaml").write_text(json.dumps(settings | config))
    others = {name: value for name, value in os.environ.items() if not name.startswith(("HOMEROOM_", "SLACK_"))}
    return others | {
        "HOMEROOM_DATABASE_URL": "sqlite:///homeroom.db",
        "HOMEROOM_API_TOKEN": "benchmark",
        "SLACK_API_URL": slack.url,
        "SLACK_BOT_TOKEN": BOT_TOKEN,
        "SLACK_APP_TOKEN": APP_TOKEN,
        "OPENAI_BASE_URL": model_url,
        "OPENAI_API_KEY": KEY,
        "HOMEROOM_MODEL": "m",
    }


@asynccontextmanager
async def serving(folder, **config):
    await (slack := TimedSlack()).start()
    with running_model() as model:
        variables = environment(folder, slack, f"{model}/0.5/_/v1", **config)
        command = [HOMEROOM, "serve", "--port", "0"]
        with subprocess.Popen(command, cwd=folder, env=variables, **QUIET) as process:
            try:
                await until(lambda: slack.sockets)
                await asyncio.sleep(3)
                yield slack, process
            finally:
                process.kill()
                await slack.stop()


def cpu_seconds(process):
    return sum(map(int, Path(f"/proc/{process.pid}/stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")


def peak_mib(process):
    return int(Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()[0]) // 1024


def p99(seconds):
    return f"{statistics.quantiles(seconds, n=100, method='inclusive')[98] * 1000:.0f} ms"


async def crowd(folder, count, *, rate=LAUNCHES_A_SECOND):
    """Each session has its own channel, and gets a reply while it runs."""

    async def person(number):
        channel = f"C{number}"
        assert await slack.launch(channel, number / rate) is None
        await asyncio.sleep(5)
        while not (card := next((m for m in slack.messages if m["channel"] == channel), None)):
            await asyncio.sleep(5)
        await slack.reply("Mind the audit", to=card)

    async with serving(folder, slack={"max_sessions": count}) as (slack, process):
        cpu = cpu_seconds(process)
        await asyncio.gather(*map(person, range(count)))
        await until(lambda: len(slack.verdicts) == count, 3600)
        return (
            f"{(cpu_seconds(process) - cpu) * 1000 / count:.0f} ms of CPU a session, {peak_mib(process)} MiB; "
            f"p99 of acknowledgements: people's {p99(slack.acks)}, echoes' {p99(slack.echo_acks)}"
        )


def multiply(file, count):
    """The one session in the file, as often as asked, over 200 channels. Its prompts are left out."""
    unique = {"id": "id || n", "session_id": "session_id || n", "owner": "owner || n", "launch_key": "launch_key || n"}
    unique |= {"channel": "'C' || (n % 200)", "ts": "ts || n", "settled": "1", "remembered": "1"}
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("UPDATE sessions SET settled = 1")
        for table in ("sessions", "events", "calls", "threads", "messages", "memories"):
            columns = (unique.get(row[1], f'"{row[1]}"') for row in database.execute(f"PRAGMA table_info({table})"))
            database.execute(
                f"WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < {count}) "
                f"INSERT INTO {table} SELECT {', '.join(columns)} FROM copies CROSS JOIN {table}"
            )


async def acks(new_folder):
    print(f"200 sessions, {LAUNCHES_A_SECOND} launched a second:", await crowd(new_folder(), 200))
    print("200 sessions, launched in one instant:", await crowd(new_folder(), 200, rate=1e9))


async def scale(new_folder):
    async with serving(folder := new_folder()) as (slack, _):
        await slack.launch("COLD", text=f"{QUESTION} --rounds 1")
        await until(lambda: slack.verdicts)
        await asyncio.sleep(20)  # For the job that remembers it.
    multiply(folder / "homeroom.db", 100_000)
    print("200 sessions beside 100,000 stored:", await crowd(folder, 200))
    print("2,000 sessions:", await crowd(new_folder(), 2000))


async def fairness(new_folder):
    for busy in (0, 20):
        async with serving(new_folder(), models={"vectors": {"model": "vectors"}}) as (slack, _):
            await asyncio.gather(*(slack.launch("CBUSY") for _ in range(busy)))
            start = time.monotonic()
            assert await slack.launch("CQUIET") is None
            await until(lambda slack=slack: "CQUIET" in slack.verdicts, 600)
            print(f"A verdict beside a channel of {busy} sessions: {slack.verdicts['CQUIET'][0] - start:.1f} s")


async def takeover(new_folder):
    slack, model, folder, waits = TimedSlack(), FakeModel(), new_folder(), []
    await slack.start()
    await model.start()
    model.hold(lambda call: call.kind == "turn")
    with running_postgres() as postgres:
        variables = environment(folder, slack, model.url) | {"HOMEROOM_DATABASE_URL": postgres.new_database()}

        def start(*arguments):
            return subprocess.Popen([HOMEROOM, *arguments], cwd=folder, env=variables, **QUIET)

        processes = [start("serve", "--port", "0")]
        try:
            await until(lambda: slack.sockets)
            await slack.launch("C1")
            await until(lambda: model.of("turn"))
            for stop in (signal.SIGKILL, signal.SIGSTOP) * 5:
                processes.append(start("worker"))
                await asyncio.sleep(8)
                calls, since = len(model.calls), time.monotonic()
                processes[-2].send_signal(stop)
                await until(lambda calls=calls: len(model.calls) > calls)
                waits.append(time.monotonic() - since)
        finally:
            for process in processes:
                process.kill()
                process.wait()
    await slack.stop()
    await model.stop()
    print(f"From a kill or a freeze to the next call: {min(waits):.1f} to {max(waits):.1f} s")


async def help_time(_):
    times = []
    for _ in range(9):
        start = time.perf_counter()
        subprocess.run([HOMEROOM, "--help"], capture_output=True, check=True)
        times.append(time.perf_counter() - start)
    print(f"homeroom --help: {statistics.median(times):.2f} s")


async def main(names):
    parts = {"acks": acks, "scale": scale, "fairness": fairness, "takeover": takeover, "help": help_time}
    with tempfile.TemporaryDirectory() as scratch:
        for name in names or parts:
            await parts[name](lambda: Path(tempfile.mkdtemp(dir=scratch)))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:]))
