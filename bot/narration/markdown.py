"""Homeroom's own Markdown. Any CommonMark reader shows it alike, so every surface and export can share it.

Text from people goes in through `literal`, and text from models through `written.written` or `written.inline`.
"""

import re
from collections.abc import Iterable

from markdown_it import MarkdownIt
from markdown_it.token import Token

from orchestration.text import words

WEB_ADDRESS = r"https?://[!#-'*-;=?-Z_a-z~]{1,2000}(?<![.,;:!?'*])"


class _Parser(MarkdownIt):
    def normalizeLinkText(self, link: str) -> str:
        """An address is shown as it is, not decoded."""
        return link


_PARSER = _Parser("commonmark", {"html": False}).enable(["strikethrough", "table"]).disable("reference")


def parse(markdown: str) -> list[Token]:
    return _PARSER.parse(markdown)


def literal(text: str) -> str:
    """A name or a person's words, shown as typed."""
    return no_block(escaped(words.one_line(text)))


def escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>~|&]|(?<!\S)#(?=#*$)", r"\\\g<0>", text)


def no_block(line: str) -> str:
    """An escaped line that cannot start a list or a heading."""
    return re.sub(r"^(\d*)((?<=\d)[.)](?=\s|$)|(?<!\d)[#+=-])", r"\1\\\2", line)


def fenced(code: str, language: str = "") -> str:
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", code)))
    return f"{fence}{language}\n{code}\n{fence}"


def quoted(markdown: str) -> str:
    return "\n".join(f"> {line}" for line in markdown.split("\n"))


def linked(text: str, address: str | None) -> str:
    return f"[{literal(text)}]({address})" if address else literal(text)


def bullets(title: str, items: Iterable[str]) -> str:
    listed = "\n".join(f"- {item}" for item in items)
    return f"**{title}**\n{listed}" if listed else ""


def paragraphs(*parts: str | None) -> str:
    return "\n\n".join(filter(None, parts))
