"""`homeroom serve`: the web view, the API, the scheduled jobs and, given tokens, the Slack side, in one process."""

import asyncio
import logging
import signal
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from functools import partial

import uvicorn
from fastapi import FastAPI

from bot.app import classroom_audit
from bot.app.access import Access, token_file
from bot.app.wiring import Homeroom
from bot.service import worker
from bot.slack.client.timing import Timing
from bot.slack.service import SlackService, run_slack
from bot.web.app import web_app
from orchestration.base.errors import Refusal

logger = logging.getLogger(__name__)


async def serve(homeroom: Homeroom, timing: Timing, host: str, port: int) -> None:
    database = homeroom.database
    async with nullcontext(True) if database.backend.shared else database.lock("serve") as allowed:
        if not allowed:
            raise Refusal(
                f"Another `homeroom serve` is using {database.label}. Stop it first: only PostgreSQL takes several."
            )
        access = await Access.load(homeroom)
        with _listen(host, port) as listener:
            async with running(homeroom, timing, access) as (app, slack):
                server = http_server(app)
                # uvicorn raises the signal again once it has stopped, which would skip handing the sessions over.
                signal.signal(signal.SIGTERM, lambda *_: setattr(server, "should_exit", True))
                _greet(homeroom, access, listener, in_slack=slack is not None)
                await server.serve([listener])


def _greet(homeroom: Homeroom, access: Access, listener: socket.socket, *, in_slack: bool) -> None:
    bound, port = listener.getsockname()[:2]
    address = f"http://{'localhost' if bound in ('0.0.0.0', '::', '::1') else bound}:{port}"
    logger.info("Listening on %s", address)
    if not in_slack:
        logger.info("Slack is not set up, so only the web view runs. `homeroom init` sets it up.")
    if "HOMEROOM_API_TOKEN" not in homeroom.settings.variables:
        logger.info("The API's token is in %s", token_file(homeroom))
    # On stdout, apart from the log, since it lets its holder in.
    print(f"Sign in, within a day: {access.sign_in_link(address)}", flush=True)


@asynccontextmanager
async def running(
    homeroom: Homeroom, timing: Timing, access: Access
) -> AsyncIterator[tuple[FastAPI, SlackService | None]]:
    async def work(slack: SlackService | None) -> None:
        if slack:
            await slack.catch_up.first()
        await worker.work(homeroom, timing, slack.workspace if slack else None)

    await homeroom.prepare_models()
    await homeroom.database.write(partial(classroom_audit.record_the_file, config=homeroom.config))
    slack_side = run_slack(homeroom, timing, access) if homeroom.settings.wants_slack else nullcontext()
    async with slack_side as slack, asyncio.TaskGroup() as group:
        working = group.create_task(work(slack))
        try:
            yield web_app(homeroom, slack, access), slack
        finally:
            working.cancel()


def http_server(app: FastAPI) -> uvicorn.Server:
    # No access log: a sign-in link and a shared one are secrets. Open event streams would hold up a stop for good.
    settings = uvicorn.Config(
        app, log_config=None, access_log=False, lifespan="off", ws="none", timeout_graceful_shutdown=1
    )
    return uvicorn.Server(settings)


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise Refusal(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another with --host or --port."
        ) from None
