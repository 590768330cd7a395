"""Running one served session, and delivering it if it is in Slack, until it needs nothing more."""

import asyncio
import logging
from functools import partial

from bot.app.wiring import Homeroom
from bot.slack.client.api import Refused
from bot.slack.client.timing import Timing
from bot.slack.outbound.delivery import Delivery
from bot.slack.workspace import Workspace
from orchestration.base.errors import NotFound, first_cause
from orchestration.engine import runner
from orchestration.engine.schedule import next_steps
from orchestration.sessions.session import Session
from storage import log, threads
from storage.database import StorageError, TakenOver

logger = logging.getLogger(__name__)

LONGEST_PARK_SECONDS = 600


async def attend(homeroom: Homeroom, timing: Timing, workspace: Workspace | None, session_id: str) -> None:
    runner.current_session.set(session_id)
    session = None
    try:
        session = await homeroom.sessions.get(session_id)
        if workspace and session.state.start.channel:
            seq: int | None = await _in_slack(workspace, session)
        else:
            seq = await _alone(homeroom, session)
        if seq:
            await homeroom.database.write(partial(log.settle, session_id=session_id, seq=seq))
        else:
            await asyncio.sleep(timing.first_retry)
    except Exception as error:  # One session's fault must not stop the others.
        cause = first_cause(error)
        if (session.forgotten if session else isinstance(cause, NotFound)) or isinstance(cause, TakenOver):
            return
        logger.error("The session is held up: %s", cause, exc_info=not isinstance(cause, Refused | StorageError))
        # An outage ends for all sessions at once, and none of them should then have a long wait.
        if isinstance(cause, StorageError) or not await _park(homeroom, timing, session_id, session):
            await asyncio.sleep(timing.first_retry)


async def _in_slack(workspace: Workspace, session: Session) -> int:
    database = workspace.homeroom.database
    logger.info("Running here, from event %d", session.state.seq)
    if above := session.state.start.above:
        thread = await database.write(partial(threads.get_or_inherit, session_id=session.id, parent=above[-1].session))
    else:
        thread = await database.read(partial(threads.get, session_id=session.id))
    async with asyncio.TaskGroup() as tasks:
        running = tasks.create_task(runner.run(session, workspace.homeroom.services))
        seq = await Delivery(workspace, session, thread).run()
        # With no pause since the session was seen at rest, or an approved call could start only to be cut off.
        running.cancel()
    return seq


async def _alone(homeroom: Homeroom, session: Session) -> int | None:
    """None if a terminal runs it."""
    async with homeroom.database.lock(session.id) as ours, asyncio.TaskGroup() as tasks:
        if not ours:
            return None
        logger.info("Running here, from event %d", session.state.seq)
        running = tasks.create_task(runner.run(session, homeroom.services))
        while next_steps(state := session.state):
            session.mark_shown(state.seq)
            await session.next_change().wait()
        running.cancel()
    return state.seq


async def _park(homeroom: Homeroom, timing: Timing, session_id: str, session: Session | None) -> bool:
    seq, waits = session.state.seq if session else None, (timing.first_retry, LONGEST_PARK_SECONDS)
    try:
        await homeroom.database.write(lambda transaction: log.park(transaction, session_id, seq, *waits))
    except StorageError:
        return False
    return True
