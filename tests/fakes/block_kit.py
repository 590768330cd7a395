"""Slack's rules for blocks, and reading a message as a person would."""

import re

from slack_sdk.errors import SlackObjectFormationError
from slack_sdk.models.blocks import Block

_ALWAYS_THERE = ("details", "more")
_CHILDREN = {
    "rich_text": {"rich_text_section", "rich_text_list", "rich_text_quote", "rich_text_preformatted"},
    "rich_text_list": {"rich_text_section"},
    "rich_text_section": {"text", "link", "emoji", "user"},
    "rich_text_quote": {"text", "link"},
    "rich_text_preformatted": {"text", "link"},
}


def nodes(value):
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from nodes(child)


def problem(blocks, most=50):
    if not 0 < len(blocks) <= most:
        return f"{len(blocks)} blocks"
    for node in nodes(blocks):
        kind = node.get("type")
        if node.get("text") == "" or node.get("elements") == [] or node.get("options") == []:
            return f"empty {kind}"
        if kind in _CHILDREN and any(child["type"] not in _CHILDREN[kind] for child in node["elements"]):
            return f"wrong child in {kind}"
        if kind == "actions" and len({e["action_id"] for e in node["elements"]}) < len(node["elements"]):
            return "repeated action_id"
        if "value" in node and len(node["text"]["text"]) > 75:
            return "label too long"
    try:
        for block in blocks:
            Block.parse(block).to_dict()
    except SlackObjectFormationError as error:
        return str(error)
    return None


def notified(message):
    """Whom Slack would notify."""
    parsed = [message.get("text", ""), *(n["text"] for n in nodes(message.get("blocks")) if n.get("type") == "mrkdwn")]
    found = [mention for text in parsed for mention in re.findall(r"<[@!]([^>|]+)", text)]
    if message.get("parse") == "full" or message.get("link_names"):
        found += re.findall(r"@(here|channel|everyone)", message.get("text", ""))
    elements = (node for node in nodes(message.get("blocks")) if node.get("type") in ("user", "broadcast"))
    return found + [element.get("user_id") or element["range"] for element in elements]


def words(message):
    """What the message shows, without its buttons."""
    shown = [block for block in message.get("blocks") or [] if block["type"] != "actions"]
    lines = ("".join(n["text"] for n in nodes(block) if isinstance(n.get("text"), str)) for block in shown)
    return "\n".join(lines) or message.get("text", "")


def controls(message):
    """The buttons and menus that act on a session, by label."""
    return {label: each for label, each in buttons(message).items() if each["action_id"] not in _ALWAYS_THERE}


def buttons(message):
    elements = (e for block in message.get("blocks") or [] if block["type"] == "actions" for e in block["elements"])
    return {
        (element.get("text") or element.get("placeholder") or {"text": "…"})["text"]: element for element in elements
    }
