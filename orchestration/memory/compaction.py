"""The jobs that build a channel's memory. They only add, a piece at a time, so one that dies loses nothing."""

import logging
import time
from functools import partial

from orchestration.base.errors import Refusal
from orchestration.classrooms.classroom import DEFAULT_MODEL
from orchestration.memory import prompts, summaries
from orchestration.models.door import Door
from orchestration.models.errors import ProviderError, TooLong, UnusableReply
from orchestration.models.ledger import OverBudget, Payer
from orchestration.models.structured import ask_for
from orchestration.sessions.store import Sessions
from orchestration.text.words import clip
from storage import memories
from storage.database import Database
from storage.tables import MemoryRow

logger = logging.getLogger(__name__)

IDLE_SECONDS = 3600
BATCH = 50
# A period is rolled up once it has been over for this long.
_AGE_SECONDS: dict[memories.Period, int] = {"week": 7 * 86400, "month": 30 * 86400}
_NAME_OF = {"week": summaries.week_of, "month": summaries.month_of}


async def remember_sessions(database: Database, sessions: Sessions, channel: str | None = None) -> int:
    """Summarize a batch of the changed sessions that have ended, wait for a decision or are idle. Returns how many."""
    idle_since = time.time() - IDLE_SECONDS
    due = await database.read(
        partial(memories.sessions_to_remember, idle_since=idle_since, limit=BATCH, channel=channel)
    )
    for session_id in due:
        try:
            state = (await sessions.get(session_id)).state
        except Refusal:  # Forgotten meanwhile.
            continue
        memory = (
            summaries.memory_of(state) if state.last_work and not (state.start.above or state.is_short_answer) else None
        )
        await database.write(partial(memories.remember, session_id=session_id, seq=state.seq, memory=memory))
    return len(due)


async def roll_up(database: Database, door: Door) -> None:
    for period, age in _AGE_SECONDS.items():
        due = partial(memories.rollups_due, period=period, before=_NAME_OF[period](time.time() - age))
        for channel, name in await database.read(due):
            try:
                await _roll_up_one(database, door, channel, period, name)
            except (ProviderError, OverBudget) as error:
                logger.warning("%s of %s is not rolled up yet: %s", name, channel, error)


async def _roll_up_one(database: Database, door: Door, channel: str, period: memories.Period, name: str) -> None:
    sources = await database.read(partial(memories.sources, channel=channel, period=period, name=name))
    if not sources:
        return
    payer, form = Payer(f"roll-up:{name}", "memory", channel), prompts.ROLL_UP
    try:
        reply, _ = await ask_for(door, form.request(payer, DEFAULT_MODEL, partial(prompts.roll_up, sources)), form.read)
        points = reply["points"]
    except (UnusableReply, TooLong):  # Asking again would be paid for at every run.
        points = [clip(source.title, 100) for source in sources[:20]]
    first = sources[0]
    rollup = MemoryRow(
        id=memories.rollup_id(channel, name),
        channel=channel,
        kind=period,
        version=sum(source.version for source in sources),
        at=first.at,
        week=first.week,
        month=first.month,
        title=f"{len(sources)} sessions in {name}",
        summary="\n".join(points),
    )
    await database.write(partial(memories.save_rollup, rollup=rollup, period=period, made_from=sources))
