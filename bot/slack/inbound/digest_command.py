"""`/homeroom digest`."""

import asyncio
import time
from contextlib import suppress
from functools import partial

from bot.digests import schedule
from bot.narration.markdown import literal
from bot.slack.client.api import Json, OutcomeUnknown, RateLimited, Refused
from bot.slack.inbound.command_text import Digest
from bot.slack.outbound import notices
from bot.slack.outbound.delivery import explain_refusal
from bot.slack.views import blocks, digests
from bot.slack.workspace import Workspace
from orchestration.base.errors import Refusal
from orchestration.log.events import Person
from storage import schedules
from storage.tables import NoticeRow, ScheduleRow

NOW_COVERS_DAYS = 7


async def on_digest(workspace: Workspace, request: Digest, command: Json) -> str | None:
    database, channel, now = workspace.homeroom.database, command["channel_id"], time.time()
    if request.what == "show":
        if current := await database.read(partial(schedules.get, channel=channel)):
            return literal(schedule.describe(current.cron, current.zone, current.next_at))
        return f"This channel has no digest. After `/homeroom digest`, give {schedule.EXAMPLES}."
    if request.what == "off":
        await database.write(partial(schedules.remove, channel=channel), urgent=True)
        return "This channel's digest is off."
    zone = (await workspace.people.zone(command["user_id"])).key
    if request.what == "now":
        since = now - NOW_COVERS_DAYS * 86400
        notice = NoticeRow(id=command["trigger_id"], kind="digest_now", to=channel, zone=zone, since=since, until=now)
        await database.write(partial(schedules.claim, notice=notice), urgent=True)
        workspace.later(_post_now(workspace, notice, command))
        return None
    await _check_membership(workspace, channel)
    next_at, since = schedule.next_slot(request.cron, zone, now), schedule.previous_slot(request.cron, zone, now)
    row = ScheduleRow(channel=channel, cron=request.cron, zone=zone, next_at=next_at, reported_until=since)
    await database.write(partial(schedules.save, schedule=row), urgent=True)
    return f"{literal(schedule.describe(row.cron, zone, next_at))} A quiet period posts nothing."


async def _post_now(workspace: Workspace, notice: NoticeRow, command: Json) -> None:
    try:
        if await notices.post_digest(workspace, notice):
            return
        told = f"There is nothing to report from the last {NOW_COVERS_DAYS} days."
    except OutcomeUnknown:
        return  # The scheduled job goes on with it.
    except Refused as refused:
        told = explain_refusal(refused.code, workspace.identity.user_name)
    await workspace.answer_later(command, blocks.notice(told))


async def _check_membership(workspace: Workspace, channel: str) -> None:
    """So that nobody waits for a digest that cannot be posted. No answer in time is no reason to refuse."""
    try:
        with suppress(TimeoutError, OutcomeUnknown, RateLimited):
            async with asyncio.timeout(workspace.timing.lookup):
                await workspace.api.call("conversations.history", channel=channel, limit=1)
    except Refused as refused:
        raise Refusal(explain_refusal(refused.code, workspace.identity.user_name)) from refused


async def on_see_all(workspace: Workspace, _: Person, body: Json) -> None:
    """From a digest's button, or from that of the page before."""
    start, notice_id = body["actions"][0]["value"].split("/", 1)
    notice = await workspace.homeroom.database.read(partial(schedules.get_notice, notice_id=notice_id))
    if not notice or ("view" not in body and body["channel"]["id"] != notice.to):
        raise Refusal("This digest belongs to another channel. Open it there.")
    view = digests.page(await notices.composed(workspace, notice), notice_id, int(start))
    if "view" in body:
        await workspace.api.call("views.update", view_id=body["view"]["id"], view=view)
    else:
        await workspace.api.call("views.open", trigger_id=body["trigger_id"], view=view)
