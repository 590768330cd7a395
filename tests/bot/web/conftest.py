import aiohttp
import pytest

from tests.fakes.loopback import until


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
