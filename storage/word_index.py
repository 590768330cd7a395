"""A file's word index: an SQLite full-text database, kept as bytes beside the file and erased with it.

So it works the same on PostgreSQL, and no search can reach another file's words.
"""

import sqlite3
import struct
from collections.abc import Iterable, Mapping
from contextlib import closing
from typing import NamedTuple

# A sentence's key, and its words.
Entry = tuple[int, str]
# How a list of keys is packed.
KEY = "<q"


class Hits(NamedTuple):
    """Keys, best first. The first two have a list for each query."""

    firsts: list[list[int]]
    repeats: list[list[int]]
    # A repeat fits the first query better than any other sentence does, as when an order's number is asked for.
    repeats_lead: bool
    odd: list[int]
    any: list[int]
    # How many there are, without the repeats.
    sentences: int
    # Each word with the packed keys of its sentences.
    vocabulary: dict[str, bytes]


def build(
    firsts: Iterable[Entry], repeats: Iterable[Entry], odd: Iterable[int], vocabulary: Mapping[str, list[int]]
) -> bytes:
    with closing(sqlite3.connect(":memory:")) as index:
        for table, entries in (("firsts", firsts), ("repeats", repeats)):
            index.execute(f"CREATE VIRTUAL TABLE {table} USING fts5(words, content='', tokenize='porter unicode61')")
            index.executemany(f"INSERT INTO {table} (rowid, words) VALUES (?, ?)", entries)
        index.execute("CREATE TABLE odd (key)")
        index.executemany("INSERT INTO odd VALUES (?)", ([key] for key in odd))
        index.execute("CREATE TABLE vocabulary (word, keys)")
        packed = ((word, struct.pack(f"<{len(keys)}q", *keys)) for word, keys in vocabulary.items())
        index.executemany("INSERT INTO vocabulary VALUES (?, ?)", packed)
        index.commit()
        return index.serialize()


def search(stored: bytes, queries: list[list[str]], most: int) -> Hits:
    """A query is words of letters and digits, any of which may match."""
    with closing(sqlite3.connect(":memory:")) as index:
        index.deserialize(stored)

        def ranked(table: str, words: list[str]) -> list[tuple[int, float]]:
            statement = f"SELECT rowid, rank FROM {table} WHERE {table} MATCH ? ORDER BY rank LIMIT ?"
            return index.execute(statement, (" OR ".join(f'"{word}"' for word in words), most)).fetchall()

        firsts, repeats = ([ranked(table, words) for words in queries] for table in ("firsts", "repeats"))
        best_first, best_repeat = (
            min([0, *(rank for hits in each[:1] for _, rank in hits)]) for each in (firsts, repeats)
        )
        return Hits(
            [[key for key, _ in hits] for hits in firsts],
            [[key for key, _ in hits] for hits in repeats],
            best_repeat < best_first,
            [key for (key,) in index.execute("SELECT key FROM odd")],
            [key for (key,) in index.execute("SELECT rowid FROM firsts LIMIT ?", [most])],
            index.execute("SELECT count(*) FROM firsts_docsize").fetchone()[0],
            dict(index.execute("SELECT word, keys FROM vocabulary ORDER BY rowid")),
        )
