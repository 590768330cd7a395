"""Word documents, with the numbers that Word draws before clauses, and with changes that are still pending marked."""

import io
import re
from collections.abc import Iterator
from typing import Any

import docx
from docx.oxml import parse_xml
from docx.oxml.ns import qn

from orchestration.files.formats.content import Content
from orchestration.files.formats.documents import pictures_note, under_headings
from orchestration.files.formats.splitting import split
from orchestration.text.language import tr

_ROMAN = dict(zip((100, 90, 50, 40, 10, 9, 5, 4, 1), ("c", "xc", "l", "xl", "x", "ix", "v", "iv", "i"), strict=True))
_PENDING = {"ins": "added", "moveTo": "added", "del": "deleted", "moveFrom": "deleted"}
_CHARACTERS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_REFERRED_TO = {"footnoteReference": "footnote", "endnoteReference": "endnote", "commentReference": "comment"}


def read(_: str, data: bytes) -> Content:
    document = docx.Document(io.BytesIO(data))
    parts: dict[str, list[Any]] = {}
    for relation in document.part.rels.values():
        if not relation.is_external:
            parts.setdefault(relation.reltype.rpartition("/")[2], []).append(relation.target_part)
    reader = _Reader(parts)
    content = under_headings(list(reader.lines(document.element.body)))
    margins = (parse_xml(part.blob) for kind in ("header", "footer") for part in parts.get(kind, []))
    lines = dict.fromkeys(line for margin in margins for line in reader.lines(margin))
    for passage in split(((0, line) for line in lines), "paragraph"):
        content.passages[len(content.passages) + 1] = passage._replace(place=tr("a header or footer"))
    content.notes += pictures_note(bool(parts.keys() & {"image", "chart", "diagramData"}))
    return content


def _name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def _value(element: Any, *path: str) -> str | None:
    found = None if element is None else element.find("/".join(qn(f"w:{name}") for name in path))
    return None if found is None else str(found.get(qn("w:val")))


class _Reader:
    def __init__(self, parts: dict[str, list[Any]]) -> None:
        def by_id(part: str, tag: str, key: str) -> dict[str | None, Any]:
            roots = (parse_xml(each.blob) for each in parts.get(part, []))
            return {each.get(qn(f"w:{key}")): each for root in roots for each in root.findall(qn(f"w:{tag}"))}

        self._styles, self._lists = by_id("styles", "style", "styleId"), by_id("numbering", "num", "numId")
        self._formats = by_id("numbering", "abstractNum", "abstractNumId")
        self._notes = {kind: by_id(f"{kind}s", kind, "id") for kind in _REFERRED_TO.values()}
        # For each kind of list, the number that each level has reached.
        self._counts: dict[str | None, dict[int, int]] = {}
        self._begun: set[str | None] = set()

    def lines(self, parent: Any) -> Iterator[str]:
        """A paragraph or a table's row each. A heading starts with #."""
        for element in parent:
            if _name(element) == "tr":
                yield " | ".join(" ".join(self.lines(cell)) for cell in element.iterfind(f".//{qn('w:tc')}"))
            elif _name(element) != "p":
                yield from self.lines(element)
            elif text := self._text(element).strip():
                styles = self._styles_of(element)
                is_heading = any(re.match("(?i)heading|title", _value(style, "name") or "") for style in styles)
                yield "# " * is_heading + f"{self._number([element, *styles])} {text}".strip()

    def _text(self, element: Any) -> str:
        name = _name(element)
        if name in ("t", "delText"):
            return str(element.text or "")
        if name in _REFERRED_TO:
            note = self._notes[_REFERRED_TO[name]].pop(element.get(qn("w:id")), None)
            by = f" by {author}" if note is not None and (author := note.get(qn("w:author"))) else ""
            return "" if note is None else f" [{_REFERRED_TO[name]}{by}: {' '.join(self.lines(note))}]"
        if name in ("pPr", "rPr", "Fallback"):  # The last repeats a text box for older programs.
            return ""
        text = _CHARACTERS.get(name) or "".join(map(self._text, element)) + " " * (name == "p")
        if name == "r" and text.isdigit() and _value(element, "rPr", "vertAlign") == "superscript":
            return f"^{text}"
        return f"[{_PENDING[name]}, not yet accepted: {text}]" if name in _PENDING and text.strip() else text

    def _styles_of(self, paragraph: Any) -> list[Any]:
        """Its own, and those that it is based on."""
        found, style_id = list[Any](), _value(paragraph, "pPr", "pStyle")
        while (style := self._styles.get(style_id)) is not None and style not in found:
            found.append(style)
            style_id = _value(style, "basedOn")
        return found

    def _number(self, holders: list[Any]) -> str:
        """Such as "7.1" or "(a)". Word stores only the rule, and counts as it draws."""
        list_id, depth = (
            next(filter(None, (_value(h, "pPr", "numPr", key) for h in holders)), None) for key in ("numId", "ilvl")
        )
        kind, level = _value(self._lists.get(list_id), "abstractNumId"), int(depth or 0)
        if kind not in self._formats:
            return ""
        rules = {int(each.get(qn("w:ilvl"))): each for each in self._formats[kind].findall(qn("w:lvl"))}
        if _value(rules.get(level), "numFmt") in (None, "bullet"):
            return "-"
        counts = self._counts.setdefault(kind, {})
        restart = list_id not in self._begun and _value(self._lists[list_id], "lvlOverride", "startOverride")
        self._begun.add(list_id)
        first = int(_value(rules[level], "start") or 1)
        counts[level] = int(restart) if restart else counts.get(level, first - 1) + 1
        for deeper in [each for each in counts if each > level]:
            del counts[deeper]

        def shown(found: re.Match[str]) -> str:
            rule = rules.get(at := int(found[1]) - 1)
            return _formatted(counts.get(at, int(_value(rule, "start") or 1)), _value(rule, "numFmt") or "")

        return re.sub(r"%(\d)", shown, _value(rules[level], "lvlText") or "")


def _formatted(number: int, form: str) -> str:
    text = str(number)
    if form.endswith("Letter"):
        text = chr(ord("a") + (number - 1) % 26) * min((number - 1) // 26 + 1, 9)
    elif form.endswith("Roman") and number < 400:
        text = ""
        for value, letters in _ROMAN.items():
            times, number = divmod(number, value)
            text += letters * times
    return text.upper() if form.startswith("upper") else text
