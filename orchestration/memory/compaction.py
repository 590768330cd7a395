"""The jobs that build a channel's memory. They only add, a piece at a time, so one that dies loses nothing."""

import logging
import time
from functools import partial

from orchestration.budgets.ledger import OverBudget, Payer
from orchestration.classrooms import DEFAULT_MODEL
from orchestration.errors import Refusal
from orchestration.memory import summaries
from orchestration.models.door import Door
from orchestration.models.errors import ProviderError, TooLong, UnusableReply
from orchestration.models.messages import Message, size
from orchestration.models.requests import Request
from orchestration.models.structured import ask_for
from orchestration.prompting import language_of, quote, two_messages
from orchestration.sessions import Sessions
from orchestration.tasks import fields, shapes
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
        memory = summaries.memory_of(state) if state.contributions and not state.start.above else None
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
    request = Request(
        Payer(f"roll-up:{name}", "memory", channel), DEFAULT_MODEL, partial(_prompt, sources), shapes.points
    )
    try:
        points, _ = await ask_for(door, request, fields.points)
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


def _prompt(sources: list[MemoryRow], room: int) -> list[Message]:
    task = (
        "You are Secretary. Your role: write an overview of these sessions.\nReply with a JSON object:\n"
        '- "points": at most 8 short sentences on the topics, the recurring concerns and what was learnt. '
        f"Do not say what was decided: that is kept elsewhere.\n{language_of(sources[0].title)}"
    )
    # Every session is in it; in a busy period each is shorter. Their own summaries stay whole beside the roll-up.
    for length in (1200, 600, 300, 150, 75):
        listed = "\n".join(quote(clip(f"{source.title} {source.summary}", length)) for source in sources)
        if size(messages := two_messages(["A team had a panel debate these questions."], [listed, task])) <= room:
            return messages
    raise TooLong
