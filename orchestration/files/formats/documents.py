"""Text and web pages."""

import io
import re
from itertools import groupby

from orchestration.base.errors import Refusal
from orchestration.files.formats.content import Content, numbered
from orchestration.files.formats.splitting import extent, split
from orchestration.text.language import tr
from orchestration.text.words import clip

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "gb18030"]
# Colour codes, and the zeros that a crash leaves in a log.
_LOG_DEBRIS = re.compile(rb"\x1b\[[0-9;?]*[A-Za-z]|(?:\x00\x00){4,}")


def decoded(name: str, data: bytes) -> tuple[str, list[str]]:
    """Its text, and a note if its encoding had to be guessed."""
    import chardet

    data = _LOG_DEBRIS.sub(b"", data)
    # Lines of plain ASCII tell nothing, and would drown the few that do.
    telling = b"\n".join(line for line in data.split(b"\n") if not line.isascii()) or data
    encoding = chardet.detect(telling, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)["encoding"]
    if not encoding:
        raise Refusal(
            tr(
                "{name} is a kind of file that Homeroom does not read. Save it as text, PDF or an Office file.",
                name=name,
            )
        )
    is_a_guess = not (encoding.lower().startswith("utf") or data.isascii())
    notes = [tr("It is not UTF-8, and was read as {encoding}.", encoding=encoding)] * is_a_guess
    return io.TextIOWrapper(io.BytesIO(data), encoding, errors="replace").read(), notes


def text(name: str, data: bytes) -> Content:
    whole, notes = decoded(name, data)
    lines = whole.rstrip().split("\n")
    return Content(extent(len(lines), "line"), numbered(split(enumerate(lines, start=1), "line")), notes=notes)


def web_page(name: str, data: bytes) -> Content:
    from html_to_markdown import ConversionOptions, PreprocessingOptions, convert

    html, notes = decoded(name, data)
    # Its preprocessing drops whatever looks like a menu or a form, and some sites keep everything in a form.
    whole = PreprocessingOptions(enabled=False)
    options = ConversionOptions(preprocessing=whole, extract_metadata=False, strip_tags=["a"], compact_tables=True)
    # A picture's own description is kept, and its address is not.
    markdown, pictures = re.subn(r"!\[([^\]\n]{0,300})\]\([^)\n]*\)", r"\1", convert(html, options).content or "")
    content = under_headings([line for line in markdown.split("\n") if line.strip()])
    content.notes += [*notes, *pictures_note(bool(pictures))]
    return content


def pictures_note(has_pictures: bool) -> list[str]:
    return [tr("The pictures in it were not read.")] * has_pictures


def under_headings(paragraphs: list[str]) -> Content:
    """A heading is a paragraph that starts with #."""
    heading, under = "", []
    for paragraph in paragraphs:
        found = re.match(r"#{1,6} (.+)", paragraph)
        under.append(heading := clip(found[1].strip("* "), 60) if found else heading)
    passages = []
    for title, lines in groupby(enumerate(paragraphs, start=1), lambda line: under[line[0] - 1]):
        place = tr("{span}, under “{heading}”", span="{}", heading=title) if title else "{}"
        passages += split(lines, "paragraph", place=place)
    return Content(extent(len(paragraphs), "paragraph"), numbered(passages))
