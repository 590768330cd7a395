"""Posts that belong to no session: digests, the welcome and the admins' warning. Each is first claimed on disk."""

import asyncio
import logging
import time
from contextlib import suppress
from functools import partial

from bot.digests import content
from bot.digests.schedule import next_slot
from bot.narration import spending
from bot.slack.client.api import Json, Refused, SlackError
from bot.slack.views import blocks, digests, guide, rich_text
from bot.slack.workspace import Workspace
from orchestration.models.ledger import WARN_AT, month
from orchestration.text.language import ENGLISH, speaking
from storage import schedules
from storage.database import StorageError
from storage.tables import NoticeRow

logger = logging.getLogger(__name__)


async def post_digests(workspace: Workspace) -> None:
    database, now = workspace.homeroom.database, time.time()
    for schedule in await database.read(partial(schedules.due, now=now)):
        next_at = next_slot(schedule.cron, schedule.zone, now)
        await database.write(partial(schedules.claim_slot, schedule=schedule, now=now, next_at=next_at))
    waiting = await database.read(partial(schedules.unposted, kinds=("digest", "digest_now")))
    outcomes = await asyncio.gather(*(post_digest(workspace, notice) for notice in waiting), return_exceptions=True)
    for outcome in outcomes:
        if isinstance(outcome, Exception):
            raise outcome


async def post_digest(workspace: Workspace, notice: NoticeRow) -> bool:
    """False for a quiet period. After OutcomeUnknown or a crash it is still unposted, and the next tick goes on."""
    database = workspace.homeroom.database
    mark_done = partial(schedules.mark_done, notice_id=notice.id)
    async with workspace.digest_locks[notice.to]:
        digest = await composed(workspace, notice)
        first = None
        try:
            for number, message in enumerate(digests.messages(digest, notice.id) if digest else []):
                ts = await workspace.outbox.post(notice.id, str(number), notice.to, first, message)
                first = first or ts
        except Refused:
            await database.write(partial(schedules.give_up, notice=notice))
            raise
        await database.write(mark_done)
    return digest is not None


async def composed(workspace: Workspace, notice: NoticeRow) -> content.Digest | None:
    return await content.compose(workspace.homeroom, notice, partial(workspace.identity.link, notice.to))


async def warn_admins(workspace: Workspace) -> None:
    """Once for each month and cap."""
    database, ledger = workspace.homeroom.database, workspace.homeroom.ledger
    if await ledger.month_share() < WARN_AT:
        return
    cap = ledger.budgets.month
    occasion = f"warning:{month()}:{cap.usd}:{cap.tokens}"
    if await database.read(partial(schedules.is_claimed, notice_id=occasion)):
        return
    warning = spending.month_warning(*await ledger.month_so_far(), cap)
    for admin in await workspace.people.admins():
        try:
            await _tell_once(workspace, f"{occasion}:{admin}", admin, blocks.message([rich_text.block(warning)]))
        except Refused as refused:
            logger.warning("The admin %s cannot be sent a message: %s", admin, refused.code)
    logger.warning("%s", warning)
    await database.write(partial(schedules.claim, notice=NoticeRow(id=occasion, kind="warning", to="", done=True)))


async def _tell_once(workspace: Workspace, notice_id: str, user: str, message: Json) -> None:
    """An app that cannot look for a post in direct messages tries only once, and the log has the warning too."""
    if workspace.identity.has("im:history") and workspace.identity.has("im:write"):
        channel = (await workspace.api.call_patiently("conversations.open", users=user))["channel"]["id"]
        await workspace.outbox.post(notice_id, "0", channel, None, message)
        return
    told = NoticeRow(id=notice_id, kind="warning", to=user, done=True)
    if await workspace.homeroom.database.write(partial(schedules.claim, notice=told)):
        await workspace.outbox.tell(user, message)


async def welcome(workspace: Workspace) -> None:
    database = workspace.homeroom.database
    for notice in await database.read(partial(schedules.unposted, kinds=["welcome"])):
        with suppress(Refused), speaking(ENGLISH):
            await workspace.outbox.post(
                notice.id, "0", notice.to, None, blocks.message([rich_text.block(guide.welcome())])
            )
        await database.write(partial(schedules.mark_done, notice_id=notice.id))


async def try_to_welcome(workspace: Workspace) -> None:
    with suppress(SlackError, StorageError):  # The scheduled job goes on with it.
        await welcome(workspace)
