"""The Slack app that Homeroom needs, and whether the installed one matches it."""

import json
from urllib.parse import quote

from bot.slack.client.api import Identity, Json, Refused, SlackApi, SlackError
from orchestration.base.errors import Refusal

COMMAND = "/homeroom"
SCOPES = (
    "commands",
    "chat:write",
    "chat:write.customize",
    "channels:history",
    "groups:history",
    "reactions:write",
    "users:read",
)
# Everything else works without these. Each is given with what it is for.
FURTHER_SCOPES = {
    "files:read": "reading files",
    "files:write": "posting files",
    "channels:read": "links to other channels, and the Home tab",
    "groups:read": "private channels, in those links and in the Home tab",
    "im:history": "direct messages",
    "im:write": "sending admins each warning exactly once",
}
EVENTS = (
    "message.channels",
    "message.groups",
    "message.im",
    "file_deleted",
    "app_home_opened",
    "member_joined_channel",
)
SHORTCUT = "ask_about_thread"
BOT_TOKEN_PLACE = "the Bot User OAuth Token (xoxb-…) from the app's Install App page"
APP_TOKEN_PLACE = "an App-Level Token (xapp-…) with the scope connections:write from the app's Basic Information page"


def manifest(public_url: str | None) -> Json:
    """Socket Mode, or with a public address HTTP mode."""
    events_url = f"{public_url.rstrip('/').removesuffix('/slack/events')}/slack/events" if public_url else None
    request_url = {"request_url": events_url} if events_url else {}
    command = {
        "command": COMMAND,
        "description": "Have AI agents debate a question",
        "usage_hint": "QUESTION, or help",
        "should_escape": True,
    }
    return {
        "display_information": {"name": "Homeroom", "description": "AI agents debate your team's questions"},
        "features": {
            "app_home": {
                "home_tab_enabled": True,
                "messages_tab_enabled": True,
                "messages_tab_read_only_enabled": False,
            },
            "bot_user": {"display_name": "Homeroom", "always_online": True},
            "shortcuts": [
                {
                    "name": "Ask Homeroom",
                    "type": "message",
                    "callback_id": SHORTCUT,
                    "description": "Start a session with this thread as context",
                }
            ],
            "slash_commands": [command | ({"url": events_url} if events_url else {})],
        },
        "oauth_config": {"scopes": {"bot": [*SCOPES, *FURTHER_SCOPES]}},
        "settings": {
            "event_subscriptions": {"bot_events": [*EVENTS], **request_url},
            "interactivity": {"is_enabled": True, **request_url},
            "socket_mode_enabled": events_url is None,
        },
    }


def creation_link(public_url: str | None) -> str:
    compact = json.dumps(manifest(public_url), separators=(",", ":"))
    return f"https://api.slack.com/apps?new_app=1&manifest_json={quote(compact, safe='')}"


def what_to_add(identity: Identity) -> str | None:
    """For an app that was made from an earlier manifest. Slack does not tell which events an app has."""
    if not (missing := [f"{scope} (for {use})" for scope, use in FURTHER_SCOPES.items() if not identity.has(scope)]):
        return None
    return (
        f"Some features are off until the Slack app has the scopes {', '.join(missing)}. Add them, check that it "
        f"subscribes to the bot events {', '.join(EVENTS)}, turn on its Home tab and its messages under App Home, "
        "and reinstall it."
    )


async def check_bot_token(api: SlackApi) -> Identity:
    _check_shape("SLACK_BOT_TOKEN", api, "xoxb-", BOT_TOKEN_PLACE)
    try:
        identity = await api.identify()
    except SlackError as error:
        raise _explain(error, "SLACK_BOT_TOKEN", api, BOT_TOKEN_PLACE) from None
    # Without chat:write.customize Slack reports no error, and every agent posts under the app's name.
    if missing := [scope for scope in SCOPES if not identity.has(scope)]:
        raise Refusal(
            f"The Slack app lacks the scopes {', '.join(missing)}. "
            "Add them under OAuth & Permissions, Bot Token Scopes, then reinstall the app."
        )
    return identity


async def check_app_token(api: SlackApi) -> None:
    _check_shape("SLACK_APP_TOKEN", api, "xapp-", APP_TOKEN_PLACE)
    try:
        await api.call_patiently("apps.connections.open")
    except SlackError as error:
        raise _explain(error, "SLACK_APP_TOKEN", api, APP_TOKEN_PLACE) from None


def _check_shape(variable: str, api: SlackApi, prefix: str, place: str) -> None:
    token = api.client.token or ""
    if not (token.startswith(prefix) and token.isascii() and token.isprintable()):
        raise Refusal(f"{variable} is not a token that starts with {prefix}. Use {place}.")


def _explain(error: SlackError, variable: str, api: SlackApi, place: str) -> Refusal:
    if isinstance(error, Refused):
        return Refusal(f"Slack did not accept {variable} ({error.code}). Use {place}.")
    return Refusal(f"Slack cannot be reached at {api.client.base_url} ({error}). Check the network and SLACK_API_URL.")
