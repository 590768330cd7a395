"""What agents can be shown of a file."""

import io
import logging
from dataclasses import dataclass
from pathlib import PurePath

from orchestration.base import limits
from orchestration.base.errors import Refusal
from orchestration.text import words

MOST_PAGES = 200
MOST_PIXELS = 50_000_000
# The longer side of an image as it is sent.
IMAGE_SIDE = 1024
_IMAGES = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".gif": "GIF", ".webp": "WEBP"}
_SAVE_AS = {
    ".xlsx": "CSV UTF-8",
    ".xls": "CSV UTF-8",
    ".ods": "CSV UTF-8",
    ".docx": "PDF",
    ".pptx": "PDF",
    ".heic": "JPEG",
}


@dataclass(frozen=True)
class Content:
    text: str = ""
    # A JPEG.
    image: bytes = b""
    # What people should know of what is left out.
    note: str = ""


def check_size(name: str, size: int) -> None:
    if size > limits.FILE_BYTES:
        raise Refusal(f"{name} is over the limit of {limits.FILE_BYTES >> 20} MB. Attach the part that matters.")


def read(name: str, data: bytes) -> Content:
    """Raises Refusal."""
    check_size(name, len(data))
    suffix = PurePath(name).suffix.lower()
    if suffix in _SAVE_AS:
        raise Refusal(f"{name} is a kind of file that Homeroom does not read. Save it as {_SAVE_AS[suffix]}.")
    if suffix in _IMAGES:
        return Content(image=_image(name, data))
    text, notes = _pdf(name, data) if suffix == ".pdf" else (_text(name, data), [])
    if not text.strip():
        raise Refusal(f"{name} holds no text." + (" If it is a scan, attach its pages as images." * (suffix == ".pdf")))
    if len(text) > limits.FILE_CHARACTERS:
        notes.append(f"They read the first {limits.FILE_CHARACTERS:,} of its {len(text):,} characters.")
        notes.append("Code gets all of it.")
        left_out = len(text) - limits.FILE_CHARACTERS
        text = f"{text[:-left_out]}\n[… {left_out:,} more characters are not shown]"
    return Content(text, note=" ".join(notes))


def _text(name: str, data: bytes) -> str:
    try:
        text = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise Refusal(f"{name} is not UTF-8 text, a PDF or an image. Save it as UTF-8 (in a spreadsheet: CSV UTF-8).")
    return text


def _pdf(name: str, data: bytes) -> tuple[str, list[str]]:
    from pypdf import PdfReader
    from pypdf.errors import DependencyError, FileNotDecryptedError

    logging.getLogger("pypdf").setLevel(logging.ERROR)
    try:
        pages = PdfReader(io.BytesIO(data)).pages
        texts = [words.clean(page.extract_text()) for page in pages] if len(pages) <= MOST_PAGES else None
    except (FileNotDecryptedError, DependencyError) as error:
        raise Refusal(f"{name} is protected by a password. Attach a copy without one.") from error
    except Exception as error:  # A damaged PDF can raise anything.
        raise Refusal(f"{name} is damaged, or is no PDF. Export it again.") from error
    if texts is None:
        raise Refusal(f"{name} has {len(pages)} pages; the limit is {MOST_PAGES}. Attach those that matter.")
    blank = [str(number) for number, text in enumerate(texts, start=1) if not text]
    notes = [f"No text was found on page {words.clip(', '.join(blank), 100)}."] if blank else []
    return "\n\n".join(f"[page {number}]\n{text}" for number, text in enumerate(texts, start=1) if text), notes


def _image(name: str, data: bytes) -> bytes:
    from PIL import Image, ImageOps

    try:
        opened = Image.open(io.BytesIO(data), formats=list(dict.fromkeys(_IMAGES.values())))
        if opened.width * opened.height > MOST_PIXELS:
            raise Image.DecompressionBombError
        image = ImageOps.exif_transpose(opened).convert("RGBA")
    except Image.DecompressionBombError as error:
        raise Refusal(f"{name} has over {MOST_PIXELS // 10**6} million pixels. Make it smaller.") from error
    except (OSError, ValueError, SyntaxError) as error:
        raise Refusal(f"{name} is damaged, or is no PNG, JPEG, GIF or WebP image. Export it again.") from error
    image.thumbnail((IMAGE_SIDE, IMAGE_SIDE))
    # On white, since dark lines on a transparent ground would otherwise vanish.
    flat, encoded = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image), io.BytesIO()
    flat.convert("RGB").save(encoded, "JPEG", quality=88)
    return encoded.getvalue()
