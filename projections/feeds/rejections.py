"""Keep the files and rows that could not be read, and look up those that are still open."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from sqlalchemy import Connection, and_, bindparam, func, select, update

from domain.feeds.events import FileReceived
from domain.times import to_microseconds
from projections.db.bulk import insert_rows, rows_where
from projections.db.columns import AnyRow
from projections.feeds.tables import REJECTIONS
from projections.projection import Recorded

_rows = REJECTIONS.c
_IS_OPEN = _rows.mended_by.is_(None)
_OPEN = select(REJECTIONS).where(_IS_OPEN).order_by(_rows.position, _rows.number)
_ANY_OPEN = select(_rows.sha256).where(_IS_OPEN).limit(1)
_MEND = (
    update(REJECTIONS)
    .where(_rows.position == bindparam("its_position"), _rows.number == bindparam("its_number"))
    .where(_IS_OPEN)
    .values(mended_by=bindparam("mender"))
)


def id_key(kind: str, id_: str) -> str:
    """Return the key by which a round or a transaction finds its rejection."""
    return f"{kind} {id_}"


def add(connection: Connection, files: Sequence[Recorded[FileReceived]]) -> None:
    """Add the files' rejections, and close the earlier ones that they mend."""
    for file in files:
        insert_rows(connection, REJECTIONS, list(_rows_of(file)))
    mends = [
        {"its_position": position, "its_number": number, "mender": file.event.import_id or ""}
        for file in files
        for position, number in file.event.mends
    ]
    if mends:
        connection.execute(_MEND, mends)


def _rows_of(recorded: Recorded[FileReceived]) -> Iterator[tuple[Any, ...]]:
    """Yield a file's rows of `REJECTIONS`."""
    file, position = recorded.event, recorded.position
    of_file = file.file, file.sha256, to_microseconds(file.at), file.items, file.unreadable
    only_counted = file.rejected - len(file.rejected_rows)
    if file.unreadable is not None or only_counted:
        no_row = None, None, None, 0, None, None
        yield position, 0, file.import_id, file.source, *of_file, only_counted, *no_row
    for number, row in enumerate(file.rejected_rows, 1):
        of_row = row.place, row.field, row.id or row.reason, int(bool(row.id)), row.player, None
        yield position, number, file.import_id, row.source or file.source, *of_file, 1, *of_row


def is_any_open(connection: Connection) -> bool:
    """Return whether any rejection, of any source, has yet to be mended."""
    return connection.scalar(_ANY_OPEN) is not None


def open_with_keys(connection: Connection, keys: Collection[str]) -> list[AnyRow]:
    """Return the open rejections that one of these ids, or digests of a reason, may mend."""
    return list(rows_where(connection, _OPEN, _rows.key, keys))


def open_of_content(connection: Connection, sha256: str) -> Sequence[AnyRow]:
    """Return the open rejections of files with this content."""
    return connection.execute(_OPEN.filter_by(sha256=sha256)).all()


def open_without_an_id(connection: Connection, file: str) -> Sequence[AnyRow]:
    """Return the open rejections of files with this name, but for rows whose id is known."""
    return connection.execute(_OPEN.filter_by(file=file, has_id=False)).all()


def ids_rejected_at(connection: Connection, position: int) -> set[str] | None:
    """Return the `id_key` of each row that one file had rejected, or None if any has no id."""
    rows = connection.execute(select(_rows.key, _rows.has_id).filter_by(position=position)).all()
    return {row.key for row in rows} if all(row.has_id for row in rows) else None


def sources_with_rejections(connection: Connection) -> Sequence[str]:
    """Return the sources that have had a rejection, whether or not it is mended."""
    return connection.scalars(select(_rows.source).distinct()).all()


def open_by_file(connection: Connection) -> Sequence[AnyRow]:
    """Return the first open rejection of each source in each file, and their `open_rows`."""
    first = func.min(_rows.number).label("number")
    files = (
        select(_rows.position, first, func.sum(_rows["count"]).label("open_rows"))
        .where(_IS_OPEN)
        .group_by(_rows.position, _rows.source)
        .subquery()
    )
    is_first = and_(_rows.position == files.c.position, _rows.number == files.c.number)
    query = select(REJECTIONS, files.c.open_rows).join_from(files, REJECTIONS, is_first)
    return connection.execute(query.order_by(_rows.source, _rows.position)).all()
