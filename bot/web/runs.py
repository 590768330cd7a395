"""Running the served sessions that have no channel. One that only waits for people gets no task."""

import asyncio
import logging
from contextlib import suppress
from functools import partial

from filelock import Timeout

from bot.wiring import Homeroom
from orchestration import runner
from orchestration.errors import NotFound
from orchestration.modes import next_steps
from orchestration.sessions import POLL_SECONDS
from storage import log
from storage.database import StorageError

logger = logging.getLogger(__name__)

RETRY_SECONDS = 2


async def run(homeroom: Homeroom) -> None:
    """Until cancelled."""
    attended: dict[str, asyncio.Task[None]] = {}
    async with asyncio.TaskGroup() as tasks:
        while True:
            attended = {session_id: task for session_id, task in attended.items() if not task.done()}
            try:
                for session_id in (
                    await homeroom.database.read(partial(log.unsettled, in_channels=False))
                ).keys() - attended:
                    attended[session_id] = tasks.create_task(_attend(homeroom, session_id))
            except StorageError as error:
                logger.error("%s", error)
            await asyncio.sleep(POLL_SECONDS)


async def _attend(homeroom: Homeroom, session_id: str) -> None:
    runner.current_session.set(session_id)
    try:
        # The lock may be with a terminal, which then runs it.
        with suppress(NotFound, Timeout), homeroom.database.lock(session_id):
            session = await homeroom.sessions.get(session_id)
            async with asyncio.TaskGroup() as tasks:
                running = tasks.create_task(runner.run(session, homeroom.services))
                while next_steps(state := session.state):
                    session.mark_shown(state.seq)
                    await session.next_change().wait()
                running.cancel()
            await homeroom.database.write(partial(log.settle, session_id=session_id, seq=state.seq))
    except Exception:  # One session's fault must not stop the others.
        logger.exception("The session is held up")
        await asyncio.sleep(RETRY_SECONDS)
