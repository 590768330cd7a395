"""From a question to its verdict, through each interface, at a usual size and at ten times that.

uv run python -m benchmarks.asking [CASE ...]

The tests' model answers at once, so each time is Homeroom's own. It needs Linux, and bubblewrap for the sandbox.
"""

import asyncio
import base64
import random
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import aiohttp

from benchmarks import haystacks
from benchmarks.load import HOMEROOM, QUIET, TimedSlack, environment
from tests.conftest import AGENTS, FREE, SHOP
from tests.fakes import shop
from tests.fakes.loopback import until
from tests.fakes.model import FakeModel, calling, subtask

QUESTION = "Postgres or DynamoDB for billing?"
SIZES = (1, 10)
LONGEST_SECONDS = 300
# Of the largest that `haystacks` makes, which is 200 pages or 10 MB.
FILE_SHARE = 0.1


def classrooms(size):
    stages = [{"name": f"Stage {n}", "role": "Adds a part."} for n in range(size)]
    nested = [stage | {"classroom": f"plain{size}", "after": []} for stage in stages]
    rooms = {
        "plain": {"agents": AGENTS},
        "debate": {"agents": AGENTS, "stop_early": False, "max_rounds": 5 * size},
        "pipeline": {"mode": "pipeline", "agents": stages},
        "coordinator": {"mode": "coordinator", "agents": AGENTS},
        "review": {"mode": "review", "agents": [AGENTS[0], *stages]},
        "nesting": {"mode": "pipeline", "agents": nested},
        "functions": {"mode": "pipeline", "agents": [stage | {"tools": ["stock"]} for stage in stages]},
        "sandbox": {"mode": "pipeline", "agents": [stage | {"tools": ["python"]} for stage in stages]},
    }
    plenty = {"approval": "never", "budget": {"usd": 100, "tokens": 10**8}}
    return {f"{name}{size}": room | plenty for name, room in rooms.items()}


def scripted(size, call):
    if call.kind == "plan" and "done" not in call.fields:
        return {"subtasks": [subtask(f"T{n}", AGENTS[n % 3]["name"]) for n in range(size)]}
    if "stock" in call.offered and not call.results:
        return calling(("stock", {"item": "tea"}))
    if "python" in call.offered and not call.results:
        return calling(("python", {"code": "print(sum(range(1000)))"}))
    return None


@dataclass
class Interfaces:
    folder: Path
    variables: dict
    slack: TimedSlack
    http: aiohttp.ClientSession

    async def in_slack(self, classroom, file):
        self.slack.joined.add(channel := f"C{len(self.slack.joined)}X")
        await self.slack.command(f"--classroom {classroom}", channel=channel)
        assert await self.slack.submit(text=QUESTION, files=[self.slack.file(*file)] if file else []) is None
        await until(lambda: channel in self.slack.verdicts, LONGEST_SECONDS)

    async def in_the_terminal(self, classroom, file):
        if file:
            (self.folder / file[0]).write_bytes(file[1])
        arguments = ["ask", QUESTION, "--classroom", classroom, *(["--file", file[0]] if file else [])]
        process = await asyncio.create_subprocess_exec(
            HOMEROOM, *arguments, cwd=self.folder, env=self.variables, stdin=subprocess.DEVNULL, **QUIET
        )
        assert await process.wait() == 0

    async def in_the_web_view(self, classroom, file):
        """It follows the session as the page's script does, only more often."""
        form = aiohttp.FormData({"question": QUESTION, "classroom": classroom})
        if file:
            form.add_field("files", file[1], filename=file[0])
        async with self.http.post("/sessions", data=form) as page:
            here, now = page.url.path, {"seq": 1, "ended": False}
        while not now["ended"]:
            await asyncio.sleep(0.1)
            async with self.http.get(f"{here}/live", params={"after": now["seq"]}) as response:
                now = await response.json()

    async def by_the_api(self, classroom, file):
        files = [{"name": file[0], "content": base64.b64encode(file[1]).decode()}] if file else []
        asked = {"question": QUESTION, "classroom": classroom, "files": files}
        async with self.http.post("/api/sessions", json=asked) as response:
            here = f"/api/sessions/{(await response.json())['id']}"
        async with self.http.get(f"{here}/stream") as response:
            await response.read()
        async with self.http.get(here) as response:
            assert (await response.json())["verdict"]


async def measure(interfaces, model, case, size):
    model.script, times = partial(scripted, size), []
    for ask in (interfaces.in_slack, interfaces.in_the_terminal, interfaces.in_the_web_view, interfaces.by_the_api):
        # A new file each time, so that nothing is reused.
        make = haystacks.MAKERS.get(case)
        file = make and make(random.Random(len(model.calls)), [], FILE_SHARE * size)
        calls, start = len(model.calls), time.perf_counter()
        await ask(f"{'plain' if file else case}{size}", file)
        times.append(f"{time.perf_counter() - start:6.2f} s {len(model.calls) - calls:4} calls")
    return f"{case:12}{size:3}x {file[0] if file else '':14}{'  '.join(times)}"


async def main(cases, folder):
    slack, model = TimedSlack(), FakeModel()
    await slack.start()
    await model.start()
    shutil.copy(shop.__file__, folder)
    config = {
        "classrooms": {name: room for size in SIZES for name, room in classrooms(size).items()},
        "models": {"vectors": {"model": "vectors", "price": FREE}},
        "slack": {"posts_per_second": 1000},
        "tools": SHOP,
    }
    variables = environment(folder, slack, model.url, **config)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    access = {"base_url": f"http://127.0.0.1:{port}", "headers": {"Authorization": "Bearer benchmark"}}
    with subprocess.Popen([HOMEROOM, "serve", "--port", str(port)], cwd=folder, env=variables, **QUIET) as process:
        try:
            await until(lambda: slack.sockets)
            await asyncio.sleep(3)
            # The server closes a connection that lies idle while a file is made.
            connector = aiohttp.TCPConnector(force_close=True)
            async with aiohttp.ClientSession(**access, connector=connector, raise_for_status=True) as http:
                print(f"{'':31}{'Slack':21}{'Terminal':21}{'Web view':21}API")
                for case in cases or [*(name.removesuffix("1") for name in classrooms(1)), *haystacks.MAKERS]:
                    for size in SIZES:
                        print(await measure(Interfaces(folder, variables, slack, http), model, case, size), flush=True)
        finally:
            process.kill()
            await slack.stop()
            await model.stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(sys.argv[1:], Path(scratch)))
