"""One provider's address, reached through the openai package.

`post` is used in place of `chat.completions.create`, which takes twice the CPU and trusts a reply's shape.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from json import JSONDecodeError
from urllib.parse import parse_qsl, urlsplit

import aiohttp
import httpx2
import openai
from pydantic import ValidationError

from orchestration.base import network
from orchestration.models import failures
from orchestration.models.batch_api import BatchApi
from orchestration.models.catalog import Model
from orchestration.models.errors import ProviderError

# Servers close an idle connection after as little as 5 s, and a request that meets the close is lost.
_LIMITS = httpx2.Limits(max_connections=0, keepalive_expiry=4)


class _Client(openai.AsyncOpenAI):
    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        """The package would add those of OPENAI_ORG_ID and OPENAI_CUSTOM_HEADERS, whoever the provider is."""
        return {"Accept": "application/json", "Content-Type": "application/json", "User-Agent": self.user_agent}


class Endpoint:
    def __init__(self, address: str, key: str | None) -> None:
        parts = urlsplit(address)
        query = dict(parse_qsl(parts.query))
        # An address of an Azure deployment takes its key under this name.
        self._headers = {"api-key": key} if key and "api-version" in query else {}
        http = openai.DefaultAioHttpClient(
            proxy=network.proxy_for(address),
            verify=network.certificates(),
            trust_env=False,
            limits=_LIMITS,
            # A redirect to another host drops the usual key, but would carry that one along.
            follow_redirects=not self._headers,
        )
        # Whole addresses spare the package from joining them at each call.
        self._base = parts._replace(query="").geturl().rstrip("/")
        self._client = _Client(
            base_url=self._base,
            default_query=query,
            # Some servers that check no key still want the header.
            api_key=key or "none",
            http_client=http,
            # The door charges each attempt, so it alone may make another.
            max_retries=0,
            timeout=None,
        )
        self.batches = BatchApi(self._client, self._headers)

    async def post(self, path: str, body: bytes, headers: dict[str, str] | None = None) -> bytes:
        sent = {**self._headers, **(headers or {})}
        address = self._base + path if path.startswith("/") else path
        return await self._client.post(address, cast_to=bytes, content=body, options={"headers": sent})

    async def get(self, path: str) -> bytes:
        return await self._client.get(path, cast_to=bytes)

    async def stream(
        self, path: str, body: bytes, headers: dict[str, str], on_event: Callable[[object], None]
    ) -> bytes | None:
        """Returns the whole reply only if the server ignored the wish for a stream."""
        events = await self._client.post(
            path,
            cast_to=object,
            content=body,
            options={"headers": {**self._headers, **headers}},
            stream=True,
            stream_cls=openai.AsyncStream[object],
        )
        async with events:
            if "text/event-stream" not in events.response.headers.get("content-type", ""):
                return await events.response.aread()
            try:
                async for event in events:
                    on_event(event)
            except openai.APIConnectionError:
                raise
            except openai.APIError as error:  # The package raises an event that holds an error.
                on_event({"error": error.body})
        return None

    def beside(self, path: str) -> str:
        """The address of a server's own API, which is not under /v1."""
        return str(self._client.base_url.join(f"..{path}"))

    @asynccontextmanager
    async def calling(self, model: Model, timeout: float | None) -> AsyncIterator[None]:
        """Around requests and the reading of their replies. Every failure leaves it as a ProviderError."""
        name = failures.who(model)
        try:
            async with asyncio.timeout(timeout):
                yield
        except (openai.APIConnectionError, httpx2.HTTPError, aiohttp.ClientError) as error:
            raise _unreachable(name, error) from error
        except TimeoutError as error:
            late = f"{name} gave no reply within {timeout:g} s. Try again later, or raise its `timeout`."
            raise ProviderError(late, retry=True, billed=True) from error
        except openai.APIStatusError as error:
            raise failures.explain(model, error.status_code, error.body, error.response.headers) from error
        except (ValidationError, JSONDecodeError, UnicodeDecodeError) as error:
            odd = f"{name} sent something that is not a model's reply. Check its address; most end in /v1."
            raise ProviderError(odd, retry=True, billed=True) from error

    async def close(self) -> None:
        await self._client.close()


def _unreachable(name: str, error: BaseException) -> ProviderError:
    # Only aiohttp's own error tells whether the request had left.
    while error.__cause__ and not isinstance(error, aiohttp.ClientError):
        error = error.__cause__
    if isinstance(error, aiohttp.ClientSSLError):
        return ProviderError(f"{name} {network.UNTRUSTED}")
    if isinstance(error, aiohttp.ClientProxyConnectionError | aiohttp.ClientHttpProxyError):
        return ProviderError(f"{name} cannot be reached through the proxy. Check HTTPS_PROXY and NO_PROXY.", retry=True)
    dead = f"{name} cannot be reached. Check that it is up and that its address is right."
    return ProviderError(dead, retry=True, billed=not isinstance(error, aiohttp.ClientConnectorError))
