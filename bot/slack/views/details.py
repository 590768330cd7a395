"""The form behind Details: the whole verdict, and then every turn in full."""

from bot.slack.client.api import Json
from bot.slack.views import blocks, rich_text
from orchestration.text.language import tr

# A form may have 250 KB.
MOST_PAGES = 15


def modal(markdown: str, link: str | None, session_id: str) -> Json:
    pages = rich_text.messages(markdown)
    top = []
    if link:
        opener = {"type": "link", "url": link, "text": tr("Open it in the web view")}
        top.append(blocks.line(opener, blocks.text(" " + tr("(for you, read-only, for an hour)"))))
    rest = [blocks.context(tr("It goes on. /homeroom export {id} gives all of it.", id=session_id))] * bool(
        pages[MOST_PAGES:]
    )
    hint = blocks.context(tr("/homeroom export {id} posts this as a file.", id=session_id))
    return {
        "type": "modal",
        "title": blocks.plain(tr("Details")),
        "blocks": [*top, *pages[:MOST_PAGES], *(rest or [hint])],
    }
