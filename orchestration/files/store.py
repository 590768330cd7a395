"""A session's files. They are kept beside the log, which holds only the passages that have become evidence."""

import secrets
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from orchestration.base import limits
from orchestration.base.errors import Refusal
from orchestration.files import links, read_ahead, reading
from orchestration.files.formats.content import Content, Passage
from orchestration.log import events
from orchestration.log.state import State
from orchestration.log.verdict import MadeFile
from orchestration.models.messages import IMAGE_TOKENS
from orchestration.text.language import tr
from orchestration.text.size import estimate_tokens
from orchestration.text.words import safe_name
from storage import files
from storage.database import Database, Transaction
from storage.tables import FileRow, PassageRow

# About what the passages that are found in a long file add to a prompt.
SEARCHED_TOKENS = 2000


@dataclass(frozen=True)
class Fetched:
    data: bytes
    # How to read it, where its name does not say.
    suffix: str | None = None
    # When it was written, if that is known.
    at: float | None = None
    # Those that came with it, as a message's do.
    files: list[events.Attachment] = field(default_factory=list)


def attachment(name: str, source: str, size: int | None = None, **about: Any) -> events.Attachment:
    """One that is still to be fetched. Its size in bytes, if known, says roughly how much of it agents will read."""
    tokens = size // 4 if size and size <= limits.WHOLE_ALONE else SEARCHED_TOKENS
    return events.Attachment(name=safe_name(name), source=source, tokens=tokens, **about)


def checked(name: str, data: bytes) -> events.Attachment:
    """One that came with its bytes. Raises Refusal now, so that a file that cannot be used costs nothing."""
    name = safe_name(name)
    content = reading.read(name, data)
    text = "".join(passage.text for passage in content.passages.values())
    tokens = estimate_tokens(text) if len(text) <= limits.WHOLE_ALONE and not content.scans else SEARCHED_TOKENS
    upload = events.Attachment(name=name, source=None, tokens=tokens + IMAGE_TOKENS * len(content.images))
    read_ahead.keep(upload.id, content)
    return upload


def as_excerpt(file_id: str, number: int, passage: Passage | PassageRow) -> events.Excerpt:
    about = {"place": passage.place, "text": passage.text, "at": passage.at, "link": passage.link}
    return events.Excerpt.model_validate(about | {"file": file_id, "passage": number})


def save_uploads(transaction: Transaction, session_id: str, uploads: Mapping[events.Attachment, bytes]) -> None:
    for file, data in uploads.items():
        files.save(transaction, FileRow(id=file.id, session_id=session_id, name=file.name, data=data))


def save_read(transaction: Transaction, row: FileRow, content: Content) -> bool:
    """False if the file has been erased since it was fetched."""
    if not files.get(transaction, row.id):
        return False
    renditions = [("image", f"{number:02}", image) for number, image in enumerate(content.images)]
    renditions += [("table", name, table) for name, table in content.tables.items()]
    passages = [(number, p.place, p.position, p.text, p.at, p.link) for number, p in content.passages.items()]
    files.save(transaction, row, passages, [*renditions, ("index", "", content.index)])
    return True


class Files:
    def __init__(self, database: Database) -> None:
        self.database = database
        # Set by the way in that an attachment's `source` means something to. It is told the session's channel.
        self.fetch: Callable[[events.Attachment, str], Awaitable[Fetched]] | None = None

    async def obtain(self, state: State, file: events.Attachment) -> tuple[FileRow, Fetched]:
        """Raises Refusal. The row is not saved yet."""
        row = await self.get(file.id)
        if row and (not file.source or row.session_id != state.id):  # Uploaded, or read before this fork was made.
            return row, Fetched(row.data, row.suffix)
        about: dict[str, Any] = {
            "id": file.id,
            "session_id": state.id,
            "name": file.name,
            "watched_as": file.watched_as,
        }
        # An empty row stands in meanwhile. An edit or a deletion takes it away, and what was read is then not saved.
        await self.database.write(partial(files.save, row=FileRow(**about, data=b"")))
        if address := links.address_of(file):
            fetched = Fetched(*await links.fetch(file.name, address))
        elif self.fetch and file.source and state.start.channel:
            fetched = await self.fetch(file, state.start.channel)
        else:
            raise Refusal(tr("{name} is no longer there.", name=file.name))
        return FileRow(**about, data=fetched.data, suffix=fetched.suffix), fetched

    async def keep(self, session_id: str, made: dict[str, bytes]) -> list[MadeFile]:
        rows = [FileRow(id=secrets.token_hex(8), session_id=session_id, name=name, data=made[name]) for name in made]
        for row in rows:
            await self.database.write(partial(files.save, row=row))
        return [MadeFile(id=row.id, name=row.name, size=len(row.data)) for row in rows]

    async def get(self, file_id: str) -> FileRow | None:
        return await self.database.read(partial(files.get, file_id=file_id))

    async def images(self, states: list[State]) -> list[bytes]:
        ids = [file.id for state in states for file, read in state.read_files if read.images]
        return [image for file_id in ids for image in (await self._renditions(file_id, "image")).values()]

    async def for_code(self, states: list[State]) -> dict[str, bytes]:
        """Each file as it came, and each long table as plain CSV too."""
        found = {made.name: row.data for made in states[-1].files_made if (row := await self.get(made.id))}
        for file_id, name in names_of(states).items():
            if row := await self.get(file_id):
                found |= await self._renditions(file_id, "table") | {safe_name(name + (row.suffix or "")): row.data}
        return found

    async def _renditions(self, file_id: str, kind: str) -> dict[str, bytes]:
        return await self.database.read(partial(files.renditions, file_id=file_id, kind=kind))


def names_of(states: list[State]) -> dict[str, str]:
    """Of the files that could be read, by id. A second file of one name gets a number."""
    names: dict[str, str] = {}
    for file, _ in (each for state in states for each in state.read_files):
        names[file.id] = f"{len(names) + 1}-{file.name}" if file.name in names.values() else file.name
    return names
