"""Slack's Web API, with every failure sorted by what can be done about it."""

import asyncio
import logging
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse
from yarl import URL

from bot.slack.client.timing import Timing
from orchestration.base import network
from orchestration.text.permalinks import permalink

logger = logging.getLogger(__name__)

Json = dict[str, Any]

_OUTCOME_UNKNOWN = {"internal_error", "fatal_error", "request_timeout", "service_unavailable"}
# These methods take no JSON body.
_FORM_METHODS = {
    "conversations.history",
    "conversations.info",
    "conversations.members",
    "conversations.replies",
    "conversations.open",
    "users.conversations",
    "users.info",
    "users.list",
    "files.info",
    "files.getUploadURLExternal",
}


class SlackError(Exception):
    pass


class Refused(SlackError):
    """Slack said no, and will say so again."""

    def __init__(self, code: str) -> None:
        super().__init__(code)
        self.code = code


class RateLimited(SlackError):
    def __init__(self, wait: float) -> None:
        super().__init__("ratelimited")
        self.wait = wait


class OutcomeUnknown(SlackError):
    """The call may or may not have taken effect."""


@dataclass(frozen=True)
class Identity:
    team: str
    team_id: str
    enterprise_id: str | None
    url: str
    user_id: str
    user_name: str
    bot_id: str | None
    # None if the server did not say.
    scopes: frozenset[str] | None

    def has(self, scope: str) -> bool:
        return self.scopes is None or scope in self.scopes

    def link(self, channel: str, ts: str, thread: str | None = None) -> str:
        return permalink(self.url, channel, ts, thread)


def http_session(timing: Timing) -> aiohttp.ClientSession:
    """With the proxy and the certificates of model calls."""

    async def choose_proxy(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
        # The SDK has chosen one already, but knows nothing of NO_PROXY or loopback.
        proxy = network.proxy_for(str(request.url))
        address, credentials = aiohttp.helpers.strip_auth_from_url(URL(proxy)) if proxy else (None, None)
        request.update_proxy(address, credentials, None)
        return await send(request)

    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(ssl=network.certificates()),
        timeout=aiohttp.ClientTimeout(total=timing.request),
        middlewares=[choose_proxy],
    )


class SlackApi:
    def __init__(self, token: str, base_url: str, http: aiohttp.ClientSession) -> None:
        # The SDK's retry would post twice when only the reply was lost.
        self.client = AsyncWebClient(token, base_url, session=http, retry_handlers=[])
        self.http = http

    async def call(self, method: str, **arguments: Any) -> Json:
        """One attempt."""
        response = await self._send(method, {name: value for name, value in arguments.items() if value is not None})
        assert isinstance(response.data, dict)
        return response.data

    async def call_patiently(self, method: str, **arguments: Any) -> Json:
        """Waits out rate limits, after which Slack has certainly done nothing."""
        while True:
            try:
                return await self.call(method, **arguments)
            except RateLimited as limited:
                await asyncio.sleep(limited.wait)

    async def identify(self) -> Identity:
        response = await self._send("auth.test", {})
        scopes = {name.lower(): value for name, value in response.headers.items()}.get("x-oauth-scopes")
        return Identity(
            team=response["team"],
            team_id=response["team_id"],
            enterprise_id=response.get("enterprise_id"),
            url=response["url"],
            user_id=response["user_id"],
            user_name=response["user"],
            bot_id=response.get("bot_id"),
            scopes=None if scopes is None else frozenset(scope.strip() for scope in scopes.split(",")),
        )

    def messages(self, channel: str, *, thread: str | None = None, oldest: float = 0) -> AsyncIterator[Json]:
        """A thread's messages, or without `thread` the channel's own."""
        return self.paged(
            "conversations.replies" if thread else "conversations.history",
            "messages",
            channel=channel,
            ts=thread,
            oldest=f"{oldest:.6f}" if oldest else None,
            include_all_metadata="true",
        )

    async def paged(self, method: str, listing: str, **arguments: Any) -> AsyncIterator[Any]:
        cursor = None
        while True:
            page = await self.call_patiently(method, limit=200, cursor=cursor, **arguments)
            for item in page[listing]:
                yield item
            if not (cursor := page.get("response_metadata", {}).get("next_cursor")):
                return

    async def whisper(
        self, message: Json, *, response_url: str | None, channel: str, user: str, thread: str | None
    ) -> None:
        """Tell one person something, once. A `response_url` reaches even a channel that the bot is not in."""
        message = message | ({"thread_ts": thread} if thread else {})
        try:
            if response_url:
                body = message | {"response_type": "ephemeral", "replace_original": False}
                async with self.http.post(response_url, json=body) as response:
                    if response.ok:
                        return
            await self.call_patiently("chat.postEphemeral", channel=channel, user=user, **message)
        except (SlackError, aiohttp.ClientError, TimeoutError) as error:
            logger.warning("A private notice to %s did not arrive: %s", user, type(error).__name__)

    async def _send(self, method: str, arguments: Json) -> AsyncSlackResponse:
        try:
            if method in _FORM_METHODS:
                return await self.client.api_call(method, data=arguments)
            return await self.client.api_call(method, json=arguments)
        except SlackApiError as error:
            raise _sort(error.response) from None
        except aiohttp.ClientSSLError:
            raise OutcomeUnknown(f"it {network.UNTRUSTED.rstrip('.')}") from None
        except (aiohttp.ClientError, TimeoutError) as error:
            raise OutcomeUnknown(type(error).__name__) from None


def _sort(response: Any) -> SlackError:
    if not isinstance(response, AsyncSlackResponse):
        return OutcomeUnknown("a reply that is not JSON")
    code = response.data.get("error") if isinstance(response.data, dict) else None
    if response.status_code == 429 or code in ("ratelimited", "rate_limited"):
        wait = {name.lower(): value for name, value in response.headers.items()}.get("retry-after", "")
        return RateLimited(float(wait) if wait.isdecimal() else 5)
    if response.status_code >= 500 or not code or code in _OUTCOME_UNKNOWN:
        return OutcomeUnknown(code or f"HTTP {response.status_code}")
    return Refused(code)
