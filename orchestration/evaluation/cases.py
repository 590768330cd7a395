"""Reading the questions, from JSON Lines or CSV."""

import csv
import hashlib
import io
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from orchestration.base import limits
from orchestration.base.errors import Refusal
from orchestration.text import figures, words

MOST_BYTES = 20 * 1024 * 1024
_COLUMNS = {"question": ("question", "input"), "answer": ("answer", "target")}
_BRIEFING = re.compile(r"briefing ?(\d{1,3})")


@dataclass(frozen=True)
class Case:
    question: str
    answer: str
    # Private clues, for the classroom's agents in their order.
    briefings: list[str] = field(default_factory=list)

    @property
    def key(self) -> str:
        return hashlib.sha256(json.dumps([self.question, self.answer, self.briefings]).encode()).hexdigest()[:16]


def read_cases(name: str, data: bytes) -> list[Case]:
    if len(data) > MOST_BYTES:
        raise Refusal(f"{name} is over the limit of {MOST_BYTES >> 20} MB. Split it.")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise Refusal(f"{name} is not UTF-8 text. Save it as UTF-8 (in a spreadsheet: CSV UTF-8).") from error
    is_json = name.lower().endswith((".jsonl", ".json")) or text.lstrip().startswith("{")
    rows = _json_rows(name, text) if is_json else _csv_rows(name, text)
    listed = (_case(f"{name}, line {number}", row) for number, row in rows)
    cases = {case.key: case for case in listed}
    if not cases:
        raise Refusal(f"{name} holds no questions. Give each a `question` and an `answer`.")
    return list(cases.values())


def _json_rows(name: str, text: str) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(io.StringIO(text, None), start=1):
        if line.strip():
            try:
                row = json.loads(line)
            except (ValueError, RecursionError):
                row = None
            if not isinstance(row, dict):
                raise Refusal(f"{name}, line {number}: this is not a JSON object. Give one whole object on each line.")
            yield number, row


def _csv_rows(name: str, text: str) -> Iterator[tuple[int, dict[str, Any]]]:
    lines = list(io.StringIO(text, ""))
    # A spreadsheet may have a title above it.
    start = next((number for number, line in enumerate(lines) if _is_header(line)), None)
    if start is None:
        raise Refusal(f"{name} has no header line with the columns `question` and `answer`. Add one.")
    # The header's names hold none of these, so it shows which one separates.
    reader = csv.DictReader(lines[start:], delimiter=max(",;\t", key=lines[start].count), strict=True)
    try:
        for row in reader:
            if any(row.pop(None, [])):
                raise Refusal(
                    f"{name}, line {start + reader.line_num}: it has more cells than the header. "
                    "Put quotes around a text that holds the separator."
                )
            if any(cell and cell.strip() for cell in row.values()):
                yield start + reader.line_num, row
    except csv.Error as error:
        raise Refusal(f"{name}, line {start + reader.line_num}: {error}. Check its quotes.") from error


def _is_header(line: str) -> bool:
    cells = {cell.strip().strip('"').strip().lower() for cell in re.split("[,;\t]", line)}
    return all(cells.intersection(names) for names in _COLUMNS.values())


def _briefing_cells(where: str, cells: dict[str, Any]) -> list[Any]:
    """By their numbers, whatever the order of the columns."""
    numbered = {}
    for key in (key for key in cells if key.startswith("briefing") and key != "briefings"):
        if not (found := _BRIEFING.fullmatch(key)):
            raise Refusal(
                f"{where}: it is unclear which agent “{key}” is for. "
                "Name the columns briefing_1, briefing_2 and so on, in the agents' order."
            )
        numbered[int(found[1])] = cells[key]
    return [numbered.get(number) for number in range(min([1, *numbered]), max(numbered, default=0) + 1)]


def _case(where: str, row: dict[str, Any]) -> Case:
    cells = {str(key).strip().lower().replace("_", " "): value for key, value in row.items()}
    found = {}
    for column, names in _COLUMNS.items():
        value = next((cells[name] for name in names if cells.get(name) is not None), "")
        text = words.clean(str(value).replace("\r\n", "\n")) if isinstance(value, str | int | float) else ""
        if not text:
            raise Refusal(f"{where}: there is no `{column}`. Each line needs a `question` and an `answer`.")
        found[column] = text
    limits.check_length(f"question in {where}", found["question"])
    listed = cells.get("briefings") or _briefing_cells(where, cells)
    if not isinstance(listed, list):
        raise Refusal(
            f"{where}: `briefings` is a list of texts. In CSV, use the columns briefing_1, briefing_2 and so on."
        )
    # A blank one keeps its place, so that the next still goes to its own agent.
    briefings = ["" if each is None else words.clean(str(each)) for each in listed]
    while briefings and not briefings[-1]:
        briefings.pop()
    return Case(found["question"], _known_answer(where, found["answer"]), briefings)


def _known_answer(where: str, written: str) -> str:
    answer = written.rpartition("####")[2].strip()  # A worked answer gives its result after ####.
    if re.fullmatch(r"-?\d[\d.]*,[\d,]*\d ?%?", answer) and not figures.alone(answer):
        raise Refusal(
            f"{where}: the answer “{answer}” could be a decimal or a list. Write a decimal with a point, as in 3.5, "
            "and a list with spaces, as in 3, 5."
        )
    if not answer:
        raise Refusal(f"{where}: nothing follows #### in the `answer`. Put the result there.")
    return answer
