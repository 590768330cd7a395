"""Writing Markdown in which text from people and models cannot take over the page."""

import re
from collections.abc import Iterable

from markdown_it import MarkdownIt

from orchestration.text import words

# HTML is text here. A reference definition is off too: it would swallow a line such as "[1]: see the docs".
PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"]).disable("reference")


def literal(text: str) -> str:
    """A name or a person's words, shown as typed."""
    return _no_block(re.sub(r"[\\`*_\[\]<>~|&]", r"\\\g<0>", words.one_line(text)))


def inline(text: str) -> str:
    """A model's sentence: its emphasis and code are kept, but it stays on its line."""
    return _no_block(words.one_line(text))


def _no_block(text: str) -> str:
    return re.sub(r"^(\d*)((?<=\d)[.)](?= )|(?<!\d)(?:[#>+-]|\*(?= )|```|~~~))", r"\1\\\2", text)


def bullets(title: str, items: Iterable[str]) -> str:
    listed = "\n".join(f"- {item}" for item in items)
    return f"**{title}**\n{listed}" if listed else ""


def paragraphs(*parts: str | None) -> str:
    return "\n\n".join(filter(None, parts))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
