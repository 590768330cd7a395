"""PDFs: their text, and pictures of the pages that have none."""

import ctypes
import re
from collections.abc import Iterator

import pypdfium2 as pdfium

from orchestration.base import limits
from orchestration.base.errors import Refusal
from orchestration.files.formats.content import Content, Passage, numbered
from orchestration.files.formats.pictures import as_jpeg
from orchestration.files.formats.splitting import extent, split
from orchestration.text.language import tr
from orchestration.text.words import ranges

# A scan may carry a stamp or a page number as text.
STAMP_CHARACTERS = 40
# The longer side of a scanned page, in pixels.
SCAN_SIDE = 1400
# A picture that covers less of its page is taken for a logo.
PICTURE_SHARE = 0.1
# In points: a gap this wide parts two cells of a table, and a character takes about this much of a line.
CELL_GAP, CHARACTER_WIDTH = 14, 6
_REST_OF_A_SENTENCE = re.compile(r"[a-z][^\n]{0,300}?[.!?](?=\s|$)")


def read(name: str, data: bytes) -> Content:
    try:
        document = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code == pdfium.raw.FPDF_ERR_PASSWORD:
            raise Refusal(tr("{name} is protected by a password. Attach a copy without one.", name=name)) from error
        raise
    if len(document) > limits.PAGES:
        raise Refusal(
            tr(
                "{name} has {number} pages; the limit is {pages}. Attach those that matter.",
                name=name,
                number=f"{len(document):,}",
                pages=f"{limits.PAGES:,}",
            )
        )
    content, texts, unread, illustrated = Content(extent(len(document), "page")), dict[int, str](), [], []
    for number, page in enumerate(document, start=1):
        text, has_picture = "\n".join([_text(page), *_annotations(page)]).strip(), _has_a_picture(page)
        is_drawn = not text and next(page.get_objects(), None)
        if not (is_drawn or (has_picture and len(text) < STAMP_CHARACTERS)):
            texts[number] = text
            illustrated += [number] * has_picture
        elif len(content.scans) < limits.SCANS:
            content.scans[number] = as_jpeg(page.render(scale=SCAN_SIDE / max(page.get_size())).to_pil())
        else:
            unread.append(number)
    if unread:
        content.notes.append(
            tr(
                "At most {scans} scanned pages are read, so these were not: {unread}.",
                scans=limits.SCANS,
                unread=ranges(unread),
            )
        )
    if illustrated:
        content.notes.append(
            tr("The pictures on these pages were not read: {illustrated}.", illustrated=ranges(illustrated))
        )
    content.passages = numbered(_passages(texts))
    return content


def _passages(texts: dict[int, str]) -> list[Passage]:
    """A sentence that runs over a page's end stays whole, on the page where it starts."""
    passages = []
    for number in texts:
        following = texts.get(number + 1, "")
        if texts[number] and (rest := _REST_OF_A_SENTENCE.match(following)):
            texts[number], texts[number + 1] = f"{texts[number]} {rest[0]}", following[rest.end() :]
        passages += split(((number, line) for line in texts[number].split("\n")), "page")
    return passages


def _text(page: pdfium.PdfPage) -> str:
    """A line that fills the page's width goes on in the next, unless it is a table's row."""
    characters = page.get_textpage()
    lines = list(re.finditer(r"[^\r\n]+", characters.get_text_range()))
    full, text = max([50, *(0.7 * len(line[0]) for line in lines)]), ""
    for line in lines:
        if row := _as_a_row(characters, line):
            text = f"{text.rstrip()}\n{row}\n"
        else:
            text += line[0].rstrip() + (" " if len(line[0]) > full else "\n")
    return re.sub("[\x02\ufffe]", "", text)  # PDFium's marks for a hyphen that broke a word.


def _as_a_row(characters: pdfium.PdfTextPage, line: re.Match[str]) -> str | None:
    """If it has wide gaps, its cells stand where they do on the page, or an empty one would shift the rest."""
    found = [word for word in re.finditer(r"\S+", line[0]) if line.start() + word.end() <= characters.count_chars()]
    row, end, has_gaps = "", None, False
    for word in found:
        left = characters.get_charbox(line.start() + word.start())[0]
        has_gaps |= (is_a_cell := end is not None and left - end > CELL_GAP)
        column = min(int(left / CHARACTER_WIDTH), 200) if is_a_cell else 0
        row = (f"{row}  ".ljust(column) if is_a_cell else f"{row} " * bool(row)) + word[0]
        end = characters.get_charbox(line.start() + word.end() - 1)[2]
    return row if has_gaps else None


def _annotations(page: pdfium.PdfPage) -> Iterator[str]:
    """What was filled into a form, and comments."""

    def field(annotation: object, key: bytes) -> str:
        size = pdfium.raw.FPDFAnnot_GetStringValue(annotation, key, None, 0)
        value = (ctypes.c_ushort * (size // 2))()
        pdfium.raw.FPDFAnnot_GetStringValue(annotation, key, value, size)
        return bytes(value).decode("utf-16-le", errors="replace").rstrip("\0")

    for index in range(pdfium.raw.FPDFPage_GetAnnotCount(page)):
        annotation = pdfium.raw.FPDFPage_GetAnnot(page, index)
        title, value, comment = (field(annotation, key) for key in (b"T", b"V", b"Contents"))
        pdfium.raw.FPDFPage_CloseAnnot(annotation)
        if value or comment:
            yield f"[field {title}: {value}]" if value else f"[comment: {comment}]"


def _has_a_picture(page: pdfium.PdfPage) -> bool:
    boxes = (picture.get_bounds() for picture in page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE]))
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return bool(covered > PICTURE_SHARE * page.get_width() * page.get_height())
