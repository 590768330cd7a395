"""Slack gives up on an event after five minutes, so after any gap the open threads are read again."""

import asyncio
import logging
from contextlib import suppress

from bot.slack.inbound import replies
from bot.slack.workspace import Workspace
from orchestration.base.errors import NotFound
from storage import log

logger = logging.getLogger(__name__)

LONGEST_RETRY_SECONDS = 600


class CatchUp:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._wanted = asyncio.Event()
        self._done_once = asyncio.Event()

    def request(self) -> None:
        self._wanted.set()

    async def first(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(self._workspace.timing.catch_up):
                await self._done_once.wait()

    async def run(self) -> None:
        """At once, and then at each request, until cancelled."""
        while True:
            self._wanted.clear()
            done, wait = set[str](), self._workspace.timing.first_retry
            while not await self._read_open_threads(done):
                await asyncio.sleep(wait)
                wait = min(2 * wait, LONGEST_RETRY_SECONDS)
            self._done_once.set()
            await self._wanted.wait()

    async def _read_open_threads(self, done: set[str]) -> bool:
        homeroom = self._workspace.homeroom
        try:
            for session_id in await homeroom.database.read(log.open_in_channels):
                if session_id not in done:
                    with suppress(NotFound):
                        await replies.catch_up(self._workspace, await homeroom.sessions.get(session_id))
                    done.add(session_id)
        except Exception as error:
            logger.warning("Open threads could not be read (%s); trying again", error)
            return False
        return True
