"""Text, web pages, Word and PowerPoint. Each library is imported when its kind of file comes."""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any
from xml.etree import ElementTree

from orchestration.base.errors import Refusal
from orchestration.files.formats.content import Content, Passage, numbered
from orchestration.files.formats.splitting import split
from orchestration.text.words import clip, count

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "gb18030"]
_PICTURES = "The pictures in it were not read."


def decoded(name: str, data: bytes) -> str:
    import chardet

    # Lines of plain ASCII tell nothing, and would drown the few that do.
    telling = b"\n".join(line for line in data.split(b"\n") if not line.isascii()) or data
    encoding = chardet.detect(telling, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)["encoding"]
    if not encoding:
        raise Refusal(f"{name} is a kind of file that Homeroom does not read. Save it as text, PDF or an Office file.")
    return io.TextIOWrapper(io.BytesIO(data), encoding, errors="replace").read()


def text(name: str, data: bytes) -> Content:
    lines = decoded(name, data).rstrip().split("\n")
    return Content(count(len(lines), "line"), numbered(split(enumerate(lines, start=1), "line")))


def web_page(name: str, data: bytes) -> Content:
    return _from_html(decoded(name, data))


def word(_: str, data: bytes) -> Content:
    import mammoth

    options = {"style_map": "comment-reference => sup", "convert_image": mammoth.images.img_element(lambda _: {})}
    html = mammoth.convert_to_html(io.BytesIO(data), **options).value
    with zipfile.ZipFile(io.BytesIO(data)) as archive:  # Mammoth reads neither headers nor footers.
        parts = (part for part in archive.namelist() if re.fullmatch(r"word/(?:header|footer)\d*\.xml", part))
        margins = dict.fromkeys("".join(ElementTree.fromstring(archive.read(part)).itertext()) for part in parts)
        has_pictures = "<img" in html or any(re.match("word/(?:charts|diagrams)/", p) for p in archive.namelist())
    content = _from_html(html)
    for margin in split(((0, margin) for margin in margins), "", place="a header or footer"):
        content.passages[len(content.passages) + 1] = margin
    content.notes += [_PICTURES] * has_pictures
    return content


def slides(_: str, data: bytes) -> Content:
    import pptx

    deck, passages, has_pictures = pptx.Presentation(io.BytesIO(data)).slides, list[Passage](), False
    for number, slide in enumerate(deck, start=1):
        lines = list(_in_shapes(slide.shapes))
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame) and notes.text:
            lines.append(f"Speaker's notes: {notes.text}")
        has_pictures |= None in lines
        passages += split(((number, line.replace("\v", "\n")) for line in lines if line), "slide")
    return Content(count(len(deck), "slide"), numbered(passages), notes=[_PICTURES] * has_pictures)


def _in_shapes(shapes: Iterable[Any]) -> Iterator[str | None]:
    """None for a picture or a diagram."""
    for shape in shapes:
        if hasattr(shape, "shapes"):
            yield from _in_shapes(shape.shapes)
        elif shape.has_text_frame:
            yield shape.text_frame.text
        elif getattr(shape, "has_table", False):
            yield from (" | ".join(cell.text for cell in row.cells) for row in shape.table.rows)
        elif getattr(shape, "has_chart", False):
            for plot in shape.chart.plots:
                for series in plot.series:
                    points = zip(plot.categories, series.values, strict=False)
                    yield f"Chart of {series.name}: " + ", ".join(f"{label}: {value}" for label, value in points)
        elif hasattr(shape, "image") or hasattr(shape, "has_chart"):
            yield None


def _from_html(html: str) -> Content:
    from html_to_markdown import ConversionOptions, PreprocessingOptions, convert

    # Its preprocessing drops whatever looks like a menu or a form, and some sites keep everything in a form.
    options = ConversionOptions(
        preprocessing=PreprocessingOptions(enabled=False),
        extract_metadata=False,
        skip_images=True,
        strip_tags=["a"],
        compact_tables=True,
    )
    paragraphs = [line for line in (convert(html, options).content or "").split("\n") if line.strip()]
    heading, under = "", []
    for paragraph in paragraphs:
        found = re.match(r"#{1,6} (.+)", paragraph)
        under.append(heading := clip(found[1].strip("* "), 60) if found else heading)
    passages = []
    for title, lines in groupby(enumerate(paragraphs, start=1), lambda line: under[line[0] - 1]):
        passages += split(lines, "paragraph", place=f"{{}}, under “{title}”" if title else "{}")
    return Content(count(len(paragraphs), "paragraph"), numbered(passages))
