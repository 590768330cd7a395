"""`homeroom serve`: the web view, the API, the scheduled jobs and, given tokens, the Slack side, in one process."""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext

import uvicorn
from fastapi import FastAPI
from filelock import Timeout

from bot import jobs
from bot.access import Access
from bot.slack.service import SlackService, run_slack
from bot.slack.timing import Timing
from bot.web import runs
from bot.web.app import web_app
from bot.wiring import Homeroom
from orchestration.errors import Refusal

logger = logging.getLogger(__name__)


async def serve(homeroom: Homeroom, host: str, port: int) -> None:
    try:
        held = homeroom.database.lock("serve").acquire()
    except Timeout:
        raise Refusal(f"Another `homeroom serve` is using {homeroom.database.path}. Stop it first.") from None
    token_file = homeroom.database.path.with_suffix(".token")
    access = Access.load(homeroom.settings, token_file)
    with held, _listen(host, port) as listener:
        async with running(homeroom, Timing(), access) as (app, slack):
            bound, port = listener.getsockname()[:2]
            address = f"http://{'localhost' if bound in ('0.0.0.0', '::', '::1') else bound}:{port}"
            logger.info("Listening on %s", address)
            if not slack:
                logger.info("Slack is not set up, so only the web view runs. `homeroom init` sets it up.")
            if "HOMEROOM_API_TOKEN" not in homeroom.settings.variables:
                logger.info("The API's token is in %s", token_file)
            # On stdout, apart from the log, since it lets its holder in.
            print(f"Sign in, within a day: {access.sign_in_link(address)}", flush=True)
            await http_server(app).serve([listener])


@asynccontextmanager
async def running(
    homeroom: Homeroom, timing: Timing, access: Access
) -> AsyncIterator[tuple[FastAPI, SlackService | None]]:
    for classroom in (await homeroom.directory()).classrooms.values():
        await homeroom.door.prepare(classroom)
    slack_side = run_slack(homeroom, timing, access) if homeroom.settings.wants_slack else nullcontext()
    async with slack_side as slack, asyncio.TaskGroup() as group:
        workspace = slack.workspace if slack else None
        tasks = [group.create_task(runs.run(homeroom)), group.create_task(jobs.run(homeroom, timing, workspace))]
        try:
            yield web_app(homeroom, slack, access), slack
        finally:
            for task in tasks:
                task.cancel()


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
