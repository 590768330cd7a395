"""What is read out of a file."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Passage(NamedTuple):
    # Such as "page 55".
    place: str
    # The page, line, row, slide or message on which it ends.
    position: int
    text: str
    # Agents get it whatever is asked, as with a table's shape or the message that a person pointed at.
    pinned: bool = False
    # A message has a time and an address of its own.
    at: float | None = None
    link: str | None = None


@dataclass
class Content:
    # Its size in people's terms, such as "200 pages".
    extent: str = ""
    # By number, in the order in which they are read.
    passages: dict[int, Passage] = field(default_factory=dict)
    # JPEGs that agents are shown.
    images: list[bytes] = field(default_factory=list)
    # JPEGs that a model must read first, by page or part.
    scans: dict[int, bytes] = field(default_factory=dict)
    scan_unit: str = "page"
    # For code: each table that is too long to sum by eye, as comma-separated UTF-8, by file name.
    tables: dict[str, bytes] = field(default_factory=dict)
    # What is left out.
    notes: list[str] = field(default_factory=list)
    # Of its words.
    index: bytes = b""


def numbered(passages: list[Passage]) -> dict[int, Passage]:
    """The opening says what kind of file it is, so it is always given."""
    if passages:
        passages[0] = passages[0]._replace(pinned=True)
    return dict(enumerate(passages, start=1))
