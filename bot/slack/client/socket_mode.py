"""The Socket Mode connection, replaced when it stalls. The SDK notices a dead socket, but not a silent one."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.web.async_client import AsyncWebClient

from bot.slack.client.api import Json, http_session
from bot.slack.client.timing import Timing
from storage.database import StorageError

logger = logging.getLogger(__name__)


class Socket:
    def __init__(self, timing: Timing) -> None:
        self._timing = timing
        self._client: SocketModeClient | None = None
        # The websocket on which Slack last said hello.
        self._greeted: object = None
        self._heard_at = 0.0
        # When a post was sent after which nothing has been heard, and whether another socket has had its event.
        self._awaited: tuple[float, Callable[[], Awaitable[bool]]] | None = None

    def expect_echo(self, posted_at: float, was_echoed: Callable[[], Awaitable[bool]]) -> None:
        if self._awaited is None and self._heard_at < posted_at:
            self._awaited = (posted_at, was_echoed)

    async def problem(self) -> str | None:
        if not self._client or not await self._client.is_connected():
            return "The socket to Slack is not connected."
        if self._greeted is not self._client.current_session:
            return "The socket to Slack is open, but Slack has not said hello on it."
        if await self._is_silent():
            return "The socket to Slack is silent. If this repeats, check that the app subscribes to message events."
        return None

    async def _is_silent(self) -> bool:
        """Slack sends each event to one of the app's sockets, which may be another process's."""
        if not (self._awaited and time.monotonic() - self._awaited[0] > self._timing.echo):
            return False
        with suppress(StorageError):
            if await self._awaited[1]():
                self._awaited = None
        return self._awaited is not None

    async def run(self, app: AsyncApp, app_token: str, api_url: str, on_hello: Callable[[], None]) -> None:
        async def on_frame(client: SocketModeClient, frame: Json, _raw: str | None) -> None:
            self._heard_at, self._awaited = time.monotonic(), None
            if frame.get("type") == "hello":
                self._greeted = client.current_session
                logger.info("Connected to Slack")
                on_hello()

        while True:
            http = http_session(self._timing)
            web_client = AsyncWebClient(base_url=api_url, session=http, retry_handlers=[])
            handler = AsyncSocketModeHandler(
                app, app_token, logger=logging.getLogger("slack_sdk"), web_client=web_client
            )
            await handler.client.aiohttp_client_session.close()
            handler.client.aiohttp_client_session = http
            self._client = handler.client
            handler.client.message_listeners.append(on_frame)  # type: ignore[arg-type]
            connecting = asyncio.create_task(handler.connect_async())
            try:
                logger.warning("%s Replacing it.", await self._lasting_problem())
            finally:
                connecting.cancel()
                with suppress(TimeoutError):
                    async with asyncio.timeout(self._timing.socket_grace):
                        await handler.close_async()
                await http.close()

    async def _lasting_problem(self) -> str:
        well_at = time.monotonic()
        while True:
            await asyncio.sleep(self._timing.socket_grace / 10)
            if not (problem := await self.problem()):
                well_at = time.monotonic()
            elif time.monotonic() - well_at > self._timing.socket_grace:
                return problem
