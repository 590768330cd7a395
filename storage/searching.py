"""Finding a word in a text, in any case and script. SQLite itself would ignore the case of ASCII letters only."""

import unicodedata

from sqlalchemy import ColumnElement
from sqlmodel import col


def searchable(*texts: str | None) -> str:
    return unicodedata.normalize("NFKC", "\n".join(filter(None, texts))).casefold()


def holds(column: str, word: str) -> ColumnElement[bool]:
    """For a column that `searchable` has filled."""
    return col(column).contains(searchable(word), autoescape=True)
