"""A queue that is kept on disk, since a correction can touch any number of rounds."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Connection, MetaData, Select, Table, delete, literal, select, true, tuple_
from sqlalchemy.schema import CreateTable

from projections.db.bulk import Rows, insert_rows
from projections.db.columns import AnyRow
from projections.db.tables import key_column

ROWS_PER_CHUNK = 2000


def worklist_table(name: str, **column_types: Any) -> Table:
    """Declare the temporary table of a worklist. Its rows are sorted by the columns, in order."""
    columns = (key_column(column, type_) for column, type_ in column_types.items())
    return Table(name, MetaData(), *columns, prefixes=["TEMPORARY"], sqlite_with_rowid=False)


class Worklist:
    """A sorted set of rows. It must be drained in the transaction that fills it.

    One that nothing is added to runs no statement.
    """

    def __init__(self, connection: Connection, table: Table) -> None:
        self._connection = connection
        self._table = table
        self._is_used = False

    def add(self, rows: Rows) -> None:
        if rows:
            self._create()
            insert_rows(self._connection, self._table, rows, "DO NOTHING")

    def add_from(self, query: Select[*tuple[Any, ...]]) -> None:
        self._create()
        # Without a WHERE, SQLite would take the ON for that of a join.
        rows = query.where(true()).suffix_with("ON CONFLICT DO NOTHING")
        self._connection.execute(self._table.insert().from_select(list(self._table.c), rows))

    def drain(self) -> Iterator[Sequence[AnyRow]]:
        """Remove the rows and yield them, in order and in chunks."""
        if not self._is_used:
            return
        columns = list(self._table.c)
        query = select(self._table).order_by(*columns).limit(ROWS_PER_CHUNK)
        while chunk := self._connection.execute(query).all():
            last = map(literal, chunk[-1], (column.type for column in columns))
            self._connection.execute(delete(self._table).where(tuple_(*columns) <= tuple_(*last)))
            yield chunk

    def _create(self) -> None:
        if not self._is_used:
            self._connection.execute(CreateTable(self._table, if_not_exists=True))
            self._is_used = True
