"""Copying everything from one database into an empty one, of either kind."""

from collections import Counter

from sqlalchemy import Connection, Table, bindparam, exists, select, update
from sqlmodel import SQLModel

from storage.database import Database, StorageError, Transaction
from storage.tables import FileRow, RenditionRow, SecretRow

_ROWS_AT_ONCE = 2000
# Sessions refer to each other, so these are filled in once all are there.
_LINKS = ("parent", "origin")


async def copy(source: Database, target: Database) -> Counter[str]:
    """One snapshot goes into one transaction, so the target gets all or nothing. Returns the rows by table."""
    tables = [table for table in SQLModel.metadata.sorted_tables if table.name != SecretRow.__tablename__]

    def run(writing: Transaction) -> Counter[str]:
        into = target.backend.unhurried(writing.connection())
        if any(into.scalar(select(exists().select_from(table))) for table in tables):
            raise StorageError(f"{target.label} is not empty. Name a new database, so that nothing is overwritten.")
        with source.snapshot() as reading:
            out_of = source.backend.unhurried(reading.connection())
            return Counter({table.name: _copy_table(table, out_of, into) for table in tables})

    return await target.write(run)


def _copy_table(table: Table, out_of: Connection, into: Connection) -> int:
    count, links = 0, []
    # A file can be 10 MB.
    at_once = 5 if table.name in (FileRow.__tablename__, RenditionRow.__tablename__) else _ROWS_AT_ONCE
    for part in out_of.execute(select(table).execution_options(yield_per=at_once)).mappings().partitions():
        rows = [dict(row) for row in part]
        if table.name == "sessions":
            linked = (row for row in rows if any(row[link] for link in _LINKS))
            links += [{"session": row["id"], **{link: row[link] for link in _LINKS}} for row in linked]
            rows = [row | dict.fromkeys(_LINKS) for row in rows]
        into.execute(table.insert(), rows)
        count += len(rows)
    if links:
        into.execute(update(table).where(table.c.id == bindparam("session")), links)
    return count
