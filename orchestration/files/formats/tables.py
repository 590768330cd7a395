"""CSV files and workbooks: their rows as passages, their shape, and a plain copy for code."""

import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterable
from datetime import datetime, time
from pathlib import PurePath

from orchestration.files.formats.content import Content, Passage, numbered
from orchestration.files.formats.documents import decoded
from orchestration.files.formats.splitting import extent, split
from orchestration.text.language import tr
from orchestration.text.words import clip, count, safe_name

# A table with more rows is not summed by eye.
FEW_ROWS = 20
# Rows that are looked at to find the delimiter and the header.
TOP_ROWS = 50
# So many sheets' shapes are in every prompt. The others can be searched for.
MOST_SHAPES = 5
# In characters: a longer header is not repeated in each passage.
LONGEST_HEADER = 300
MOST_HEADER_ROWS = 6
_TOTAL = re.compile(r"(?i)\s*(?:(?:grand )?totals?|sum|合计|总计)\W*")
_NEEDS_QUOTES = re.compile('[",\r\n]')
# With its number, as a spreadsheet shows it.
Row = tuple[int, list[str]]


def delimited(name: str, data: bytes) -> Content:
    text, notes = decoded(name, data)
    csv.field_size_limit(len(text) + 1)
    # Of two that fit, a semicolon wins: the commas are then decimal marks.
    delimiter = max("\t;,|", key=lambda each: _evenness(text[:100_000], each))
    try:
        return _content(name, {"": csv.reader(io.StringIO(text), delimiter=delimiter, strict=True)}, notes)
    except csv.Error:  # A quote that is never closed would swallow all the rows after it.
        notes.append(tr("Its quotes do not pair up, so they were read as plain text, and columns may be off."))
        return _content(name, {"": csv.reader(io.StringIO(text), delimiter=delimiter, quoting=csv.QUOTE_NONE)}, notes)


def workbook(name: str, data: bytes) -> Content:
    from python_calamine import CalamineWorkbook, MergedCellsNotSupported, SheetVisibleEnum

    book, sheets = CalamineWorkbook.from_filelike(io.BytesIO(data)), dict[str, Iterable[list[str]]]()
    for about in book.sheets_metadata:
        try:
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=True)
        except MergedCellsNotSupported:  # OpenDocument.
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=False)
        rows = [[*map(_shown, row)] for row in sheet.to_python(skip_empty_area=False)]
        _join_merged_headers(rows, sheet.merged_cell_ranges or [])
        is_hidden = about.visible != SheetVisibleEnum.Visible
        sheets[tr("{sheet} (hidden)", sheet=about.name) if is_hidden else about.name] = rows
    return _content(name, sheets, _lost_from(data))


def _join_merged_headers(rows: list[list[str]], merged: list[tuple[tuple[int, int], tuple[int, int]]]) -> None:
    """A year that is merged over Plan and Actual goes before each. A title over the whole table does not."""
    for (top, left), (bottom, right) in merged:
        below = rows[bottom + 1][left : right + 1] if top < MOST_HEADER_ROWS and bottom + 1 < len(rows) else []
        if 1 < len(below) < len(rows[top]) and all(re.search(r"[^\W\d]", cell) for cell in below):
            rows[bottom + 1][left : right + 1] = [f"{rows[top][left]} {cell}".strip() for cell in below]
            rows[top][left] = ""


def _lost_from(data: bytes) -> list[str]:
    """What an Excel file holds that its cells' values do not show."""
    if not zipfile.is_zipfile(io.BytesIO(data)):
        return []
    signs = {
        tr(
            "Cells with errors, or with formulas that were never calculated, read as empty."
        ): rb't="e"|</f>(?:<v ?/>|<v></v>)?</c>',
        tr("Its hidden rows and columns are read like the others."): rb' hidden="(?:1|true)"',
        tr("Its comments, text boxes and charts were not read."): rb"<(?:legacyD|d)rawing ",
    }
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        sheets = [archive.read(part) for part in archive.namelist() if part.startswith("xl/worksheets/sheet")]
    return [note for note, sign in signs.items() if any(re.search(sign, sheet) for sheet in sheets)]


def _evenness(text: str, delimiter: str) -> int:
    """How many of the top rows it cuts into one number of cells."""
    top = zip(range(TOP_ROWS), csv.reader(io.StringIO(text), delimiter=delimiter), strict=False)
    return max(Counter(len(row) for _, row in top if len(row) > 1).values(), default=0)


def _shown(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.15g}"
    return str(cell.date() if isinstance(cell, datetime) and cell.time() == time() else cell)


def _content(name: str, sheets: dict[str, Iterable[list[str]]], notes: list[str]) -> Content:
    content, passages, total = Content(notes=notes), list[Passage](), 0
    for title, cells in sheets.items():
        rows = [(number, row) for number, row in enumerate(cells, start=1) if "".join(row).strip()]
        if not rows:
            continue
        table, place = (
            rows[_header_at(rows) :],
            tr("sheet {sheet}, {span}", sheet=clip(title, 50), span="{}") if title else "{}",
        )
        if _TOTAL.fullmatch(next(filter(None, table[-1][1]))) and table[1:]:  # Code would count everything twice.
            table.pop()
        total, header = total + len(table) - 1, _line(table[0][1])
        if len(table) - 1 > FEW_ROWS:
            copy = safe_name(f"{PurePath(name).stem}.{title or 'table'}.csv")
            content.tables[copy] = "".join(f"{_line(row)}\n" for _, row in table).encode()
            pinned = len(content.tables) <= MOST_SHAPES
            passages.append(Passage(place.replace("{}", tr("an overview")), 0, _shape(table, copy), pinned))
        lines = ((number, _line(row)) for number, row in rows)
        passages += split(lines, "row", place=place, lead=header if len(header) <= LONGEST_HEADER else "")
    content.extent = extent(total, "row")
    content.passages = numbered(passages)
    return content


def _header_at(rows: list[Row]) -> int:
    """Past any title or note above it, which fills fewer cells than most rows do."""
    filled = [sum(map(bool, row)) for _, row in rows[:TOP_ROWS]]
    usual = sorted(filled)[len(filled) // 2]
    return next(index for index, cells in enumerate(filled) if cells >= min(usual, max(2, usual // 2 + 1)))


def _line(row: list[str]) -> str:
    return ",".join('"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell for cell in row)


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
