"""All the configured tools, by the names that grants use: `server.tool`, a function's name, or `python`."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from orchestration.base import network, output_schemas
from orchestration.base.errors import suggest
from orchestration.tools.functions import Function
from orchestration.tools.sandbox import Sandbox
from orchestration.tools.sources import PYTHON, SandboxOptions, Source
from orchestration.tools.tool import Arguments, Output, Tool, ToolError

if TYPE_CHECKING:
    from orchestration.tools.servers import Server


SHORTEST_SECRET = 8
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSW|CREDENTIAL|DATABASE_URL", re.IGNORECASE)


class Toolbox:
    def __init__(
        self, sources: Mapping[str, Source], sandbox: SandboxOptions, folder: Path, environment: Mapping[str, str]
    ) -> None:
        """`folder` is the config file's."""
        self.sandbox = Sandbox(sandbox)
        self._sources = sources
        self._folder = folder
        self._environment = environment
        passed_on = {name for source in sources.values() for name in source.variables}
        inline = [entry.split("=", 1) for source in sources.values() for entry in source.env if "=" in entry]
        secret = [
            value for name, value in (*environment.items(), *inline) if name in passed_on or _SECRET_NAME.search(name)
        ]
        proxies = (environment.get(name, "") for name in network.VARIABLES)
        secret += [password for proxy in proxies for password in re.findall(r"://[^:/]*:(.+)@", proxy)]
        self._secrets = sorted((value for value in secret if len(value) >= SHORTEST_SECRET), key=len, reverse=True)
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

    async def everything(self) -> tuple[list[Tool], list[str]]:
        """The tools of the sources that answer, and why the others do not."""
        tools, problems = [], []
        for source in (*self._sources, PYTHON):
            try:
                tools += await self.offered_by(source)
            except ToolError as error:
                problems.append(str(error))
        return tools, problems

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
            hours = self._sources[source].expires_hours if source in self._sources else None
            found |= {name: replace(offered[name], expires_hours=hours) for name in wanted if name in offered}
            missing |= {n: f"{source} has no such tool. {suggest(n, offered)}" for n in wanted if n not in offered}
        return found, missing

    async def call(self, name: str, arguments: Arguments) -> Output:
        """Any tool but `python`, just after it has been resolved. Raises ToolError."""
        try:
            return Output(self._masked((await self._call(name, arguments)).text))
        except ToolError as error:  # An HTTP library's error often quotes the address, with its key.
            raise ToolError(error.kind, self._masked(str(error)), in_doubt=error.in_doubt) from None

    def _masked(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[secret]")
        return text

    async def _call(self, name: str, arguments: Arguments) -> Output:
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
