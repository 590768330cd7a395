"""Cutting lines into passages that know their place, and passages into the sentences by which they are found."""

import re
from collections.abc import Iterable, Iterator

from orchestration.files.formats.content import Passage
from orchestration.text import words
from orchestration.text.language import tr, tr_count

# In characters. Past the first, a passage ends with its sentence; it never gets much past the second.
USUAL, LONGEST = 260, 480
SHORTEST_SENTENCE = 40
# A page, line or row number, with its text.
Line = tuple[int, str]
# A sentence, or else as many words as fit.
_PIECE = re.compile(
    rf".{{1,{LONGEST - 2}}}?(?:[.!?] |[。！？]|\Z)|.{{{USUAL},{LONGEST - 1}}}\s|.{{1,{LONGEST}}}",
    re.DOTALL,
)
_SENTENCE_END = re.compile(r"(?<=[.!?])[ \t]+(?=[^a-z])|(?<=[。！？])|\n+")
_WRAPPED = re.compile(r"(?<=[a-z,])\n *(?=[a-z]+[ ,.])")


def split(lines: Iterable[Line], unit: str, *, place: str = "{}", lead: str = "") -> list[Passage]:
    """`unit` is what the lines are numbered in. `lead` starts each passage that lacks it, as a table's header does."""
    passages, (one, several) = [], _spans(unit)
    for first, last, text in _packed(lines):
        span = (one if first == last else several).format(first=first, last=last)
        if text := words.clean(text):
            passages.append(Passage(place.replace("{}", span, 1), last, text if lead in text else f"{lead}\n{text}"))
    return passages


def _spans(unit: str) -> tuple[str, str]:
    return {
        "line": (tr("line {first}"), tr("lines {first}–{last}")),
        "row": (tr("row {first}"), tr("rows {first}–{last}")),
        "paragraph": (tr("paragraph {first}"), tr("paragraphs {first}–{last}")),
        # A passage never runs over one of these.
        "page": (tr("page {first}"), ""),
        "slide": (tr("slide {first}"), ""),
        "part": (tr("part {first}"), ""),
        "message": (tr("message {first}"), ""),
    }[unit]


def extent(number: int, unit: str) -> str:
    return {
        "line": tr_count("{n} line", "{n} lines", number),
        "row": tr_count("{n} row", "{n} rows", number),
        "paragraph": tr_count("{n} paragraph", "{n} paragraphs", number),
        "page": tr_count("{n} page", "{n} pages", number),
        "slide": tr_count("{n} slide", "{n} slides", number),
        "message": tr_count("{n} message", "{n} messages", number),
    }[unit]


def sentences(text: str) -> list[str]:
    """Or rows, or a log's lines. One that is too short to mean much goes with the next."""
    found: list[str] = []
    for sentence in filter(str.strip, _SENTENCE_END.split(_WRAPPED.sub(" ", text))):
        if found and len(found[-1]) < SHORTEST_SENTENCE:
            found[-1] += f" {sentence}"
        else:
            found.append(sentence)
    return found


def _packed(lines: Iterable[Line]) -> Iterator[tuple[int, int, str]]:
    text, first, last = "", 0, 0
    for number, line in lines:
        if not line.strip():
            text += "\n" if text and not text.endswith("\n") else ""
            continue
        for place, piece in enumerate([line] if len(line) <= USUAL else _PIECE.findall(line)):
            at_a_break = len(text) >= USUAL and text.rstrip(" ").endswith(tuple(".!?。！？\n"))
            if text and (at_a_break or len(text) + len(piece) > LONGEST):
                yield first, last, text
                text = ""
            first, last = first if text else number, number
            text += f"\n{piece}" if text and not place else piece
    if text:
        yield first, last, text
