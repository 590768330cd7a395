"""One exchange with another team's agent, over A2A."""

import asyncio
import json
import secrets
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress

import httpx
from a2a.client import A2ACardResolver, Client, ClientConfig, ClientFactory
from a2a.helpers.proto_helpers import get_data_parts, get_text_parts
from a2a.types import CancelTaskRequest, GetTaskRequest, Message, Part, Role, SendMessageRequest, Task, TaskState

from orchestration.base import network
from orchestration.models.errors import ProviderError
from orchestration.text.words import clean, clip

MOST_BYTES = 1024 * 1024
FIRST_POLL_SECONDS, LONGEST_POLL_SECONDS, CANCEL_SECONDS = 0.1, 2, 2
_CARD = "/.well-known/agent-card.json"
_AT_WORK = (TaskState.TASK_STATE_SUBMITTED, TaskState.TASK_STATE_WORKING)
# An agent that wants more input has said its piece: a turn cannot be answered.
_HAS_SPOKEN = (TaskState.TASK_STATE_COMPLETED, TaskState.TASK_STATE_INPUT_REQUIRED)


async def exchange(url: str, key: str | None, text: str, timeout: float) -> str:
    """Raises ProviderError. A task that is no longer waited for is cancelled."""
    who = f"The agent at {httpx.URL(url).host}"
    headers = {"Accept-Encoding": "identity"} | ({"Authorization": f"Bearer {key}"} if key else {})
    way = {"proxy": network.proxy_for(url), "verify": network.certificates(), "trust_env": False}
    try:
        async with (
            httpx.AsyncClient(headers=headers, timeout=None, event_hooks={"response": [_bound]}, **way) as http,  # type: ignore[arg-type]
            asyncio.timeout(timeout),
        ):
            return await _converse(await _connect(http, url, who), text, who)
    except TimeoutError as error:
        raise ProviderError(
            f"{who} gave no reply within {timeout:g} s. Try again later, or raise its `timeout`."
        ) from error
    except ProviderError:
        raise
    except Exception as error:  # The SDK has no one base for what another's server can make it raise.
        if isinstance(error.__cause__, httpx.ConnectError):
            raise ProviderError(
                f"{who} cannot be reached. Check that it is up, and its address.", retry=True
            ) from error
        said = clip(clean(str(error).replace(key or "\0", "…")), 200)
        raise ProviderError(f"{who} failed: {said}. Check its address and its `key_env`.") from error


async def _connect(http: httpx.AsyncClient, url: str, who: str) -> Client:
    card = await A2ACardResolver(http, url.removesuffix(_CARD)).get_agent_card()
    # The key and the talk go only where the operator said.
    own = [each for each in card.supported_interfaces if _origin(each.url) == _origin(url)]
    if not own:
        raise ProviderError(
            f"{who} has a card that points to another address. If you trust that one, put it in `remote`."
        )
    card.ClearField("supported_interfaces")
    card.supported_interfaces.extend(own)
    config = ClientConfig(
        streaming=False, polling=True, httpx_client=http, supported_protocol_bindings=["JSONRPC", "HTTP+JSON"]
    )
    return ClientFactory(config).create(card)


async def _converse(client: Client, text: str, who: str) -> str:
    # With no context id each turn stands alone, so the other side is told only what is in its text.
    message = Message(message_id=secrets.token_hex(16), role=Role.ROLE_USER, parts=[Part(text=text)])
    first, *_ = [each async for each in client.send_message(SendMessageRequest(message=message))]
    if first.HasField("message"):
        return _words(first.message.parts)
    task = await _finished(client, first.task)
    made, status = [part for artifact in task.artifacts for part in artifact.parts], task.status
    if status.state not in _HAS_SPOKEN:
        state = TaskState.Name(status.state).removeprefix("TASK_STATE_").lower().replace("_", " ")
        raise ProviderError(
            f"{who} ended its task as “{state}”. {clip(clean(_words(status.message.parts)), 200)}".strip()
        )
    told = [said.parts for said in task.history if said.role == Role.ROLE_AGENT]
    return _words(made) or _words(status.message.parts) or _words(told[-1] if told else [])


async def _finished(client: Client, task: Task) -> Task:
    wait = FIRST_POLL_SECONDS
    try:
        while task.status.state in _AT_WORK:
            await asyncio.sleep(wait)
            task, wait = await client.get_task(GetTaskRequest(id=task.id)), min(1.5 * wait, LONGEST_POLL_SECONDS)
    finally:
        if task.status.state in (*_AT_WORK, TaskState.TASK_STATE_INPUT_REQUIRED, TaskState.TASK_STATE_AUTH_REQUIRED):
            with suppress(Exception):  # It may not be cancellable, and nothing here depends on it.
                async with asyncio.timeout(CANCEL_SECONDS):
                    await client.cancel_task(CancelTaskRequest(id=task.id))
    return task


def _words(parts: Sequence[Part]) -> str:
    """Its files and links are not fetched."""
    return "\n".join(
        [*get_text_parts(parts), *(json.dumps(each, ensure_ascii=False) for each in get_data_parts(parts))]
    )


def _origin(url: str) -> tuple[str, str, int | None]:
    parts = httpx.URL(url)
    return parts.scheme, parts.host, parts.port


async def _bound(response: httpx.Response) -> None:
    if response.headers.get("content-encoding", "identity") != "identity":
        raise ProviderError("The remote agent compressed its reply, though it was asked not to.")
    assert isinstance(response.stream, httpx.AsyncByteStream)
    response.stream = _Bounded(response.stream)


class _Bounded(httpx.AsyncByteStream):
    def __init__(self, stream: httpx.AsyncByteStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            if (size := size + len(chunk)) > MOST_BYTES:
                raise ProviderError(f"The remote agent's reply is over the limit of {MOST_BYTES >> 20} MB.")
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()
