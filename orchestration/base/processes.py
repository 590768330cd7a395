"""Ending a child process."""

from asyncio.subprocess import Process
from contextlib import suppress

import psutil


async def end(process: Process) -> None:
    """`process.kill()` would reap one that has just exited, and asyncio then warns of an unknown child."""
    if process.returncode is None:
        with suppress(psutil.NoSuchProcess):
            psutil.Process(process.pid).kill()
    await process.communicate()
