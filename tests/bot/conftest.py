import asyncio
import re
import socket
from contextlib import suppress

import aiohttp
import pytest

from bot.app.access import Access
from bot.app.settings import Settings
from bot.app.wiring import open_homeroom
from bot.service.server import http_server, running
from bot.slack.client.timing import Timing
from tests.fakes.block_kit import controls
from tests.fakes.loopback import until
from tests.fakes.slack_api import APP_TOKEN, BOT_TOKEN, SIGNING_SECRET

QUICK = {"settle": 0.01, "first_retry": 0.01, "edit": 0.01, "lookup": 30}


@pytest.fixture(params=["socket", "http"])
def transport(request, monkeypatch):
    if request.param == "none":
        return "none"
    monkeypatch.setenv("SLACK_BOT_TOKEN", BOT_TOKEN)
    monkeypatch.setenv(
        *(("SLACK_APP_TOKEN", APP_TOKEN) if request.param == "socket" else ("SLACK_SIGNING_SECRET", SIGNING_SECRET))
    )
    return request.param


def only(name):
    """For a test whose subject is one transport, or neither."""
    return pytest.mark.parametrize("transport", [name], indirect=True)


class Bot:
    """The real Slack service and HTTP app, in this process."""

    def __init__(self, slack, transport):
        self._slack, self._transport, self._task = slack, transport, None

    async def start(self, seconds=60, **timing):
        await self.stop()
        listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self._slack.request_url = f"{self.address}/slack/events" if self._transport == "http" else None
        self._server = None
        self._task = asyncio.create_task(self._serve(listener, Timing(**QUICK | timing)))
        await until(lambda: self._task.done() or (self._server and self._server.started), seconds)
        if self._task.done():
            self._task.result()
        await until(self.healthy)

    async def _serve(self, listener, timing):
        async with open_homeroom(Settings.load(), print) as self.homeroom:
            self.access = await Access.load(self.homeroom)
            async with running(self.homeroom, timing, self.access) as (self.app, service):
                self.workspace = service and service.workspace
                self._server = http_server(self.app)
                await self._server._serve([listener])

    async def stop(self):
        if self._task and not self._task.done():
            self._server.should_exit = True
            await self._task

    async def healthy(self):
        with suppress(aiohttp.ClientError):
            async with self._slack.http.get(f"{self.address}/healthz") as response:
                return response.status == 200

    async def decide(self, question, button="Approve", **where):
        """Run a debate to its verdict and, unless `button` is None, decide it. Returns its card."""
        slack, before = self._slack, len(self._slack.cards)
        assert await slack.command(question, **where) is None
        await until(lambda: len(slack.cards) > before)
        await slack.card_says("Waiting for a decision")
        if button:
            await slack.click(button, slack.card)
            if button == "Reject":
                await slack.submit()
            await until(lambda: not controls(slack.card))
        return slack.card

    async def state(self, card=None):
        return (
            await self.homeroom.sessions.get((card or self._slack.card)["metadata"]["event_payload"]["session"])
        ).state


@pytest.fixture
async def bot(slack, model, transport, configure):
    yield (serving := Bot(slack, transport))
    await serving.stop()


@pytest.fixture
def restart(slack, model, transport, configure, spawn):
    """Kill the real `serve` process, if it runs, and start it."""
    processes = []

    async def kill_and_start():
        while processes:
            (process := processes.pop()).kill()
            await process.wait()
        sockets = len(slack.sockets)
        processes.append(process := await spawn("serve", "--port", "0"))
        async for line in process.stderr:
            if found := re.search(r"Listening on (\S+)", line.decode()):
                slack.request_url = f"{found[1]}/slack/events" if transport == "http" else None
                await until(lambda: transport != "socket" or len(slack.sockets) > sockets)
                return process
        raise AssertionError("serve did not start")

    return kill_and_start


class Api:
    def __init__(self, bot, http):
        self._bot, self.http = bot, http

    def request(self, method, path, headers=None, **more):
        token = {"Authorization": f"Bearer {self._bot.access.token}"}
        return self.http.request(method, self._bot.address + path, headers=token | (headers or {}), **more)

    async def __call__(self, method, path, status=None, **more):
        async with self.request(method, path, **more) as response:
            body = await response.json() if response.content_type == "application/json" else await response.text()
            assert response.status == status if status else response.ok, body
            return body

    async def at_rest(self, session_id):
        async def rested():
            report = await self("GET", f"/api/sessions/{session_id}")
            return report["status"] != "running" and report

        return await until(rested)

    async def ask(self, question="Postgres or DynamoDB for billing?", **more):
        return await self.at_rest((await self("POST", "/api/sessions", json={"question": question, **more}))["id"])

    async def events(self, session_id, kind):
        page = await self("GET", f"/api/sessions/{session_id}/events")
        return [event for event in page["items"] if event["payload"]["kind"] == kind]


@pytest.fixture
async def api(bot):
    async with aiohttp.ClientSession() as http:
        yield Api(bot, http)
