"""The files named after `--file`."""

from pathlib import Path

from orchestration.base import limits
from orchestration.base.errors import Refusal
from orchestration.files.store import checked
from orchestration.log.events import Attachment


def read_attachments(paths: list[Path]) -> dict[Attachment, bytes]:
    limits.check_files(len(paths))
    contents = ((path.name, _read(path)) for path in paths)
    return {checked(name, data): data for name, data in contents}


def _read(path: Path) -> bytes:
    try:
        with path.expanduser().open("rb") as file:
            return file.read(limits.FILE_BYTES + 1)
    except OSError as error:
        raise Refusal(f"{path} cannot be read: {error.strerror}. Check the path after --file.") from None
