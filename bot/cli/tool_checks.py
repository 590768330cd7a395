"""`doctor`'s part on tools: each source, and who may call what."""

from functools import partial

from rich.table import Table
from rich.text import Text

from bot.app.config import Config
from bot.cli.findings import show
from bot.cli.shell import out
from orchestration.base.errors import Refusal, suggest
from orchestration.tools.sandbox import no_charts
from orchestration.tools.sources import PYTHON
from orchestration.tools.tool import Tool, ToolError
from orchestration.tools.toolbox import Toolbox, source_of


async def check_tools(config: Config, toolbox: Toolbox) -> bool:
    granted: dict[str, list[str]] = {}
    for name, room in config.classrooms.items():
        for agent in room.agents:
            for tool in agent.tools:
                granted.setdefault(tool, []).append(f"{name}/{agent.name}")
    found: dict[str, Tool] = {}

    async def check(source: str) -> str:
        try:
            offered = {tool.name: tool for tool in await toolbox.offered_by(source)}
        except ToolError as error:
            raise Refusal(str(error)) from None
        found.update(offered)
        if source == PYTHON:
            jail = await toolbox.sandbox.backend()
            if isinstance(jail, str) and config.sandbox.python:
                raise Refusal(f"`sandbox.python` is not used, since {jail}. Mend that, or take the key out.")
            if isinstance(jail, str):
                return f"plain Python in Monty, since {jail}"
            return f"bubblewrap, with {jail.interpreter}" + (f". {no_charts()}" * await toolbox.sandbox.lacks_charts())
        safe = config.tools[source].safe
        marked = [] if isinstance(safe, bool) else [name if name in offered else f"{source}.{name}" for name in safe]
        for name in (*(name for name in granted if source_of(name) == source), *marked):
            if name not in offered:
                raise Refusal(f"The config names “{name}”, which it does not have. {suggest(name, offered)}")
        return f"{len(offered)} found"

    passed = [await show(f"Tool {source}", partial(check, source)) for source in (*config.tools, PYTHON)]
    table = Table(box=None)
    for heading in ("Tool", "A call", "The server's hint", "Granted to"):
        table.add_column(heading, overflow="fold")
    for name, each in found.items():
        cells = ("runs at once" if each.safe else "needs approval", "read-only" if each.read_only_hint else "")
        table.add_row(Text(name), *cells, Text(", ".join(granted.get(name, [])) or "nobody"))
    out.print(table)
    return all(passed)
