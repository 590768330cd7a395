"""Small Block Kit pieces, and the one way in which blocks become a message."""

import html

from bot.slack.client.api import Json
from bot.slack.views import rich_text
from orchestration.text.language import tr
from orchestration.text.words import clip

# In one menu.
MOST_OPTIONS = 100


def plain(text: str, limit: int = 75) -> Json:
    return {"type": "plain_text", "text": clip(text, limit), "emoji": False}


def context(text: str) -> Json:
    return {"type": "context", "elements": [plain(text, 2000)]}


def line(*elements: Json) -> Json:
    return {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": list(elements)}]}


def text(content: str, *, bold: bool = False) -> Json:
    return {"type": "text", "text": content} | ({"style": {"bold": True}} if bold else {})


def option(label: str, value: str) -> Json:
    return {"text": plain(label), "value": value}


def button(name: str, label: str, value: str) -> Json:
    return {"type": "button", "action_id": name, "text": plain(label), "value": value}


def actions(*elements: Json) -> Json:
    return {"type": "actions", "elements": list(elements)}


def confirm(title: str, consequence: str, verb: str) -> Json:
    return {
        "title": plain(title),
        "text": plain(consequence, 300),
        "confirm": plain(verb),
        "deny": plain(tr("Cancel")),
    }


def message(blocks: list[Json]) -> Json:
    """The fallback `text` shows in notifications, and is the one field in which Slack would find mentions."""
    said = "\n".join(rich_text.plain_text(block) for block in blocks if block["type"] == "rich_text")
    # An edit may have 4,000 bytes of it.
    escaped = html.escape(said or "Homeroom", quote=False).encode(errors="replace")[:3900].decode(errors="ignore")
    return {"blocks": blocks, "text": escaped, "parse": "none", "link_names": False}


def notice(content: str) -> Json:
    """A message of plain words."""
    return message([line(text(content[: rich_text.MESSAGE_CHARACTERS]))])
