"""Writing Markdown in which text from people and models cannot take over the page."""

import html
import re
from collections import Counter
from collections.abc import Iterable
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token

from orchestration.text import words

# HTML is text here. A reference definition is off too: it would swallow a line such as "[1]: see the docs".
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"]).disable("reference")
# Deeper emphasis than this would overflow the stack of whatever renders it.
MOST_NESTING = 20


def parse(markdown: str) -> list[Token]:
    """Markdown drops some text, such as a table's surplus cells. Text that would lose a letter is shown as typed."""
    tokens = _PARSER.parse(markdown)
    shallow = all(child.level < MOST_NESTING for token in tokens for child in token.children or [])
    if shallow and Counter(filter(str.isalpha, html.unescape(markdown))) <= Counter("".join(map(_kept, tokens))):
        return tokens
    return _PARSER.parse("  \n".join(map(literal, markdown.splitlines())))


def _kept(token: Token) -> str:
    address = unquote(str(token.attrs.get("href") or token.attrs.get("src") or ""))
    language = token.info if re.fullmatch(r"[a-z0-9+#-]{1,15}", token.info) else ""
    return address + language + ("".join(map(_kept, token.children)) if token.children else token.content)


def literal(text: str) -> str:
    """A name or a person's words, shown as typed."""
    return _no_block(re.sub(r"[\\`*_\[\]<>~|&]", r"\\\g<0>", words.one_line(text)))


def inline(text: str) -> str:
    """A model's sentence: its emphasis and code are kept, but it stays on its line."""
    return _no_block(words.one_line(text))


def linked(text: str, address: str | None) -> str:
    return f"[{literal(text)}]({address})" if address else literal(text)


def _no_block(text: str) -> str:
    return re.sub(r"^(\d*)((?<=\d)[.)](?= )|(?<!\d)(?:[#>+-]|\*(?= |$)|```|~~~))", r"\1\\\2", text)


def bullets(title: str, items: Iterable[str]) -> str:
    listed = "\n".join(f"- {item}" for item in items)
    return f"**{title}**\n{listed}" if listed else ""


def paragraphs(*parts: str | None) -> str:
    return "\n\n".join(filter(None, parts))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
