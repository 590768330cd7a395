"""One line for each thing that is checked."""

from collections.abc import Awaitable, Callable

from rich.text import Text

from bot.cli.shell import PLAIN_ERRORS, out


async def show(subject: str, check: Callable[[], Awaitable[str]]) -> bool:
    try:
        passed, finding = True, await check()
    except PLAIN_ERRORS as error:
        passed, finding = False, str(error)
    mark = ("✓ ", "green") if passed else ("✗ ", "red")
    out.print(Text.assemble(mark, (f"{subject}: ", "bold"), finding), soft_wrap=True)
    return passed
