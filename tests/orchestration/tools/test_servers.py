"""Real MCP servers: the reference ones, and our own over stdio and HTTP."""

import asyncio
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from aiohttp import web

from orchestration.log import events
from orchestration.people import actions
from tests.conftest import AGENTS
from tests.fakes.loopback import serve, until
from tests.fakes.model import calling
from tests.orchestration.conftest import ANN, rest


def reference(name, *arguments):
    return [str(Path(sys.executable).with_name(f"mcp-server-{name}")), *arguments]


@pytest.fixture
def use(begin, model):
    """Have an agent make these calls, one a step."""

    async def run(tools, *calls):
        def script(call):
            name, arguments = calls[len(call.results)] if len(call.results) < len(calls) else (None, None)
            return calling((name.replace(".", "__"), arguments)) if name and call.offered else None

        model.script = script
        agent = AGENTS[0] | {"tools": list(dict.fromkeys(name for name, _ in calls))}
        session = await begin(mode="pipeline", agents=[agent], tools=tools)
        await rest(session)
        return session

    return run


async def test_the_time_server(use, model):
    arguments = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Shanghai"}
    wrong = ("time.convert_time", arguments | {"target_timezone": "Mars/Base"})
    await use({"time": {"command": reference("time"), "safe": True}}, ("time.convert_time", arguments), wrong)
    good, bad = model.calls[-1].results
    assert "20:00" in good and "Error (" in bad and model.calls[0].offered == ["time__convert_time"]


async def test_the_git_server_and_its_read_only_hint_permits_nothing(use, model, folder):
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "-C", str(folder)]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "Start billing"], check=True)
    here = {"repo_path": str(folder)}
    session = await use(
        {"git": {"command": reference("git"), "safe": ["git_log"]}}, ("git.git_log", here), ("git.git_status", here)
    )
    assert "Start billing" in model.calls[-1].results[0] and session.state.approvals.holds[0].payload.title.startswith(
        "git.git_status"
    )
    await actions.act(session, "approve", ANN, request=session.state.approvals.holds[0].seq, admin=True)
    await rest(session)
    assert "On branch" in model.calls[-1].results[1]


async def test_the_fetch_server_reads_a_loopback_site(use, model):
    async def page(_):
        return web.Response(text="The plan costs 40 euros.")

    (app := web.Application()).router.add_get("/prices", page)
    runner, address = await serve(app)
    tools = {"web": {"command": reference("fetch", "--allow-private-ips"), "safe": True}}
    await use(tools, ("web.fetch", {"url": f"{address}/prices"}))
    await runner.cleanup()
    assert "40 euros" in model.calls[-1].results[0]


async def test_a_server_gets_only_its_own_variables_and_is_restarted_when_it_dies(use, model, shop, monkeypatch):
    monkeypatch.setenv("PASSED_ON", "1")
    monkeypatch.setenv("NO_PROXY", "example.com")
    tools = {"shop": {"command": [sys.executable, "shop.py"], "env": ["PASSED_ON", "SET_HERE=1"], "safe": True}}
    await use(tools, ("shop.die", {}), ("shop.environment", {}))
    died, variables = model.calls[-1].results
    assert "Error (ConnectionLost)" in died and "PASSED_ON" in variables and "SET_HERE" in variables
    assert "NO_PROXY" in variables
    assert "OPENAI" not in variables and "HOMEROOM" not in variables


async def test_streamable_http_and_a_server_that_is_gone(use, model, shop):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    tools = {"shop": {"url": f"http://127.0.0.1:{port}/mcp", "safe": True}}
    state = (await use(tools, ("shop.stock", {"item": "tea"}))).state
    assert (
        state.verdict and "cannot be used" in state.logged(events.Produced)[0].payload.evidence.withheld["shop.stock"]
    )

    def listening():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    server = await asyncio.create_subprocess_exec(sys.executable, "shop.py", str(port))
    try:
        await until(listening)
        await use(tools, ("shop.stock", {"item": "tea"}))
    finally:
        server.kill()
        await server.wait()
    assert "7" in model.calls[-1].results[0].partition("]")[2]
