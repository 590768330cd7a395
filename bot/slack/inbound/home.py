"""The app's Home tab: what waits for a person, their sessions, and their channels' recent decisions."""

import logging
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial

from bot.narration import verdicts
from bot.narration.markdown import bullets, linked, literal
from bot.narration.standing import describe
from bot.slack.client.api import Refused, SlackError
from bot.slack.client.people import LookupFailed
from bot.slack.inbound import reading_back
from bot.slack.views import guide, rich_text
from bot.slack.workspace import Workspace
from orchestration.base.errors import NotFound, Refusal
from orchestration.log import team
from orchestration.log.state import State
from orchestration.text.language import language_in, speaking, tr
from orchestration.text.words import clip, day
from storage import decisions, log

logger = logging.getLogger(__name__)
MOST_LINES, MOST_LOOKED_AT = 10, 200


async def publish(workspace: Workspace, user: str) -> None:
    try:
        try:
            await workspace.people.authorize(user)
            sections = await _sections(workspace, user)
        except (Refusal, LookupFailed) as refusal:
            sections = [literal(str(refusal))]
        view = {"type": "home", "blocks": [rich_text.block(section) for section in sections if section]}
        await workspace.api.call_patiently("views.publish", user_id=user, view=view)
    except SlackError as error:  # It is drawn again at the next visit.
        logger.warning("The Home tab of %s was not drawn: %s", user, error)


async def _sections(workspace: Workspace, user: str) -> list[str]:
    """Only from channels that the person is in now, or that are their own messages with Homeroom."""
    database, channels = workspace.homeroom.database, await _channels_of(workspace, user)
    asked = await database.read(partial(log.asked_by, user=user, channels=channels, limit=MOST_LINES))
    waiting = await database.read(partial(log.waiting_in, user=user, channels=channels or [], limit=MOST_LOOKED_AT))
    wanted = decisions.Filter(channels=channels or [])
    decided = await database.read(partial(decisions.search, wanted=wanted, limit=MOST_LINES))
    tomorrow = day(time.time() + 86400)  # It is that already in some zones.
    due = await database.read(partial(decisions.search, wanted=replace(wanted, due_on=tomorrow), limit=MOST_LOOKED_AT))
    waiting += [each.row.id for each in due]
    own = await _states(workspace, asked)
    mine = [state for state in await _states(workspace, [*waiting, *asked]) if _waits_for(state, user)]
    with speaking(language_in(own[0].start.question if own else "")):
        entries = [reading_back.decision_line(workspace, each) for each in decided]
        return [
            await _listed(workspace, tr("Waiting for you"), mine) or f"**{tr('Nothing waits for you.')}**",
            await _listed(workspace, tr("Your sessions"), own),
            bullets(tr("Recent decisions in your channels"), entries),
            tr("To show your channels' decisions, the app needs the scope channels:read.") * (channels is None),
            guide.welcome(),
        ]


async def _channels_of(workspace: Workspace, user: str) -> list[str] | None:
    """None if Slack does not say."""
    kinds = "public_channel" + ",private_channel" * workspace.identity.has("groups:read")
    try:
        return [
            each["id"] async for each in workspace.api.paged("users.conversations", "channels", user=user, types=kinds)
        ]
    except Refused:
        return None


async def _states(workspace: Workspace, ids: list[str]) -> list[State]:
    found = []
    for session_id in dict.fromkeys(ids):
        with suppress(NotFound):
            found.append((await workspace.homeroom.sessions.get(session_id)).state)
    return found


def _waits_for(state: State, user: str) -> bool:
    if state.ended or state.is_chat:
        return team.awaits_a_look_back(state) and team.looks_back(state) == user
    if state.handed_to == user:
        return True
    if state.approvals.open_requests:
        has_approved = user in team.endorsements(state, state.approvals.request)
        return user in (state.classroom.approvers or [state.start.by.id]) and not has_approved
    return state.halted and state.start.by.id == user


async def _listed(workspace: Workspace, title: str, states: list[State]) -> str:
    lines = []
    for state in states[:MOST_LINES]:
        link = await workspace.link_to(state.start.channel or "", state.id)
        standing = [
            tr("Say how it turned out") if team.awaits_a_look_back(state) else describe(state),
            verdicts.title(state.verdict) if state.verdict and not state.ended else "",
        ]
        lines.append(
            f"{linked(clip(state.start.question, 80), link)} · {literal(clip(' · '.join(filter(None, standing)), 140))}"
        )
    more = [tr("and {n} more", n=len(states) - MOST_LINES)] if states[MOST_LINES:] else []
    return bullets(title, [*lines, *more])
