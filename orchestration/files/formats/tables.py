"""CSV files and workbooks: their rows as passages, their shape, and a plain copy for code."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable
from datetime import datetime, time
from pathlib import PurePath

from orchestration.files.formats.content import Content, Passage, numbered
from orchestration.files.formats.documents import decoded
from orchestration.files.formats.splitting import split
from orchestration.text.words import clip, count, safe_name

# A table with more rows is not summed by eye.
FEW_ROWS = 20
# Rows that are looked at to find the delimiter and the header.
TOP_ROWS = 50
# So many sheets' shapes are in every prompt. The others can be searched for.
MOST_SHAPES = 5
# In characters: a longer header is not repeated in each passage.
LONGEST_HEADER = 300
# With its number, as a spreadsheet shows it.
Row = tuple[int, list[str]]


def delimited(name: str, data: bytes) -> Content:
    text = decoded(name, data)
    csv.field_size_limit(len(text) + 1)
    # Of two that fit, a semicolon wins: the commas are then decimal marks.
    delimiter = max("\t;,|", key=lambda each: _evenness(text[:100_000], each))
    return _content(name, {"": csv.reader(io.StringIO(text), delimiter=delimiter)})


def workbook(name: str, data: bytes) -> Content:
    from python_calamine import CalamineWorkbook

    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets = {title: book.get_sheet_by_name(title).to_python(skip_empty_area=False) for title in book.sheet_names}
    return _content(name, {title: ([*map(_shown, row)] for row in rows) for title, rows in sheets.items()})


def _evenness(text: str, delimiter: str) -> int:
    """How many of the top rows it cuts into one number of cells."""
    top = zip(range(TOP_ROWS), csv.reader(io.StringIO(text), delimiter=delimiter), strict=False)
    return max(Counter(len(row) for _, row in top if len(row) > 1).values(), default=0)


def _shown(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.15g}"
    return str(cell.date() if isinstance(cell, datetime) and cell.time() == time() else cell)


def _content(name: str, sheets: dict[str, Iterable[list[str]]]) -> Content:
    content, passages, total = Content(), list[Passage](), 0
    for title, cells in sheets.items():
        rows = [(number, row) for number, row in enumerate(cells, start=1) if "".join(row).strip()]
        if not rows:
            continue
        table, place = rows[_header_at(rows) :], f"sheet {clip(title, 40)}, {{}}" if title else "{}"
        total, header = total + len(table) - 1, _line(table[0][1])
        if len(table) - 1 > FEW_ROWS:
            copy = safe_name(f"{PurePath(name).stem}.{title or 'table'}.csv")
            content.tables[copy] = "".join(f"{_line(row)}\n" for _, row in table).encode()
            pinned = len(content.tables) <= MOST_SHAPES
            passages.append(Passage(place.replace("{}", "its shape"), 0, _shape(table, copy), pinned))
        lines = ((number, _line(row)) for number, row in rows)
        passages += split(lines, "row", place=place, lead=header if len(header) <= LONGEST_HEADER else "")
    content.extent = count(total, "row") + (f" in {len(sheets)} sheets" if len(sheets) > 1 else "")
    content.passages = numbered(passages)
    return content


def _header_at(rows: list[Row]) -> int:
    """Past any title or note above it, which fills fewer cells than most rows do."""
    filled = [sum(map(bool, row)) for _, row in rows[:TOP_ROWS]]
    usual = sorted(filled)[len(filled) // 2]
    return next(index for index, cells in enumerate(filled) if cells >= min(usual, max(2, usual // 2 + 1)))


def _line(row: list[str]) -> str:
    return ",".join('"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell for cell in row)


_NEEDS_QUOTES = re.compile('[",\r\n]')


def _shape(table: list[Row], copy: str) -> str:
    header, *rows = (row for _, row in table)
    sample = [*(clip(_line(row), 200) for row in rows[:3]), "…", *(clip(_line(row), 200) for row in rows[-2:])]
    return "\n".join(
        [
            f"{count(len(rows), 'row')} of {count(len(header), 'column')}. The header, then the first and last rows:",
            clip(_line(header), 4 * LONGEST_HEADER),
            *sample,
            f"Any total or count takes code, which can open all of it as {copy} (UTF-8, comma-separated).",
        ]
    )
