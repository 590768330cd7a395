"""The tools that every agent has while a file is too long to be given whole. They only read this session's files."""

from collections.abc import Mapping

from orchestration.files.store import names_of
from orchestration.log.events import Quoting
from orchestration.log.state import State, ToolUse
from orchestration.tools.tool import Tool

SEARCH, READ = "search_files", "read_file"


def long_files(lineage: list[State]) -> dict[str, str]:
    """Names by id."""
    long = {file.id for state in lineage for file, read in state.read_files if read.is_long}
    return {file_id: name for file_id, name in names_of(lineage).items() if file_id in long}


def has_a_long_table(lineage: list[State]) -> bool:
    return any(read.tables for state in lineage for _, read in state.read_files)


def found_nothing_new(state: State, uses: list[ToolUse]) -> bool:
    """In a turn's last look at the files. A small model would go on asking for the same passages, up to its limit."""
    last = [use for use in uses if use.batch == uses[-1].batch and use.call.tool in (SEARCH, READ)]
    if not last or any(not use.result or use.result.error for use in last):
        return False
    known = {
        (e.file, e.passage)
        for quoting in state.logged(Quoting)
        if quoting.seq < last[0].batch
        for e in quoting.payload.excerpts
    }
    found = {(each.file, each.passage) for use in last if use.result for each in use.result.excerpts}
    return bool(found) and found <= known


def offered(lineage: list[State]) -> dict[str, Tool]:
    if not (names := list(long_files(lineage).values())):
        return {}
    query = {"query": {"type": "string", "description": "What to find, in words that the file might use"}}
    place = {
        "file": {"type": "string", "enum": names},
        "start": {"type": "integer", "description": "The number of the page, line, row, paragraph, slide or message"},
        "sheet": {"type": "string", "description": "Only for a workbook"},
    }
    return {
        SEARCH: _tool(SEARCH, "Finds more passages in the long files.", query, ["query"]),
        READ: _tool(READ, "Gives the passages of a long file from a place on.", place, ["file", "start"]),
    }


def _tool(name: str, description: str, properties: Mapping[str, object], required: list[str]) -> Tool:
    schema = {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
    return Tool(name, description, schema, safe=True)
