"""The built-in `python` tool. Code runs under bubblewrap where that works, else in Monty, and never on the host."""

import asyncio

from orchestration.tools.sandbox import bubblewrap, monty
from orchestration.tools.sandbox.job import Job
from orchestration.tools.sources import PYTHON, SandboxOptions
from orchestration.tools.tool import Output, Tool, ToolError
from storage.extras import install_command

AT_ONCE = 2
_SCHEMA = {
    "type": "object",
    "properties": {"code": {"type": "string"}},
    "required": ["code"],
    "additionalProperties": False,
}
_DESCRIPTION = (
    "Runs a Python script in a sandbox with no network, and returns what it prints. No variable outlives a run. "
    "The attached files are in the working folder, and files that it saves there go to the team. "
    "call_tool(name, **arguments) calls one of your other tools that needs no approval, and returns its text. "
)
_MONTY = "Only plain Python with json, re, math and pathlib: no other packages, so write a chart as SVG text."


def no_charts() -> str:
    return f"Charts with matplotlib need the extra “charts”. The operator can run: {install_command('charts')}"


class Sandbox:
    def __init__(self, options: SandboxOptions) -> None:
        self._options = options
        self._slots = asyncio.Semaphore(AT_ONCE)
        self._probing: asyncio.Task[bubblewrap.Jail | str] | None = None

    async def backend(self) -> bubblewrap.Jail | str:
        """The jail, or why Monty stands in."""
        self._probing = self._probing or asyncio.create_task(bubblewrap.probe(self._options))
        return await asyncio.shield(self._probing)

    async def tool(self) -> Tool:
        jail = await self.backend()
        packages = (
            _MONTY if isinstance(jail, str) else f"It has: {', '.join(['the standard library', *jail.packages])}."
        )
        return Tool(PYTHON, _DESCRIPTION + packages, _SCHEMA, self._options.safe)

    async def run(self, job: Job) -> Output:
        """Raises ToolError."""
        jail = await self.backend()
        try:
            async with self._slots, asyncio.timeout(self._options.timeout):
                return await (monty.run(job, self._options) if isinstance(jail, str) else jail.run(job))
        except TimeoutError as error:
            raise ToolError("Timeout", f"The code ran for over {self._options.timeout:g} s, and was ended.") from error
        except ToolError as error:
            if "No module named 'matplotlib'" in str(error) and await self.lacks_charts():
                raise ToolError("NotInstalled", f"{no_charts()}. Until then, write a chart as SVG text.") from error
            raise

    async def lacks_charts(self) -> bool:
        """Where installing the extra would mend that."""
        jail = await self.backend()
        return not (isinstance(jail, str) or self._options.python or "matplotlib" in jail.packages)
