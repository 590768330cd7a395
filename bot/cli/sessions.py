"""`sessions`. It needs only the database, and so starts quickly."""

from datetime import UTC, datetime
from importlib import import_module

from rich.table import Table
from rich.text import Text

from bot.cli.shell import out
from bot.narration.standing import came_from, describe
from orchestration.log.events import UnknownKind
from orchestration.log.state import State
from orchestration.sessions.store import Sessions
from orchestration.text.words import clip
from storage.database import Database


async def list_sessions(database: Database, limit: int) -> None:
    try:
        states = await Sessions(database).newest(limit)
    except UnknownKind:  # The modes are slow to import, and a debate has no events of its own.
        import_module("orchestration.modes.registry")
        states = await Sessions(database).newest(limit)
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
        standing = "Cut off; resume it" if await _is_cut_off(database, state) else clip(describe(state), 50)
        origin = came_from(state)
        table.add_row(state.id, f"{started:%b %d %H:%M}", origin, Text(standing), Text(clip(state.start.question, 80)))
    out.print(table)


async def _is_cut_off(database: Database, state: State) -> bool:
    if state.status != "running" or came_from(state) not in ("terminal", "MCP"):
        return False
    async with database.lock(state.id) as free:
        return free
