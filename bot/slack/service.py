"""Starting and stopping the Slack side."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial

import aiohttp
from slack_bolt.async_app import AsyncApp

from bot.app.access import Access
from bot.app.settings import Settings
from bot.app.wiring import Homeroom
from bot.slack.client import manifest
from bot.slack.client.api import Identity, SlackApi, http_session
from bot.slack.client.outbox import Outbox
from bot.slack.client.people import People
from bot.slack.client.socket_mode import Socket
from bot.slack.client.timing import Timing
from bot.slack.inbound.catching_up import CatchUp
from bot.slack.inbound.listeners import bolt_app
from bot.slack.outbound import fetching
from bot.slack.workspace import Workspace
from orchestration.base.errors import Refusal

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class SlackService:
    workspace: Workspace
    app: AsyncApp
    catch_up: CatchUp
    # None in HTTP mode.
    socket: Socket | None


async def check_tokens(settings: Settings, http: aiohttp.ClientSession) -> tuple[SlackApi, Identity]:
    if not settings.slack_bot_token or not (settings.slack_app_token or settings.slack_signing_secret):
        raise Refusal(
            "Slack is not set up. Run `homeroom init`, or set SLACK_BOT_TOKEN "
            "with SLACK_APP_TOKEN (Socket Mode) or SLACK_SIGNING_SECRET (HTTP mode)."
        )
    api = SlackApi(settings.slack_bot_token, settings.slack_api_url, http)
    identity = await manifest.check_bot_token(api)
    if settings.slack_app_token:
        await manifest.check_app_token(SlackApi(settings.slack_app_token, settings.slack_api_url, http))
    return api, identity


@asynccontextmanager
async def open_workspace(homeroom: Homeroom, timing: Timing, access: Access) -> AsyncIterator[Workspace]:
    """All that it takes to post."""
    async with http_session(timing) as http:
        api, identity = await check_tokens(homeroom.settings, http)
        outbox = Outbox(api, identity, homeroom.database, timing, homeroom.config.slack.posts_per_second)
        people = People(api, identity, homeroom.config, timing)
        workspace = Workspace(homeroom, api, identity, outbox, people, timing, access)
        homeroom.files.fetch = partial(fetching.fetch, workspace)
        try:
            yield workspace
        finally:
            for errand in workspace.errands:
                errand.cancel()


@asynccontextmanager
async def run_slack(homeroom: Homeroom, timing: Timing, access: Access) -> AsyncIterator[SlackService]:
    """Listening too."""
    settings = homeroom.settings
    async with open_workspace(homeroom, timing, access) as workspace, asyncio.TaskGroup() as tasks:
        app, catch_up, socket, identity = bolt_app(workspace), CatchUp(workspace), None, workspace.identity
        running = [tasks.create_task(catch_up.run())]
        if token := settings.slack_app_token:
            socket = Socket(timing)
            workspace.outbox.on_posted = socket.expect_echo
            running.append(tasks.create_task(socket.run(app, token, settings.slack_api_url, catch_up.request)))
        logger.info("Serving %s. Invite @%s to a channel, then type /homeroom", identity.team, identity.user_name)
        if advice := manifest.what_to_add(identity):
            logger.warning("%s", advice)
        try:
            yield SlackService(workspace, app, catch_up, socket)
        finally:
            for task in running:
                task.cancel()
