"""One HTTP request to a provider, with every failure put into plain words.

The openai package would spend as much CPU on it as all the rest of a turn takes, and none of its retries, timeouts
or reply types would be used.
"""

import asyncio
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import truststore
from aiohttp.http_exceptions import HttpProcessingError
from pydantic import ValidationError
from pydantic_core import from_json, to_json

from orchestration.models.catalog import Model
from orchestration.models.errors import ProviderError, RequestRefused
from orchestration.text import words

_LOOPBACK = ("127.0.0.1", "localhost", "::1")


def encoded(body: dict[str, Any]) -> bytes:
    return to_json(body)


class Endpoint:
    def __init__(self, address: str, key: str | None) -> None:
        self._address, parts = address, urlsplit(address)
        # A proxy cannot reach this machine's loopback, and must not see its prompts.
        direct = parts.hostname in _LOOPBACK or proxy_bypass(parts.netloc)
        proxy = None if direct else getproxies().get(parts.scheme, getproxies().get("all"))
        # Servers close an idle connection after as little as 5 s, and a request that meets the close is lost.
        connector = aiohttp.TCPConnector(
            limit=0, keepalive_timeout=4, ssl=truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        )
        # Some servers that check no key still want the header.
        bearer = {"Authorization": f"Bearer {key or 'none'}"}
        self._http = aiohttp.ClientSession(
            connector=connector,
            proxy=proxy and (proxy if "://" in proxy else f"http://{proxy}"),
            headers={"Content-Type": "application/json"} | ({} if parts.username else bearer),
            timeout=aiohttp.ClientTimeout(),
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    @asynccontextmanager
    async def post(self, model: Model, path: str, body: bytes) -> AsyncIterator[aiohttp.ClientResponse]:
        """The model's timeout and the wording of failures also cover reading the response."""
        try:
            async with asyncio.timeout(model.timeout), self._http.post(self._address + path, data=body) as response:
                if not response.ok:
                    raise _explain(model, response, await response.text(errors="replace"))
                yield response
        except TimeoutError as error:
            late = f"{_who(model)} gave no reply within {model.timeout:g} s. Try again later, or raise its `timeout`."
            raise ProviderError(late, retry=True, billed=True) from error
        except aiohttp.ClientSSLError as error:
            raise ProviderError(
                f"{_who(model)} has no certificate that this machine trusts. Check its address, "
                "or name its authority's file in SSL_CERT_FILE."
            ) from error
        except (aiohttp.ClientError, HttpProcessingError) as error:
            dead = f"{_who(model)} cannot be reached. Check that it is up and that its address is right."
            raise ProviderError(dead, retry=True, billed=not isinstance(error, aiohttp.ClientConnectorError)) from error
        except ValidationError as error:
            odd = f"{_who(model)} sent something that is not a model's reply. Check its address; most end in /v1."
            raise ProviderError(odd, retry=True, billed=True) from error

    async def close(self) -> None:
        await self._http.close()


def _who(model: Model) -> str:
    return f"{model.id} at {urlsplit(model.base_url).hostname}" if model.base_url else "The embedded model"


def _explain(model: Model, response: aiohttp.ClientResponse, text: str) -> ProviderError:
    who, status, complaint, code = _who(model), response.status, text, None
    with suppress(ValueError):
        match from_json(text):
            case {"error": dict(detail)} | dict(detail):
                complaint, code = str(detail.get("message", detail.get("error", detail))), detail.get("code")
    said = words.clip(words.clean(complaint.replace(model.key, "…") if model.key else complaint), 200)
    if status in (401, 403):
        fix = f"Check {model.key_variable}." if model.key_variable else "Give it a key with `api_key_env`."
        return ProviderError(f"{who} did not accept the API key. {fix}")
    if status == 404:
        return ProviderError(
            f"{who} was not found. Check the address and the model's name (HOMEROOM_MODEL or `model`)."
        )
    if status == 402 or code == "insufficient_quota":
        return ProviderError(f"{who} says that the account is out of credit. Top it up with the provider.")
    if status in (408, 409, 429) or status >= 500:
        wait = response.headers.get("retry-after", "")
        return ProviderError(
            f"{who} is {'over its rate limit' if status == 429 else 'failing'} (HTTP {status}). Try again later.",
            retry=True,
            wait=float(wait) if wait.isdecimal() else None,
            billed=status in (502, 504, 524),  # A gateway gave up; the model behind it may not have.
        )
    return RequestRefused(f"{who} refused the request: {said}", complaint)
