"""A session's files. They are kept beside the log, which only names them."""

import secrets
from collections.abc import Awaitable, Callable
from functools import partial

from orchestration.base import limits
from orchestration.base.background import in_background
from orchestration.base.errors import Refusal
from orchestration.files import reading
from orchestration.log import events
from orchestration.log.state import State
from orchestration.log.verdict import MadeFile
from orchestration.models.messages import IMAGE_TOKENS
from orchestration.prompts.prompt import ShownFile
from orchestration.text.size import estimate_tokens
from orchestration.tools.sandbox.job import safe_name
from storage import files
from storage.database import Database
from storage.tables import FileRow


def attachment(name: str, source: str, size: int | None = None) -> events.Attachment:
    """One that is still to be fetched. Its size in bytes, if known, says roughly how much of it agents will read."""
    tokens = min(size or limits.FILE_CHARACTERS, limits.FILE_CHARACTERS) // 4
    return events.Attachment(id=secrets.token_hex(8), name=safe_name(name), source=source, tokens=tokens)


def checked(name: str, data: bytes) -> events.Attachment:
    """One that came with its bytes. Raises Refusal now, so that a file that cannot be used costs nothing."""
    name = safe_name(name)
    content = reading.read(name, data)
    tokens = IMAGE_TOKENS if content.image else estimate_tokens(content.text)
    return events.Attachment(id=secrets.token_hex(8), name=name, source=None, tokens=tokens)


class Files:
    def __init__(self, database: Database) -> None:
        self._database = database
        # Set by the way in that an attachment's `source` means something to. Raises Refusal.
        self.fetch: Callable[[events.Attachment], Awaitable[bytes]] | None = None

    async def take_in(self, session_id: str, attached: events.Attachment) -> reading.Content:
        """Raises Refusal."""
        row = await self.get(attached.id)
        if row:  # It may be that of the session that this one was forked from.
            data, session_id = row.data, row.session_id
        elif self.fetch and attached.source:
            data = await self.fetch(attached)
        else:
            raise Refusal(f"{attached.name} is no longer there.")
        content = await in_background(partial(reading.read, attached.name, data))
        row = FileRow(
            id=attached.id, session_id=session_id, name=attached.name, data=data, text=content.text, image=content.image
        )
        await self._database.write(partial(files.save, row=row))
        return content

    async def keep(self, session_id: str, made: dict[str, bytes]) -> list[MadeFile]:
        rows = [FileRow(id=secrets.token_hex(8), session_id=session_id, name=name, data=made[name]) for name in made]
        for row in rows:
            await self._database.write(partial(files.save, row=row))
        return [MadeFile(id=row.id, name=row.name, size=len(row.data)) for row in rows]

    async def get(self, file_id: str) -> FileRow | None:
        return await self._database.read(partial(files.get, file_id=file_id))

    async def shown(self, states: list[State]) -> list[ShownFile]:
        """Each file that was attached to these sessions and could be read."""
        names = _attached(states)
        rows = await self._database.read(partial(files.shown, file_ids=list(names))) if names else {}
        return [ShownFile(file_id, name, *rows[file_id]) for file_id, name in names.items() if file_id in rows]

    async def for_code(self, states: list[State]) -> dict[str, bytes]:
        names = {made.id: made.name for made in states[-1].files_made} | _attached(states)
        return {name: row.data for file_id, name in names.items() if (row := await self.get(file_id))}


def _attached(states: list[State]) -> dict[str, str]:
    """Names by id. A second file of one name gets a number."""
    names: dict[str, str] = {}
    for state in states:
        readable = {attached.file for attached in state.payloads(events.Attached) if not attached.problem}
        for each in (each for each in state.attachments if each.id in readable):
            names[each.id] = f"{len(names) + 1}-{each.name}" if each.name in names.values() else each.name
    return names
