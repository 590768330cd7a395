"""Files that people attached and that code made, with what was read out of them."""

import time
from collections.abc import Collection, Sequence

from sqlmodel import col, delete, select

from storage import direct, traces
from storage.database import Transaction
from storage.tables import FileRow, PassageRow, RenditionRow, SessionRow

_PASSAGE_COLUMNS = ("number", "place", "position", "text", "at", "link")


def save(
    transaction: Transaction,
    row: FileRow,
    passages: Sequence[tuple[object, ...]] = (),
    renditions: Sequence[tuple[str, str, bytes]] = (),
) -> None:
    """In place of what it had. Nothing, if its session has been forgotten meanwhile."""
    if not transaction.get(SessionRow, row.session_id):
        return
    transaction.merge(row)
    transaction.flush()
    _drop_what_was_read(transaction, [row.id])
    for table, columns, rows in (
        ("passages", _PASSAGE_COLUMNS, passages),
        ("renditions", ("kind", "name", "data"), renditions),
    ):
        if rows:
            direct.insert(transaction, table, [dict(zip(columns, each, strict=True), file_id=row.id) for each in rows])


def get(transaction: Transaction, file_id: str) -> FileRow | None:
    return transaction.get(FileRow, file_id)


def watched_as(transaction: Transaction, names: Collection[str]) -> list[tuple[str, str]]:
    """Each file's id, and its session's."""
    query = f"SELECT id, session_id FROM files WHERE watched_as IN ({direct.marks(len(names))})"
    return list(direct.execute(transaction, query, *names).fetchall())


def renditions(transaction: Transaction, file_id: str, kind: str) -> dict[str, bytes]:
    query = select(RenditionRow.name, RenditionRow.data).filter_by(file_id=file_id, kind=kind)
    return dict(transaction.exec(query.order_by(RenditionRow.name)).all())


def add_rendition(transaction: Transaction, file_id: str, kind: str, name: str, data: bytes) -> None:
    """Nothing, if the file has been erased meanwhile."""
    if transaction.exec(select(FileRow.id).where(FileRow.id == file_id)).first():
        transaction.merge(RenditionRow(file_id=file_id, kind=kind, name=name, data=data))


def passages(transaction: Transaction, file_id: str, numbers: Collection[int]) -> list[PassageRow]:
    query = select(PassageRow).where(PassageRow.file_id == file_id, col(PassageRow.number).in_(numbers))
    return list(transaction.exec(query))


def passages_from(transaction: Transaction, file_id: str, position: int, place: str, most: int) -> list[PassageRow]:
    """From a page, line or row on, among those whose place holds the text given."""
    query = select(PassageRow).where(PassageRow.file_id == file_id, PassageRow.position >= position)
    query = query.where(col(PassageRow.place).icontains(place, autoescape=True))
    return list(transaction.exec(query.order_by(col(PassageRow.number)).limit(most)))


def of_session(transaction: Transaction, session_id: str) -> list[str]:
    return list(transaction.exec(select(FileRow.id).where(FileRow.session_id == session_id)))


def erase(transaction: Transaction, file_ids: Collection[str]) -> None:
    traces.erase(transaction, file_ids, time.time())
    _drop_what_was_read(transaction, file_ids)
    transaction.exec(delete(FileRow).where(col(FileRow.id).in_(file_ids)))


def _drop_what_was_read(transaction: Transaction, file_ids: Collection[str]) -> None:
    for table in (PassageRow, RenditionRow):
        transaction.exec(delete(table).where(col(table.file_id).in_(file_ids)))
