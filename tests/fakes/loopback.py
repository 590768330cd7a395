"""Serving a fake on a free loopback port, and waiting for things to happen."""

import asyncio
import inspect

from aiohttp import web


async def serve(app):
    runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.01, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    return runner, f"http://127.0.0.1:{runner.addresses[0][1]}"


async def until(condition, seconds=60):
    """The condition's first true value. The limit only keeps a broken test from hanging."""
    async with asyncio.timeout(seconds):
        while True:
            value = condition()
            if value := await value if inspect.isawaitable(value) else value:
                return value
            await asyncio.sleep(0.01)
