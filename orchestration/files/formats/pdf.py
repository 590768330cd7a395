"""PDFs: their text, and pictures of the pages that have none."""

import re

import pypdfium2 as pdfium

from orchestration.base import limits
from orchestration.base.errors import Refusal
from orchestration.files.formats.content import Content, Passage, numbered
from orchestration.files.formats.pictures import as_jpeg
from orchestration.files.formats.splitting import split
from orchestration.text.words import count, ranges

# A scan may carry a stamp or a page number as text.
STAMP_CHARACTERS = 40
# The longer side of a scanned page, in pixels.
SCAN_SIDE = 1400
# A picture that covers less of its page is taken for a logo.
PICTURE_SHARE = 0.1
_REST_OF_A_SENTENCE = re.compile(r"[a-z][^\n]{0,300}?[.!?](?=\s|$)")


def read(name: str, data: bytes) -> Content:
    try:
        document = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code == pdfium.raw.FPDF_ERR_PASSWORD:
            raise Refusal(f"{name} is protected by a password. Attach a copy without one.") from error
        raise
    if len(document) > limits.PAGES:
        raise Refusal(f"{name} has {len(document):,} pages; the limit is {limits.PAGES:,}. Attach those that matter.")
    content, texts, unread, illustrated = Content(count(len(document), "page")), dict[int, str](), [], []
    for number, page in enumerate(document, start=1):
        text, has_picture = _unwrapped(page.get_textpage().get_text_range()), _has_a_picture(page)
        is_drawn = not text and next(page.get_objects(), None)
        if not (is_drawn or (has_picture and len(text) < STAMP_CHARACTERS)):
            texts[number] = text
            illustrated += [number] * has_picture
        elif len(content.scans) < limits.SCANS:
            content.scans[number] = as_jpeg(page.render(scale=SCAN_SIDE / max(page.get_size())).to_pil())
        else:
            unread.append(number)
    if unread:
        content.notes.append(f"At most {limits.SCANS} scanned pages are read, so these were not: {ranges(unread)}.")
    if illustrated:
        content.notes.append(f"The pictures on these pages were not read: {ranges(illustrated)}.")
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


def _unwrapped(text: str) -> str:
    """A line that fills the page's width goes on in the next. PDFium marks a hyphen that only broke a word."""
    lines = re.sub("[\x02\ufffe]", "", text).strip().splitlines()
    full = max(map(len, lines), default=0) * 0.7
    return "".join(line.rstrip() + (" " if len(line) > max(full, 50) else "\n") for line in lines).strip()


def _has_a_picture(page: pdfium.PdfPage) -> bool:
    boxes = (picture.get_bounds() for picture in page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE]))
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return bool(covered > PICTURE_SHARE * page.get_width() * page.get_height())
