"""`export` and `files`."""

import sys
from pathlib import Path

from bot.app.wiring import Homeroom
from bot.cli.shell import out
from bot.narration.exports import exported
from orchestration.base.errors import Refusal


async def export(homeroom: Homeroom, session_id: str, file_format: str) -> None:
    session = await homeroom.sessions.find(session_id)
    usage = await homeroom.ledger.usage(session.id)
    text = await exported(homeroom.database, session, usage, file_format, homeroom.settings.public_url)
    sys.stdout.buffer.write(text.encode())


async def save_files(homeroom: Homeroom, session_id: str, folder: Path) -> None:
    state = (await homeroom.sessions.find(session_id)).state
    if not state.files_made:
        out.print("This session made no files.")
    for made in state.files_made:
        if row := await homeroom.files.get(made.id):
            try:
                folder.expanduser().mkdir(parents=True, exist_ok=True)
                target = folder.expanduser() / made.name
                # Never over another file: a model chose the name.
                with target.open("xb") as file:
                    file.write(row.data)
            except OSError as error:
                raise Refusal(
                    f"{made.name} cannot be saved: {error.strerror}. Choose another folder with --to."
                ) from None
            out.print(str(target), soft_wrap=True)
