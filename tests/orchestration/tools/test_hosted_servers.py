"""MCP servers as they are hosted: behind headers or OAuth, and with results of every shape."""

import asyncio
import re
import secrets
from types import SimpleNamespace

import aiohttp
import pytest
from aiohttp import web
from yarl import URL

from orchestration.tools.sources import SandboxOptions, Source
from orchestration.tools.tool import ToolError
from orchestration.tools.toolbox import Toolbox
from tests.fakes.loopback import serve


@pytest.fixture
async def hosted(folder, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(folder))
    server = SimpleNamespace(wants={}, answer={}, token=secrets.token_hex(8))

    async def mcp(request):
        if any(request.headers.get(name) != value for name, value in server.wants.items()):
            challenge = f'Bearer resource_metadata="{address}/.well-known/oauth-protected-resource/mcp"'
            return web.Response(status=401, headers={"WWW-Authenticate": challenge})
        if "id" not in (message := await request.json()):
            return web.Response(status=202)
        hello = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
        answers = {
            "initialize": {"result": hello | {"serverInfo": {"name": "wiki", "version": "1"}}},
            "tools/list": {"result": {"tools": [{"name": "find", "inputSchema": {"type": "object"}}]}},
            "tools/call": server.answer,
        }
        answer = answers.get(message["method"], {"error": {"code": -32601, "message": "Method not found"}})
        return web.json_response({"jsonrpc": "2.0", "id": message["id"]} | answer)

    async def oauth(request):
        match request.path.split("/")[1:]:
            case [".well-known", "oauth-protected-resource", *_]:
                return web.json_response({"resource": server.url, "authorization_servers": [address]})
            case [".well-known", "oauth-authorization-server"]:
                places = {
                    f"{name}_endpoint": f"{address}/{name}" for name in ("authorization", "token", "registration")
                }
                takes = {"response_types_supported": ["code"], "code_challenge_methods_supported": ["S256"]}
                return web.json_response({"issuer": address} | places | takes)
            case ["registration"]:
                return web.json_response(await request.json() | {"client_id": "homeroom"}, status=201)
            case ["authorization"]:
                raise web.HTTPFound(
                    URL(request.query["redirect_uri"]).with_query(code="c", state=request.query["state"])
                )
            case ["token"]:
                return web.json_response({"access_token": server.token, "token_type": "Bearer", "expires_in": 3600})
        raise web.HTTPNotFound

    app = web.Application()
    app.add_routes([web.post("/mcp", mcp), web.route("*", "/{path:.*}", oauth)])
    runner, address = await serve(app)

    async def call(**source):
        sources = {"wiki": Source(url=server.url, **source)}
        toolbox = Toolbox(sources, SandboxOptions(), folder, {"WIKI": "the-wikis-key"})
        try:
            await toolbox.offered_by("wiki")
            return (await toolbox.call("wiki.find", {})).text
        finally:
            await toolbox.aclose()

    server.url, server.call, server.answer = f"{address}/mcp", call, result("Found.")
    yield server
    await runner.cleanup()


def result(*texts, **more):
    return {"result": {"content": [{"type": "text", "text": text} for text in texts], **more}}


@pytest.mark.parametrize(
    ("answer", "text"),
    [
        (result(), ""),
        (result("One page.", structuredContent={"id": 7}), 'One page.\n{"id": 7}'),
        (result('{"id":7}', structuredContent={"id": 7}), '{"id":7}'),
        (result("a", "b", structuredContent={"result": ["a", "b"]}), "a\nb"),
        (result(structuredContent={"id": 7}), '{"id": 7}'),
    ],
)
async def test_a_result_is_whole_and_said_once(hosted, answer, text):
    hosted.answer = answer
    assert await hosted.call() == text


@pytest.mark.parametrize(("code", "in_doubt"), [(-32602, False), (-32603, True)])
async def test_invalid_params_means_that_the_call_did_not_run(hosted, code, in_doubt):
    hosted.answer = {"error": {"code": code, "message": "No."}}
    with pytest.raises(ToolError) as error:
        await hosted.call()
    assert error.value.in_doubt == in_doubt


async def test_headers_come_from_variables_and_are_masked_in_results(hosted):
    hosted.wants, hosted.answer = {"X-Api-Key": "the-wikis-key"}, result("You sent the-wikis-key")
    with pytest.raises(ToolError, match="headers_env"):
        await hosted.call()
    assert await hosted.call(headers_env={"X-Api-Key": "WIKI"}) == "You sent [secret]"


async def test_one_login_serves_later_sessions(hosted, configure, spawn, monkeypatch):
    hosted.wants = {"Authorization": f"Bearer {hosted.token}"}
    with pytest.raises(ToolError, match="homeroom login wiki"):
        await hosted.call(oauth=True)
    configure(tools={"wiki": {"url": hosted.url, "oauth": True}})
    monkeypatch.setenv("BROWSER", "true")
    process = await spawn("login", "wiki", stderr=asyncio.subprocess.STDOUT)
    async for line in process.stdout:
        if link := re.search(r"http://127\S+", line.decode()):
            async with aiohttp.ClientSession() as browser, browser.get(URL(link[0], encoded=True)):
                break
    assert b"Signed in to wiki" in (await process.communicate())[0]
    assert await hosted.call(oauth=True) == "Found."
