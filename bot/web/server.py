"""`homeroom serve`: the Slack side and the HTTP server, in one process."""

import logging
import socket

import uvicorn
from filelock import Timeout

from bot.slack.service import run_slack
from bot.slack.timing import Timing
from bot.web.app import web_app
from bot.wiring import Homeroom
from orchestration.errors import Refusal

logger = logging.getLogger(__name__)


async def serve(homeroom: Homeroom, host: str, port: int) -> None:
    try:
        held = homeroom.database.lock("serve").acquire()
    except Timeout:
        raise Refusal(f"Another `homeroom serve` is using {homeroom.database.path}. Stop it first.") from None
    with held, _listen(host, port) as listener:
        async with run_slack(homeroom, Timing()) as slack:
            logger.info("Listening on http://%s:%d", *listener.getsockname()[:2])
            config = uvicorn.Config(web_app(homeroom, slack), log_level="warning", lifespan="off", ws="none")
            await uvicorn.Server(config).serve([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise Refusal(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another with --host or --port."
        ) from None
