"""Markdown to Slack's `rich_text`, whose text Slack never parses, so nothing in it can notify anyone."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from markdown_it.tree import SyntaxTreeNode

from bot.narration.markdown import WEB_ADDRESS, parse
from bot.slack.client.api import Json

# Slack folds or cuts messages that are much longer than this.
MESSAGE_CHARACTERS = 3500

_STYLES = {"strong": "bold", "em": "italic", "s": "strike", "code_inline": "code"}
_ADDRESS = re.compile(f"({WEB_ADDRESS})")


@dataclass(frozen=True)
class _Run:
    text: str
    styles: frozenset[str] = frozenset()
    url: str | None = None


@dataclass(frozen=True)
class _Piece:
    """A paragraph, list item, quote or code block. Slack has no deeper nesting than a list's indent."""

    kind: Literal["section", "item", "quote", "preformatted"]
    runs: tuple[_Run, ...]
    indent: int = 0
    number: int | None = None

    @property
    def text(self) -> str:
        return "".join(run.text for run in self.runs)


def messages(markdown: str) -> list[Json]:
    """One `rich_text` block for each message that the text needs."""
    pages: list[list[_Piece]] = [[]]
    room = MESSAGE_CHARACTERS
    for piece in _pieces(markdown):
        while piece.text:
            if len(piece.text) > room and (len(piece.text) <= MESSAGE_CHARACTERS or room < MESSAGE_CHARACTERS / 4):
                pages.append([])
                room = MESSAGE_CHARACTERS
            head, piece = _split(piece, room)
            pages[-1].append(head)
            room = 0 if piece.text else room - len(head.text) - 2
    return [_block(page) for page in pages]


def block(markdown: str) -> Json:
    """For text that is known to be short."""
    return _block(_pieces(markdown))


def plain_text(node: Json) -> str:
    if "elements" not in node:
        return str(node.get("text", ""))
    inline = node["type"] not in ("rich_text", "rich_text_list")
    return ("" if inline else "\n").join(map(plain_text, node["elements"])).strip("\n")


def _pieces(markdown: str) -> list[_Piece]:
    found = [piece for piece in _walk(SyntaxTreeNode(parse(markdown)), 0, False) if piece.text.strip()]
    return found or [_Piece("section", (_Run(markdown),))]


def _walk(parent: SyntaxTreeNode, depth: int, quoted: bool) -> Iterator[_Piece]:
    for node in parent.children:
        match node.type:
            case "paragraph" | "heading":
                styles = frozenset(["bold"] if node.type == "heading" else [])
                yield _Piece("quote" if quoted else "section", tuple(_runs(node, styles, None)))
            case "fence" | "code_block":
                yield _Piece("preformatted", (_Run(node.content.rstrip("\n")),))
            case "table":
                yield _Piece("preformatted", (_Run(_table(node)),))
            case "blockquote":
                yield from _walk(node, depth, True)
            case "bullet_list" | "ordered_list":
                for number, item in enumerate(node.children, start=int(node.attrs.get("start", 1))):
                    inside = list(_walk(item, depth + 1, False))
                    if inside and inside[0].kind == "section":
                        ordinal = number if node.type == "ordered_list" else None
                        inside[0] = replace(inside[0], kind="item", indent=min(depth, 6), number=ordinal)
                    yield from inside


def _runs(parent: SyntaxTreeNode, styles: frozenset[str], url: str | None) -> Iterator[_Run]:
    for node in parent.children:
        inner = styles | {_STYLES[node.type]} if node.type in _STYLES else styles
        if node.type in ("softbreak", "hardbreak"):
            yield _Run("\n")
        elif node.type in ("link", "image"):
            target = str(node.attrs.get("href") or node.attrs.get("src") or "")
            if node.markup == "autolink":
                yield _Run(node.children[0].content, inner, node.children[0].content)
            elif _ADDRESS.fullmatch(target):
                yield from list(_runs(node, inner, target)) or [_Run(target, inner, target)]
            else:
                yield from (*_runs(node, inner, url), _Run(f" ({target})", inner))
        elif node.children:
            yield from _runs(node, inner, url)
        elif url or node.type == "code_inline":
            yield _Run(node.content, inner, url)
        else:  # Slack does not link a bare address in rich text by itself.
            parts = enumerate(_ADDRESS.split(node.content))
            yield from (_Run(part, inner, part if index % 2 else None) for index, part in parts)


def _table(table: SyntaxTreeNode) -> str:
    rows = [
        ["".join(run.text for run in _runs(cell, frozenset(), None)) for cell in row.children]
        for part in table.children
        for row in part.children
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _split(piece: _Piece, room: int) -> tuple[_Piece, _Piece]:
    """What fits, ending at a line or a word where possible, and the rest."""
    text, cut = piece.text, room
    if len(text) > room:
        breaks = (text.rfind(mark, room // 2, room) + 1 for mark in ("\n", "。", " "))
        cut = next(filter(None, breaks), room)
    head, tail = [], []
    for run in piece.runs:
        head.append(replace(run, text=run.text[: max(cut, 0)]))
        tail.append(replace(run, text=run.text[max(cut, 0) :]))
        cut -= len(run.text)
    rest_kind = "section" if piece.kind == "item" else piece.kind
    return replace(piece, runs=tuple(head)), _Piece(rest_kind, tuple(tail))


def _block(pieces: list[_Piece]) -> Json:
    elements: list[Json] = []
    for before, piece in zip([None, *pieces], pieces, strict=False):
        runs = [_element(run) for run in piece.runs if run.text]
        if piece.kind == "item":
            style = "bullet" if piece.number is None else "ordered"
            number_before = piece.number and piece.number - 1
            if not (before and (before.kind, before.indent, before.number) == ("item", piece.indent, number_before)):
                offset = {"offset": piece.number - 1} if piece.number and piece.number > 1 else {}
                elements.append(
                    {"type": "rich_text_list", "style": style, "indent": piece.indent, "elements": []} | offset
                )
            elements[-1]["elements"].append({"type": "rich_text_section", "elements": runs})
        elif before and before.kind == piece.kind != "preformatted":
            elements[-1]["elements"] += [{"type": "text", "text": "\n\n"}, *runs]
        else:
            gap = (
                [{"type": "text", "text": "\n"}] if before and before.kind == "item" and piece.kind == "section" else []
            )
            elements.append({"type": f"rich_text_{piece.kind}", "elements": gap + runs})
    return {"type": "rich_text", "elements": elements}


def _element(run: _Run) -> Json:
    element: Json = (
        {"type": "link", "url": run.url, "text": run.text} if run.url else {"type": "text", "text": run.text}
    )
    return element | ({"style": dict.fromkeys(sorted(run.styles), True)} if run.styles else {})
