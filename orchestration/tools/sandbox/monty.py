"""Plain Python in pydantic-monty's own interpreter, which can reach nothing that it is not handed."""

import asyncio
import tempfile
from pathlib import Path
from typing import Any

from orchestration.base.background import in_background
from orchestration.tools.sandbox import job as limits
from orchestration.tools.sandbox.job import Job
from orchestration.tools.sources import SandboxOptions
from orchestration.tools.tool import Output, ToolError


async def run(job: Job, options: SandboxOptions) -> Output:
    # Its async pool can abort the interpreter at exit, so the blocking one runs on a thread.
    loop = asyncio.get_running_loop()
    wanted = True

    async def call(name: str, arguments: dict[str, Any]) -> str:
        if not wanted:
            raise ToolError("Cancelled", "The run is over.")
        return await job.call_tool(name, arguments)

    def call_tool(name: str, /, **arguments: Any) -> str:
        try:
            return asyncio.run_coroutine_threadsafe(call(name, arguments), loop).result()
        except ToolError as error:
            raise RuntimeError(f"{error.kind}: {error}") from None

    try:
        return await in_background(lambda: _run(job, options, {"call_tool": call_tool}))
    finally:
        wanted = False


def _run(job: Job, options: SandboxOptions, names: dict[str, Any]) -> Output:
    import pydantic_monty as monty

    printed = monty.CollectString(max_bytes=limits.MOST_PRINTED_BYTES)
    caps = monty.ResourceLimits(max_feed_duration_secs=options.timeout, max_memory=options.memory_mb << 20)
    with tempfile.TemporaryDirectory() as folder:
        for name, data in job.files.items():
            (Path(folder) / name).write_bytes(data)
        room = 2 * limits.MOST_FILE_BYTES
        try:
            with (
                monty.MountDir(
                    host_path=folder, virtual_path="/work", mode="read-write", write_bytes_limit=room
                ) as mount,
                monty.Monty(request_timeout=options.timeout + 1) as pool,
                pool.checkout(script_name="script.py", limits=caps) as session,
            ):
                session.feed_run(job.code, mount=mount, cwd="/work", print_callback=printed, external_lookup=names)
        except monty.MontyError as error:
            trace = (
                error.display() if isinstance(error, monty.MontyRuntimeError | monty.MontySyntaxError) else str(error)
            )
            raise limits.failed(type(error.exception()).__name__, trace[-2000:], printed.output) from None
        saved = (path for path in Path(folder).rglob("*") if path.is_file() and not path.is_symlink())
        return job.output(printed.output, {str(path.relative_to(folder)): path.read_bytes() for path in saved})
