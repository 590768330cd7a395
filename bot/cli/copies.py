"""`backup` and `move`."""

from collections import Counter
from contextlib import AsyncExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.app.settings import Settings
from bot.cli.shell import out
from orchestration.base.errors import Refusal
from storage import copying
from storage.database import Database, StorageError


async def backup(settings: Settings, file: Path) -> None:
    file = file.expanduser().absolute()
    if file.exists():
        raise Refusal(f"{file} exists. Name a new file, so that no backup is overwritten.")
    try:
        # The name appears only once the copy is whole.
        with TemporaryDirectory(prefix=".homeroom-", dir=file.parent) as folder:
            unfinished = Path(folder) / "backup.db"
            async with AsyncExitStack() as stack:
                source = _open(stack, settings.database_url, existing=True)
                rows = await copying.copy(source, _open(stack, Database.url_of(unfinished)))
            unfinished.rename(file)
    except OSError as error:
        raise Refusal(f"{file} cannot be written: {error.strerror}. Check its folder.") from None
    out.print(f"Saved {_describe(rows)} in {file}", soft_wrap=True)


async def move(settings: Settings, url: str) -> None:
    if "://" not in url:
        raise Refusal("Give the new database's URL, such as postgresql://USER@HOST/DATABASE.")
    async with AsyncExitStack() as stack:
        source = _open(stack, settings.database_url, existing=True)
        if not await stack.enter_async_context(source.lock("serve")) or await source.has_workers():
            raise Refusal(f"Homeroom is running on {source.label}. Stop it first, or what it does next is left behind.")
        try:
            target = _open(stack, url)
        except StorageError as error:  # Here that variable names the source.
            raise Refusal(str(error).replace("HOMEROOM_DATABASE_URL", "`move`'s URL")) from error
        rows = await copying.copy(source, target)
    out.print(
        f"Copied {_describe(rows)} to {target.label}\n"
        f"Set HOMEROOM_DATABASE_URL to that database's URL, and start Homeroom. {source.label} is unchanged.",
        soft_wrap=True,
    )


def _open(stack: AsyncExitStack, url: str, *, existing: bool = False) -> Database:
    database = Database(url, existing=existing)
    stack.push_async_callback(database.close)
    return database


def _describe(rows: Counter[str]) -> str:
    sessions = rows["sessions"]
    return f"{sessions:,} session{'' if sessions == 1 else 's'} ({rows.total():,} rows)"
