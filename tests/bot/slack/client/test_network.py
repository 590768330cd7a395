"""Slack's connections and model calls go out the same way: here, through a proxy to a host with its own authority."""

import asyncio
import ssl
from contextlib import suppress
from urllib.parse import urlsplit

import pytest
import trustme
from slack_bolt.async_app import AsyncApp

from bot.slack.client.socket_mode import Socket
from bot.slack.client.timing import Timing
from orchestration.base import network
from tests.fakes.loopback import until
from tests.fakes.slack_api import APP_TOKEN, BOT_TOKEN


@pytest.fixture
async def proxy(slack, model, folder, monkeypatch):
    """It tunnels to the fakes alone, under the names slack.test and model.test, and records each."""
    authority, context, tunnels = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), []
    authority.issue_cert("slack.test", "model.test").configure_cert(context)
    authority.cert_pem.write_to_path(folder / "authority.pem")
    ports = {"slack.test:443": urlsplit(slack.url).port, "model.test:443": urlsplit(model.url).port}
    socket_address = f"ws://127.0.0.1:{ports['slack.test:443']}".encode()

    async def pipe(reader, writer):
        while data := await reader.read(65536):
            # Padded with what JSON ignores, so that the reply keeps its length.
            writer.write(data.replace(b'"' + socket_address, b'"wss://slack.test'.rjust(len(socket_address) + 1)))
        writer.close()

    async def tunnel(reader, writer):
        tunnels.append(head := (await reader.readuntil(b"\r\n\r\n")).decode())
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        with suppress(OSError):
            await writer.start_tls(context)
            back, forth = await asyncio.open_connection("127.0.0.1", ports[head.split()[1]])
            await asyncio.gather(pipe(reader, forth), pipe(back, writer))

    server = await asyncio.start_server(tunnel, "127.0.0.1", 0)
    variables = {
        "https_proxy": f"http://ann:secret@127.0.0.1:{server.sockets[0].getsockname()[1]}",
        "no_proxy": "elsewhere.test",
        "SSL_CERT_FILE": str(folder / "authority.pem"),
        "SLACK_API_URL": "https://slack.test" + urlsplit(slack.url).path,
        "OPENAI_BASE_URL": "https://model.test/v1",
        "SLACK_BOT_TOKEN": BOT_TOKEN,
        "SLACK_APP_TOKEN": APP_TOKEN,
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    yield tunnels
    server.close()


async def test_slack_and_models_trust_and_distrust_alike(proxy, cli, configure, monkeypatch):
    _, out, _ = await cli("doctor")
    assert "✓ Slack" in out and "✓ Model default" in out
    assert all("Proxy-Authorization: Basic YW5uOnNlY3JldA==" in head for head in proxy)
    monkeypatch.delenv("SSL_CERT_FILE")
    _, out, _ = await cli("doctor")
    assert all("SSL_CERT_FILE" in line for line in out.splitlines() if "Slack:" in line or "Model" in line)


async def test_the_socket_goes_through_it_too(proxy, slack):
    socket, greeted = Socket(Timing()), []
    app = AsyncApp(token=BOT_TOKEN, request_verification_enabled=False)
    api = f"https://slack.test{urlsplit(slack.url).path.rstrip('/')}/"
    running = asyncio.create_task(socket.run(app, APP_TOKEN, api, lambda: greeted.append(True)))
    await until(lambda: greeted, 20)
    assert socket._client.wss_uri.startswith("wss://slack.test")
    running.cancel()
    await asyncio.gather(running, return_exceptions=True)


async def test_loopback_and_no_proxy_go_direct_for_slack_too(proxy, cli, slack, model, configure, monkeypatch):
    assert network.proxy_for("wss://slack.test/x") and not network.proxy_for("https://elsewhere.test")
    monkeypatch.setenv("SLACK_API_URL", slack.url)
    monkeypatch.setenv("OPENAI_BASE_URL", model.url)
    assert "✓ Slack" in (await cli("doctor"))[1] and not proxy
