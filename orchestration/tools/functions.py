"""A plain Python function as a tool."""

import asyncio
import inspect
import json
import re
from functools import partial
from pathlib import Path

from pydantic import TypeAdapter, validate_call

from orchestration.base.background import in_background
from orchestration.tools import beside_config
from orchestration.tools.sources import Source
from orchestration.tools.tool import Arguments, Output, Tool, ToolError


class Function:
    def __init__(self, name: str, source: Source, folder: Path) -> None:
        """Raises ToolError. Its module is beside the config file, or installed."""
        module, _, attribute = (source.function or "").partition(":")
        try:
            self._function = getattr(beside_config.import_module(module, folder), attribute)
            schema = TypeAdapter(self._function).json_schema()
        except Exception as error:
            raise ToolError(
                "Unavailable", f"{source.function} cannot be used: {type(error).__name__}: {error}"
            ) from error
        if schema.get("type") != "object":
            raise ToolError("Unavailable", f"{source.function} must be a function whose parameters all take names.")
        self.tool = Tool(name, inspect.getdoc(self._function) or "", schema, source.is_safe(name, name))

    async def call(self, arguments: Arguments) -> Output:
        try:
            checked = partial(validate_call(self._function), **arguments)
            result = await (checked() if inspect.iscoroutinefunction(self._function) else in_background(checked))
        except asyncio.CancelledError:
            raise
        except BaseException as error:  # Also SystemExit, which would end Homeroom.
            kind = type(error).__name__
            raise ToolError(kind, str(error), in_doubt=bool(re.search("Timeout|Connection|ReadError", kind))) from None
        return Output(result if isinstance(result, str) else json.dumps(result, ensure_ascii=False, default=str))
