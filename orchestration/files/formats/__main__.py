"""The reader's process: a file's bytes come in, and its content or a refusal goes out."""

import io
import pickle
import sys
import zipfile
from collections.abc import Callable
from importlib import import_module

from orchestration.base import limits
from orchestration.base.errors import Refusal
from orchestration.files.formats import indexing, messages
from orchestration.files.formats.content import Content
from orchestration.text.language import spoken, tr

MOST_UNZIPPED_BYTES = 200 * 1024 * 1024
# What starts the container in which Office keeps an encrypted file.
_ENCRYPTED = b"\xd0\xcf\x11\xe0"
# Any other file is read as text.
_READERS = {
    messages.SUFFIX: "messages.read",
    ".pdf": "pdf.read",
    ".docx": "word.read",
    ".pptx": "slides.read",
    **dict.fromkeys((".html", ".htm", ".xhtml"), "documents.web_page"),
    **dict.fromkeys((".csv", ".tsv"), "tables.delimited"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "tables.workbook"),
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".gif", ".webp"), "pictures.read"),
}
_SAVE_AS = {
    **dict.fromkeys((".doc", ".odt", ".rtf", ".pages"), "Word (.docx) or PDF"),
    **dict.fromkeys((".ppt", ".odp"), "PowerPoint (.pptx) or PDF"),
    ".numbers": "Excel (.xlsx)",
    **dict.fromkeys((".heic", ".tif", ".tiff", ".bmp"), "JPEG"),
}


def read(name: str, suffix: str, data: bytes) -> Content:
    if suffix in _SAVE_AS:
        raise Refusal(
            tr(
                "{name} is a kind of file that Homeroom does not read. Save it as {save_as}.",
                name=name,
                save_as=_SAVE_AS[suffix],
            )
        )
    if suffix in (".docx", ".pptx", ".xlsx") and data.startswith(_ENCRYPTED):
        raise Refusal(tr("{name} is protected by a password. Attach a copy without one.", name=name))
    module, _, function = _READERS.get(suffix, "documents.text").partition(".")
    reader: Callable[[str, bytes], Content] = getattr(import_module(f"{__package__}.{module}"), function)
    try:
        _check_unzipped_size(name, data)
        content = reader(name, data)
    except Refusal:
        raise
    except Exception as error:  # A damaged file can raise anything.
        raise Refusal(tr("{name} is damaged, or is not what its name says. Export it again.", name=name)) from error
    if not (content.passages or content.images or content.scans):
        raise Refusal(" ".join([tr("{name} holds no text.", name=name), *content.notes]))
    if sum(len(passage.text) for passage in content.passages.values()) > limits.FILE_CHARACTERS:
        raise Refusal(
            tr(
                "{name} holds over {most} characters. Attach the part that matters.",
                name=name,
                most=f"{limits.FILE_CHARACTERS:,}",
            )
        )
    return content


def _check_unzipped_size(name: str, data: bytes) -> None:
    if data.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(part.file_size for part in archive.infolist()) > MOST_UNZIPPED_BYTES:
                raise Refusal(
                    tr(
                        "{name} unpacks to over {most} MB. Attach the part that matters.",
                        name=name,
                        most=MOST_UNZIPPED_BYTES >> 20,
                    )
                )


def main() -> None:
    name, suffix, data, language = pickle.load(sys.stdin.buffer)
    spoken.set(language)
    answer, sys.stdout = sys.stdout.buffer, sys.stderr  # A library may print.
    try:
        content = read(name, suffix, data)
    except Refusal as refusal:
        pickle.dump(refusal, answer)
        return
    content.index = indexing.index(content.passages)
    pickle.dump(content, answer)


if __name__ == "__main__":
    main()
