"""An MCP server, over stdio or streamable HTTP. It is started when first needed, and again if it has died."""

import asyncio
import json
import logging
import os
import tempfile
import time
from collections.abc import Mapping
from contextlib import AsyncExitStack
from pathlib import Path
from typing import TextIO

from mcp import Client, ConnectionClosedError, MCPError, RequestTimeoutError, StdioServerParameters, types
from mcp.client.oauth import AuthorizationRequiredError
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from orchestration.base import network
from orchestration.base.errors import first_cause
from orchestration.text import words
from orchestration.tools import sign_in
from orchestration.tools.sources import Source
from orchestration.tools.tool import Arguments, Output, Tool, ToolError

logger = logging.getLogger(__name__)

# After a failed start, so that every turn does not wait for the same failure.
RETRY_SECONDS = 20
# With these, the server says that it did not begin the call.
_REFUSALS = (types.PARSE_ERROR, types.INVALID_REQUEST, types.METHOD_NOT_FOUND, types.INVALID_PARAMS)


class Server:
    def __init__(self, name: str, source: Source, folder: Path, environment: Mapping[str, str]) -> None:
        self._name = name
        self._source = source
        self._folder = folder
        self._environment = environment
        self._lock = asyncio.Lock()
        self._client: Client | None = None
        self._keeper: asyncio.Task[None] | None = None
        self._failure: tuple[float, ToolError] | None = None

    async def tools(self) -> list[Tool]:
        """Asked anew each time, which also shows that the server is alive. Raises ToolError."""
        # Shielded, so that an interrupted turn does not leave a server half started.
        listing = asyncio.create_task(self._tools())
        listing.add_done_callback(lambda done: done.cancelled() or done.exception())
        return await asyncio.shield(listing)

    async def call(self, tool: str, arguments: Arguments) -> Output:
        if not (client := self._client):
            raise ToolError("Unavailable", f"The server {self._name} is not running.")
        try:
            result = await client.call_tool(tool, arguments)
        except (ConnectionClosedError, RequestTimeoutError) as error:
            raise ToolError(
                "ConnectionLost", f"The server {self._name} went away in mid-call.", in_doubt=True
            ) from error
        except AuthorizationRequiredError as error:
            raise ToolError("Unavailable", self._explain(error)) from error
        except MCPError as error:  # A gateway's error may hide a call that went through.
            in_doubt = self._source.url is not None and error.code not in _REFUSALS
            raise ToolError("ServerError", str(error), in_doubt=in_doubt) from error
        except Exception as error:
            raise ToolError(type(error).__name__, self._explain(error), in_doubt=True) from error
        text = _result_text(result)
        if result.is_error:
            raise ToolError("ToolError", text)
        return Output(text)

    async def close(self) -> None:
        if keeper := self._keeper:
            keeper.cancel()
            await asyncio.wait([keeper])

    async def _tools(self) -> list[Tool]:
        async with self._lock:
            if self._failure and time.monotonic() < self._failure[0]:
                raise self._failure[1]
            try:
                if client := self._client:
                    return await self._list(client)
            except Exception as error:
                logger.warning(
                    "The tool server %s does not answer (%s), and is started again", self._name, type(error).__name__
                )
            await self.close()
            with tempfile.TemporaryFile("w+", errors="replace") as complaints:
                try:
                    return await self._list(await self._connect(complaints))
                except Exception as error:
                    await self.close()
                    complaints.seek(0)
                    # Its own words go to the operator only: they may hold a secret.
                    if said := words.clean(complaints.read()[-500:]):
                        logger.warning("The tool server %s said: %s", self._name, said)
                    failure = ToolError(
                        "Unavailable", f"The server {self._name} cannot be used: {self._explain(error)}"
                    )
                    self._failure = (time.monotonic() + RETRY_SECONDS, failure)
                    raise failure from None

    async def _connect(self, complaints: TextIO) -> Client:
        ready: asyncio.Future[Client] = asyncio.get_running_loop().create_future()

        # The client must be left in the task that entered it.
        async def keep() -> None:
            try:
                async with AsyncExitStack() as stack:
                    self._client = await stack.enter_async_context(await self._open(stack, complaints))
                    ready.set_result(self._client)
                    await asyncio.Event().wait()
            except Exception as error:
                if not ready.done():
                    ready.set_exception(error)
            finally:
                self._client = None

        self._keeper = asyncio.create_task(keep())
        async with asyncio.timeout(self._source.timeout):
            return await ready

    async def _open(self, stack: AsyncExitStack, complaints: TextIO) -> Client:
        source = self._source
        if source.command:
            entries = (entry.partition("=") for entry in source.env)
            env = {name: os.environ[name] for name in network.VARIABLES if name in os.environ}
            env |= {name: value if sign else self._variable(name) for name, sign, value in entries}
            command, *arguments = source.command
            return Client(
                stdio_client(
                    StdioServerParameters(command=command, args=arguments, env=env, cwd=self._folder), complaints
                )
            )
        assert source.url
        headers = {"Authorization": f"Bearer {self._variable(source.api_key_env)}"} if source.api_key_env else {}
        headers |= {header: self._variable(name) for header, name in source.headers_env.items()}
        account = sign_in.account(source, self._variable) if source.oauth else None
        http = await stack.enter_async_context(sign_in.http_client(source.url, headers, account))
        return Client(streamable_http_client(source.url, http_client=http))

    def _variable(self, name: str) -> str:
        if name not in self._environment:
            raise ToolError("Unavailable", f"{name} is not set. Put it in .env.")
        return self._environment[name]

    async def _list(self, client: Client) -> list[Tool]:
        found: list[types.Tool] = []
        cursor = None
        async with asyncio.timeout(self._source.timeout):
            while True:
                page = await client.list_tools(cursor=cursor, cache_mode="bypass")
                found += page.tools
                if not (cursor := page.next_cursor):
                    break
        return [
            Tool(
                f"{self._name}.{tool.name}",
                tool.description or "",
                tool.input_schema,
                self._source.is_safe(self._name, tool.name),
                bool(tool.annotations and tool.annotations.read_only_hint),
            )
            for tool in found
        ]

    def _explain(self, error: BaseException) -> str:
        error = first_cause(error)
        if isinstance(error, ToolError):
            return str(error)
        if isinstance(error, AuthorizationRequiredError):
            return f"nobody is signed in to it. Run `homeroom login {self._name}`."
        if isinstance(error, FileNotFoundError) and self._source.command:
            return f"there is no program “{self._source.command[0][:60]}”. Install it, or split it from its arguments."
        if isinstance(error, TimeoutError):
            return f"it did not answer within {self._source.timeout:g} s."
        fix = (
            "its address, and its `api_key_env`, `headers_env` or `oauth`"
            if self._source.url
            else "its `command`; Homeroom's log has what it said"
        )
        return f"it failed with {type(error).__name__}. Check {fix}."


def _result_text(result: types.CallToolResult) -> str:
    """Its text, and its structured content unless the text is only that again."""
    texts, data = [*map(_as_text, result.content)], result.structured_content
    # A server wraps what is no object, and sends a list as a text for each item.
    bare = data["result"] if isinstance(data, dict) and data.keys() == {"result"} else data
    repeated = any(said in (texts, [*map(_decoded, texts)]) for said in ([data], [bare], bare))
    return "\n".join(texts if data in (None, {}) or repeated else [*texts, json.dumps(data, ensure_ascii=False)])


def _decoded(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _as_text(part: types.ContentBlock) -> str:
    if isinstance(part, types.TextContent):
        return part.text
    if isinstance(part, types.EmbeddedResource) and isinstance(part.resource, types.TextResourceContents):
        return part.resource.text
    return f"[a link to {part.uri}]" if isinstance(part, types.ResourceLink) else f"[{part.type}, which is not shown]"
