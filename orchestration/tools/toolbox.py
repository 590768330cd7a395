"""All the configured tools, by the names that grants use: `server.tool`, a function's name, or `python`."""

import asyncio
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from orchestration import output_schemas
from orchestration.errors import suggest
from orchestration.tools.functions import Function
from orchestration.tools.sandbox import Sandbox
from orchestration.tools.sources import PYTHON, SandboxOptions, Source
from orchestration.tools.tool import Arguments, Output, Tool, ToolError

if TYPE_CHECKING:
    from orchestration.tools.servers import Server


class Toolbox:
    def __init__(
        self, sources: Mapping[str, Source], sandbox: SandboxOptions, folder: Path, environment: Mapping[str, str]
    ) -> None:
        """`folder` is the config file's."""
        self.sandbox = Sandbox(sandbox)
        self._sources = sources
        self._folder = folder
        self._environment = environment
        self._servers: dict[str, Server] = {}

    async def offered_by(self, source_name: str) -> list[Tool]:
        """Raises ToolError."""
        if source_name == PYTHON:
            return [await self.sandbox.tool()]
        if not (source := self._sources.get(source_name)):
            raise ToolError("Unavailable", f"The config no longer has the tool {source_name}.")
        if source.function:
            return [Function(source_name, source, self._folder).tool]
        if source_name not in self._servers:
            from orchestration.tools.servers import Server  # The MCP client takes a second to import.

            self._servers[source_name] = Server(source_name, source, self._folder, self._environment)
        return await self._servers[source_name].tools()

    async def resolve(self, grants: Sequence[str]) -> tuple[dict[str, Tool], dict[str, str]]:
        """The granted tools that can be had, and why each of the others cannot."""
        found: dict[str, Tool] = {}
        missing: dict[str, str] = {}
        for source in dict.fromkeys(map(source_of, grants)):
            wanted = [name for name in grants if source_of(name) == source]
            try:
                offered = {tool.name: tool for tool in await self.offered_by(source)}
            except ToolError as error:
                missing |= dict.fromkeys(wanted, str(error))
                continue
            found |= {name: offered[name] for name in wanted if name in offered}
            missing |= {n: f"{source} has no such tool. {suggest(n, offered)}" for n in wanted if n not in offered}
        return found, missing

    async def call(self, name: str, arguments: Arguments) -> Output:
        """Any tool but `python`, just after it has been resolved. Raises ToolError."""
        source_name, _, tool = name.partition(".")
        source = self._sources[source_name]
        try:
            async with asyncio.timeout(source.timeout):
                if source.function:
                    return await Function(source_name, source, self._folder).call(arguments)
                return await self._servers[source_name].call(tool, arguments)
        except TimeoutError as error:
            raise ToolError("Timeout", f"No result came within {source.timeout:g} s.", in_doubt=True) from error

    async def aclose(self) -> None:
        for server in self._servers.values():
            await server.close()


def source_of(name: str) -> str:
    return name.partition(".")[0]


def check_arguments(tool: Tool, arguments: Arguments) -> None:
    try:
        problem = output_schemas.problem_with(arguments, tool.schema)
    except Exception:  # The server's schema is broken, so only the server can judge.
        return
    if problem:
        raise ToolError("InvalidArguments", problem)
