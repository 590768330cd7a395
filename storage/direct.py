"""Statements sent straight to the driver, for those that run at every model call or reply.

Through SQLAlchemy, each costs several times what the database itself spends on it.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection
from sqlmodel import SQLModel

from storage.database import Transaction


def execute(transaction: Transaction, statement: str, *values: object) -> Any:
    """Values are marked with `?`. Returns the driver's cursor."""
    cursor, mark = _cursor(transaction)
    return cursor.execute(statement.replace("?", mark), values)


def insert(transaction: Transaction, table: str, rows: Sequence[Mapping[str, object]], on_conflict: str = "") -> None:
    cursor, mark = _cursor(transaction)
    statement = f"INSERT INTO {table} ({', '.join(rows[0])}) VALUES ({marks(len(rows[0]))}) {on_conflict}"
    cursor.executemany(statement.replace("?", mark), [tuple(row.values()) for row in rows])


def insert_row(transaction: Transaction, row: SQLModel) -> None:
    """For a table with no JSON column."""
    insert(transaction, str(row.__tablename__), [{name: value for name, value in vars(row).items() if name[0] != "_"}])


def marks(count: int) -> str:
    return ", ".join("?" * count)


def _cursor(transaction: Transaction) -> tuple[Any, str]:
    if "cursor" not in (info := transaction.info):
        # Asking the ORM for a connection that it has been given would start its own bookkeeping.
        connection = transaction.bind if isinstance(transaction.bind, Connection) else transaction.connection()
        info["cursor"] = connection.connection.cursor(), "?" if connection.dialect.name == "sqlite" else "%s"
    cursor, mark = info["cursor"]
    return cursor, mark
