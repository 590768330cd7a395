"""Homeroom's Markdown in a terminal."""

from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import Markdown, TableElement
from rich.table import Table

from bot.narration.markdown import parse


class _WholeTable(TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        """Rich would cut a word that is wider than its column."""
        for table in super().__rich_console__(console, options):
            for column in table.columns if isinstance(table, Table) else []:
                column.overflow = "fold"
            yield table


class _Markdown(Markdown):
    elements = Markdown.elements | {"table_open": _WholeTable}


def as_rich(markdown: str, style: str) -> Markdown:
    body = _Markdown("", hyperlinks=False, style=style)
    body.parsed = parse(markdown)
    for token in body.parsed:
        if token.children:  # Rich would print such an address twice.
            token.children = [child for child in token.children if child.markup != "autolink"]
    return body
