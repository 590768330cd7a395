"""What the commands share: consoles, exit codes, and errors without tracebacks."""

import asyncio
import gc
import getpass
import io
import logging
import os
import sys
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import typer
from rich.console import Console

from bot.app.settings import Settings
from orchestration.base.errors import Refusal, first_cause
from orchestration.log.events import Person
from orchestration.models.errors import ProviderError
from orchestration.models.ledger import OverBudget
from storage.database import Database, StorageError

if TYPE_CHECKING:
    from bot.app.wiring import Homeroom

EXIT_FAILED = 1
EXIT_REFUSED = 2
EXIT_INTERRUPTED = 130
PLAIN_ERRORS = (Refusal, OverBudget, ProviderError, StorageError)


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """As after `| head`. Rich's own exit, from inside a task, would print a traceback."""
        self.quiet = True
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())
        raise Refusal("The output was closed.")


# Markup and emoji codes are off, so that "[red]" in a question is text.
out = _Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True, soft_wrap=True)


if isinstance(sys.stdout, io.TextIOWrapper):  # A pipe on Windows cannot encode every character.
    sys.stdout.reconfigure(errors="replace")


def announce(message: str) -> None:
    err.print(message, style="yellow")


def operator() -> Person:
    """Whoever is at this terminal. They can edit the config, so they count as an admin."""
    try:
        return Person(id="terminal", name=getpass.getuser())
    except (KeyError, OSError):  # A container's user may have no name.
        return Person(id="terminal", name="operator")


def become_a_service() -> None:
    """Call it once the code is imported."""
    _log_to_stderr()
    gc.freeze()  # Or each full collection walks every module.
    # Or the thread that commits, and so each acknowledgement, waits 5 ms for its turn after each statement.
    sys.setswitchinterval(0.0005)


def _log_to_stderr() -> None:
    from orchestration.engine.runner import current_session

    def add_session(record: logging.LogRecord) -> bool:
        record.session = current_session.get()
        return True

    handler = logging.StreamHandler()
    handler.addFilter(add_session)
    logging.basicConfig(format="%(asctime)s %(levelname)s [%(session)s] %(message)s", handlers=[handler])
    logging.getLogger("bot").setLevel(logging.INFO)


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        try:
            yield
        except* PLAIN_ERRORS as group:
            err.print(str(first_cause(group)), style="red")
            raise typer.Exit(EXIT_REFUSED) from None
    except KeyboardInterrupt:
        raise typer.Exit(EXIT_INTERRUPTED) from None


def run(command: Callable[["Homeroom"], Awaitable[int | None]]) -> None:
    from bot.app.wiring import open_homeroom  # It brings in every mode and model, which a listing can do without.

    async def opened(settings: Settings) -> int | None:
        async with open_homeroom(settings, announce) as homeroom:
            return await command(homeroom)

    run_on_settings(opened)


def run_on_database(command: Callable[[Database, Settings], Awaitable[None]]) -> None:
    async def opened(settings: Settings) -> None:
        database = Database(settings.database_url)
        try:
            await command(database, settings)
        finally:
            await database.close()

    run_on_settings(opened)


def run_on_settings(command: Callable[[Settings], Coroutine[Any, Any, int | None]]) -> None:
    gc.freeze()  # Or collections, the one at the exit too, walk every module.
    with plain_errors():
        raise typer.Exit(asyncio.run(command(Settings.load())) or 0)
