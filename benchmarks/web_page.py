"""How long a session of 200 turns takes to open, read afresh from the database each time.

uv run python -m benchmarks.web_page
"""

import asyncio
import gc
import json
import socket
import statistics
import tempfile
import time
from pathlib import Path

import aiohttp

from benchmarks.model import running_model
from bot.app.access import Access
from bot.app.settings import Settings
from bot.app.wiring import open_homeroom
from bot.service.server import http_server, running
from bot.slack.client.timing import Timing

MOST_MILLISECONDS = 300
CONFIG = {"classrooms": {"decision": {"max_rounds": 50, "stop_early": False, "budget": {"usd": 50}}}}


async def measure(address):
    async with aiohttp.ClientSession(address, headers={"Authorization": "Bearer token"}) as http:
        report = await (await http.post("/api/sessions", json={"question": "Postgres or DynamoDB?"})).json()
        while report["status"] == "running":
            await asyncio.sleep(0.5)
            report = await (await http.get(f"/api/sessions/{report['id']}")).json()
        times = []
        for _ in range(20):
            gc.collect()  # So that the session is not still in memory.
            start = time.perf_counter()
            page = await (await http.get(f"/sessions/{report['id']}")).text()
            times.append((time.perf_counter() - start) * 1000)
    print(f"{page.count('% sure')} turns: median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms")
    return report["rounds"] == 50 and max(times) < MOST_MILLISECONDS


async def main(folder, model):
    (folder / "homeroom.yaml").write_text(json.dumps(CONFIG))
    variables = {"OPENAI_BASE_URL": f"{model}/0/_/v1", "HOMEROOM_MODEL": "loopback"}
    variables |= {
        "HOMEROOM_DATABASE_URL": f"sqlite:///{folder}/homeroom.db",
        "HOMEROOM_CONFIG": f"{folder}/homeroom.yaml",
    }
    async with (
        open_homeroom(Settings(variables), print) as homeroom,
        running(homeroom, Timing(), Access("token", None)) as (app, _),
    ):
        listener, server = socket.create_server(("127.0.0.1", 0)), http_server(app)
        serving = asyncio.create_task(server.serve([listener]))
        met = await measure(f"http://127.0.0.1:{listener.getsockname()[1]}")
        server.should_exit = True
        await serving
        return met


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, running_model() as address:
        raise SystemExit(0 if asyncio.run(main(Path(scratch), address)) else "The target was missed.")
