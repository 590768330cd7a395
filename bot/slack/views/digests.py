"""A digest as a few messages, and all of it in pages that one person reads."""

from bot.digests.content import MOST_IN_FULL, Digest
from bot.narration.markdown import bullets, paragraphs
from bot.slack.client.api import Json
from bot.slack.views import blocks, rich_text

ACTION_ID = "whole_digest"
MOST_MESSAGES, LINES_A_PAGE = 3, 100


def messages(digest: Digest, notice_id: str) -> list[Json]:
    """Each section is shortened until they fit."""
    for most in range(MOST_IN_FULL, 0, -1):
        parts = (
            bullets(each.title, [*(line() for line in each.lines[:most]), *_more(len(each.lines) - most)])
            for each in digest.sections
        )
        if len(pages := [[page] for page in rich_text.messages(paragraphs(digest.heading, *parts))]) <= MOST_MESSAGES:
            break
    if any(each.lines[most:] for each in digest.sections):
        pages[-1].append(blocks.actions(blocks.button(ACTION_ID, "See all of it", f"0/{notice_id}")))
    return [*map(blocks.message, pages)]


def page(digest: Digest | None, notice_id: str, start: int) -> Json:
    lines = [(each.title, line) for each in (digest.sections if digest else []) for line in each.lines]
    shown: dict[str, list[str]] = {}
    for title, line in lines[start : start + LINES_A_PAGE]:
        shown.setdefault(title, []).append(line())
    content = rich_text.messages(paragraphs(*map(bullets, shown, shown.values())) or "Nothing of it is left.")
    if left := len(lines[start + LINES_A_PAGE :]):
        content.append(blocks.actions(blocks.button(ACTION_ID, f"{left} more", f"{start + LINES_A_PAGE}/{notice_id}")))
    return {"type": "modal", "title": blocks.plain("Digest"), "blocks": content}


def _more(count: int) -> list[str]:
    return [f"and {count} more"] if count > 0 else []
