"""A message's words, wherever Slack has put them. They come out in Slack's markup, as its `text` does."""

import html
import re

from bot.slack.client.api import Json

MESSAGE_LINK = re.compile(r"https://[\w.-]+\.slack(?:-gov)?\.com/archives/(\w+)/p(\d+)(\d{6})")
_MENTIONS = {"user": "<@{user_id}>", "channel": "<#{channel_id}>", "emoji": ":{name}:", "broadcast": "@{range}"}
_RUNS_ON = ("rich_text_section", "rich_text_quote", "rich_text_preformatted")
_CONTROLS = ("actions", "button", "input")


def own(message: Json) -> str:
    """What its author typed."""
    return message.get("text") or _joined([b for b in message.get("blocks", []) if b.get("type") == "rich_text"])


def whole(message: Json) -> str:
    """With an app's blocks, pasted tables and forwards. An app's `text` is often only a summary of its blocks."""
    parts = [own(message), beside_the_text(message)]
    parts += [f"(forwarding {author_of(each)}) {of_attachment(each)}" for each in forwards(message)]
    return "\n".join(filter(None, parts))


def beside_the_text(message: Json) -> str:
    """Without the previews that Slack adds for links."""
    said = own(message)
    is_typed = not message.get("bot_id")
    blocks = (
        _words(block) for block in message.get("blocks", []) if not (is_typed and block.get("type") == "rich_text")
    )
    previews = {"is_share", "is_msg_unfurl", "from_url", "original_url", "is_app_unfurl", "app_unfurl_url"}
    attached = (of_attachment(each) for each in message.get("attachments", []) if not each.keys() & previews)
    return "\n".join(part for part in (*blocks, *attached) if part and part not in said)


def forwards(message: Json) -> list[Json]:
    """The preview of a link that its author wrote is none: whether that may be read is decided by the link."""
    linked = set(MESSAGE_LINK.findall(own(message)))
    shared = (each for each in message.get("attachments", []) if each.get("is_share") or each.get("is_msg_unfurl"))
    return [each for each in shared if not linked.intersection(MESSAGE_LINK.findall(each.get("from_url", "")))]


def author_of(forward: Json) -> str:
    return str(forward.get("author_name") or forward.get("author_subname") or "someone")


def files_in(message: Json) -> list[Json]:
    """Its own and its forwards', without those that have been deleted."""
    found = (file for each in (message, *forwards(message)) for file in each.get("files") or [])
    return [file for file in found if file.get("mode") != "tombstone"]


def of_attachment(attachment: Json) -> str:
    fields = (f"{field.get('title', '')}: {field.get('value', '')}" for field in attachment.get("fields") or [])
    shared = [block for each in attachment.get("message_blocks", []) for block in each["message"].get("blocks", [])]
    blocks = [
        *attachment.get("blocks", []),
        *(b for b in shared if not attachment.get("text") or b["type"] != "rich_text"),
    ]
    parts = [*(attachment.get(key) for key in ("pretext", "title", "text")), *fields, _joined(blocks)]
    # A forward may hold an alert in turn.
    parts += map(of_attachment, attachment.get("attachments", []))
    return "\n".join(dict.fromkeys(filter(None, parts))) or str(attachment.get("fallback", ""))


def _joined(nodes: list[Json], between: str = "\n") -> str:
    return between.join(filter(None, map(_words, nodes)))


def _words(node: Json | None) -> str:
    if not node or (kind := node.get("type", "")) in _CONTROLS:
        return ""
    if "rows" in node:
        return "\n".join(" | ".join(map(_words, row)) for row in node["rows"])
    if kind in _MENTIONS:
        return _MENTIONS[kind].format_map(node)
    if kind == "link":
        return f"<{node['url']}|{html.escape(node['text'], quote=False)}>" if node.get("text") else f"<{node['url']}>"
    if isinstance(text := node.get("text", node.get("value", node.get("fallback"))), str | int | float):
        return str(text) if kind == "mrkdwn" else html.escape(str(text), quote=False)
    inside = [node.get("title"), text, *node.get("fields", []), *node.get("elements", [])]
    return _joined([each for each in inside if isinstance(each, dict)], "" if kind in _RUNS_ON else "\n")
