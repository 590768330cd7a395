"""`sessions`, `export` and `files`."""

import sys
from datetime import UTC, datetime
from pathlib import Path

from rich.table import Table
from rich.text import Text

from bot.app.wiring import Homeroom
from bot.cli.shell import out
from bot.narration.exports import exported
from bot.narration.standing import came_from, describe
from orchestration.base.errors import Refusal
from orchestration.log.state import State
from orchestration.text.words import clip


async def list_sessions(homeroom: Homeroom, limit: int) -> None:
    states = await homeroom.sessions.newest(limit)
    if not states:
        out.print('No sessions yet. Start one with: homeroom ask "Postgres or DynamoDB for billing?"')
        return
    table = Table(box=None, pad_edge=False)
    for heading in ("ID", "Started", "From"):
        table.add_column(heading, no_wrap=True)
    table.add_column("State")
    table.add_column("Question")
    for state in states:
        started = datetime.fromtimestamp(state.started_at, UTC).astimezone()
        standing = "Cut off; resume it" if await _is_cut_off(homeroom, state) else clip(describe(state), 50)
        origin = came_from(state)
        table.add_row(state.id, f"{started:%b %d %H:%M}", origin, Text(standing), Text(clip(state.start.question, 80)))
    out.print(table)


async def _is_cut_off(homeroom: Homeroom, state: State) -> bool:
    if state.status != "running" or came_from(state) != "terminal":
        return False
    async with homeroom.database.lock(state.id) as free:
        return free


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
