"""The Bolt app, which serves both transports. A listener acknowledges only after its write is on disk."""

import logging
import re
from collections.abc import Awaitable, Callable
from contextlib import nullcontext, suppress

from slack_bolt.async_app import AsyncAck, AsyncApp
from slack_bolt.authorization import AuthorizeResult
from slack_sdk.web.async_client import AsyncWebClient

from bot.slack.client.api import Json, SlackError
from bot.slack.client.manifest import SHORTCUT
from bot.slack.client.people import LookupFailed, readable
from bot.slack.inbound import (
    changes,
    classroom_commands,
    clicks,
    commands,
    digest_command,
    home,
    launch,
    memory_commands,
    mentions,
    owning,
    replies,
)
from bot.slack.views import blocks, digests, forms
from bot.slack.workspace import Workspace
from orchestration.base.errors import Refusal
from orchestration.log.events import Person
from orchestration.models.errors import ProviderError
from orchestration.text.language import language_in, spoken, tr
from storage.database import StorageError

logger = logging.getLogger(__name__)

_TOLD = (Refusal, LookupFailed, ProviderError, SlackError, StorageError)
_FORMS: dict[str, Callable[[Workspace, Person, Json], Awaitable[Json | None]]] = {
    "launch": launch.on_launch_form,
    "forget": memory_commands.on_forget_form,
    "new_classroom": classroom_commands.on_first_form,
    "save_classroom": classroom_commands.on_save_form,
    "brief": commands.on_brief_form,
    "send_back": clicks.on_decision_form,
    "reject": clicks.on_decision_form,
    **dict.fromkeys(owning.FORMS, owning.on_form),
}
_CLICKS: dict[str, Callable[[Workspace, Person, Json], Awaitable[None]]] = {
    "|".join(clicks.ACTION_IDS): clicks.on_click,
    "|".join(owning.ACTION_IDS): owning.on_click,
    digests.ACTION_ID: digest_command.on_see_all,
}


def bolt_app(workspace: Workspace) -> AsyncApp:
    identity, right_of_way = workspace.identity, workspace.homeroom.database.right_of_way

    # With a token of its own, Bolt would call auth.test, and acknowledge and drop any request for which that fails.
    async def authorize() -> AuthorizeResult:
        return AuthorizeResult(enterprise_id=identity.enterprise_id, team_id=identity.team_id)

    # Bolt warns that it ignores SLACK_BOT_TOKEN, which is what we want of it.
    logging.getLogger("slack_bolt").setLevel(logging.ERROR)
    app = AsyncApp(
        name="homeroom",  # Or Bolt reads the source of the whole call stack to find one.
        logger=logging.getLogger("slack_bolt"),
        client=AsyncWebClient(),
        authorize=authorize,
        signing_secret=workspace.homeroom.settings.slack_signing_secret,
        request_verification_enabled=workspace.homeroom.settings.slack_signing_secret is not None,
        process_before_response=True,
        ignoring_self_events_enabled=False,  # Our own posts' echoes reveal doubles.
    )

    # Any name, since a workspace may have installed the command under another.
    @app.command(re.compile(".*"))
    async def command(ack: AsyncAck, body: Json) -> None:
        spoken.set(language_in((body.get("text") or "")[:500]))
        try:
            with right_of_way.claimed():
                answer = await commands.on_command(workspace, await workspace.people.authorize(body["user_id"]), body)
        except _TOLD as error:
            answer = blocks.notice(_for_person(error))
            # Slack has cleared the message box by now, so the text is handed back.
            if typed := body.get("text"):
                answer["blocks"] += [
                    blocks.line(blocks.text(tr("You typed: {typed}", typed=readable(typed[:12000], {}))))
                ]
        await (ack(answer) if answer else ack())

    @app.shortcut(SHORTCUT)
    @app.action(re.compile(f"^(?:{'|'.join(_CLICKS)})$"))
    async def click(ack: AsyncAck, body: Json) -> None:
        pressed = body["actions"][0]["action_id"] if "actions" in body else ""
        handle = next((each for ids, each in _CLICKS.items() if re.fullmatch(ids, pressed)), launch.on_shortcut)
        try:
            with right_of_way.claimed():
                await handle(workspace, await workspace.people.authorize(body["user"]["id"]), body)
        except _TOLD as error:
            whisper = workspace.api.whisper(
                blocks.notice(_for_person(error)),
                response_url=body.get("response_url"),
                channel=body.get("channel", {}).get("id", ""),
                user=body["user"]["id"],
                thread=body.get("container", {}).get("thread_ts"),
            )
            workspace.later(whisper)
        await ack()

    @app.action(re.compile(f"^(?:{'|'.join([*forms.COST_FIELDS, *classroom_commands.ACTION_IDS])})$"))
    async def form_change(ack: AsyncAck, body: Json) -> None:
        with suppress(*_TOLD):  # Submitting the form says what is wrong.
            by = await workspace.people.authorize(body["user"]["id"])
            action_id = body["actions"][0]["action_id"]
            if action_id in forms.COST_FIELDS:
                await launch.on_launch_form_change(workspace, by, body["view"])
            else:
                await classroom_commands.on_button(workspace, by, action_id, body["view"])
        await ack()

    @app.view(re.compile(f"^(?:{'|'.join(_FORMS)})$"))
    async def form(ack: AsyncAck, body: Json, view: Json) -> None:
        try:
            with right_of_way.claimed():
                by = await workspace.people.authorize(body["user"]["id"])
                answer = await _FORMS[view["callback_id"]](workspace, by, view)
        except _TOLD as error:  # The form stays open, with its text.
            await ack(response_action="errors", errors={forms.TEXT: _for_person(error)})
        else:
            await ack(**answer or {})

    # An error here goes unacknowledged, which makes Slack deliver the event again.
    @app.event(re.compile(".*"))
    async def event(event: Json) -> None:
        if event["type"] == "message":
            with nullcontext() if event.get("bot_id") else right_of_way.claimed():
                await replies.on_message(workspace, event)
        elif event["type"] == "app_home_opened" and event.get("tab") == "home":
            workspace.later(home.publish(workspace, event["user"]))
        elif event["type"] == "member_joined_channel" and event["user"] == identity.user_id:
            await mentions.on_joined(workspace, event["channel"])
        elif event["type"] == "file_deleted":
            await changes.on_file_deleted(workspace, event["file_id"])

    @app.error
    async def failed(error: Exception) -> None:
        expected = isinstance(error, (*_TOLD, TimeoutError))
        logger.error("A request from Slack was not acknowledged: %s", error, exc_info=None if expected else error)

    return app


def _for_person(error: Exception) -> str:
    if isinstance(error, StorageError):
        logger.error("%s", error)
        return tr("Homeroom could not save that, so nothing was done. Tell whoever runs it; its log has the cause.")
    if isinstance(error, SlackError):
        return tr("Slack did not open the form ({error}). Please try again.", error=error)
    return str(error)
