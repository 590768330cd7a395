"""Who is writing now, and their words as they come."""

import asyncio

from rich.cells import cell_len
from rich.console import Console
from rich.live import Live
from rich.text import Text

from bot.app.family import Family
from orchestration.text.words import one_line

REFRESH_SECONDS = 0.3
MOST_WRITERS = 6


def lines(family: Family, width: int) -> list[tuple[str, str]]:
    """Each writer's name, and as much of the end of its text as fits beside it."""
    drafts = family.drafts()[:MOST_WRITERS]
    widest = max((cell_len(name) for name, _ in drafts), default=0)
    room = max(width - widest - 5, 10)
    return [(f"✎ {name}{' ' * (widest - cell_len(name))}  ", _end_of(text, room) or "…") for name, text in drafts]


def _end_of(text: str, room: int) -> str:
    text = one_line(text)
    if cell_len(text) <= room:
        return text
    return "…" + next(text[-length:] for length in range(room, 0, -1) if cell_len(text[-length:]) < room)


async def show(family: Family, console: Console) -> None:
    """Until cancelled. It is for a terminal at which nobody types; the keyboard's prompt has these lines itself."""
    with Live(console=console, transient=True, auto_refresh=False, redirect_stdout=False) as live:
        while True:
            shown = (Text.assemble((name, "bold"), (text, "dim")) for name, text in lines(family, console.width))
            live.update(Text("\n").join(shown), refresh=True)
            await asyncio.sleep(REFRESH_SECONDS)
