"""Keep a sheet's rows in a temporary SQLite file, so that memory does not grow with the sheet."""

import pickle
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import starmap

from domain.streams import RoundKey
from importers.files.place import Place
from importers.files.scratch import content_of, numbers_by_key, scratch_database
from importers.sheets.data_row import DataRow


class RowStore:
    """A sheet's rows on disk. It is filled once, and can then be read many times."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self.count = 0
        database.execute("CREATE TABLE left_out (why TEXT, content BLOB)")

    def fill(self, rows: Iterable[tuple[RoundKey | None, DataRow]], *, has_rounds: bool) -> None:
        """Store the rows. With `has_rounds`, one without a key is then matched to a round."""
        database = self._database
        database.execute(
            "CREATE TABLE data (number INTEGER PRIMARY KEY, key TEXT, deal TEXT, content BLOB)"
        )
        insert = "INSERT INTO data VALUES (NULL, ?, ?, ?)"
        self.count = database.executemany(insert, starmap(_serialise, rows)).rowcount
        if has_rounds and database.execute("SELECT 1 FROM data WHERE key IS NULL").fetchone():
            # A row with no id still spoils the round that has its time, table and dealer.
            database.execute("CREATE INDEX by_deal ON data (deal, key)")
            database.execute(
                "UPDATE data SET key = coalesce((SELECT max(key) FROM data AS other "
                "WHERE other.deal = data.deal), number) WHERE key IS NULL"
            )

    def add_left_out(self, row: DataRow) -> None:
        """Store a row that is not imported, and that totals or balances may still count."""
        self._database.execute("INSERT INTO left_out VALUES (?, ?)", (row.left_out, _pickled(row)))

    def left_out(self) -> Iterator[DataRow]:
        for why, content in self._database.execute("SELECT * FROM left_out ORDER BY rowid"):
            place, *rest = pickle.loads(content)
            yield DataRow(Place(*place), *rest)._replace(left_out=why)

    def in_file_order(self) -> Iterator[DataRow]:
        for (number,) in self._database.execute("SELECT number FROM data ORDER BY number"):
            yield self._row(number)

    def by_round(self) -> Iterator[Iterator[DataRow]]:
        """Yield the rows of each round, in the order in which the rounds first come."""
        for numbers in numbers_by_key(self._database):
            yield map(self._row, numbers)

    def _row(self, number: int) -> DataRow:
        place, cells, fields, problem = content_of(self._database, number)
        return DataRow(Place(*place), cells, fields, problem, number)


def _serialise(key: RoundKey | None, row: DataRow) -> tuple[str | None, str | None, bytes]:
    """Return the values of the columns `key`, `deal` (time, table and dealer) and `content`.

    `ascii` makes any text safe for SQLite.
    """
    time, table, dealer = row.text("time"), row.text("table"), row.text("dealer")
    return (
        None if key is None else ascii(key),
        ascii((time, table, dealer)) if time and dealer else None,
        _pickled(row),
    )


def _pickled(row: DataRow) -> bytes:
    return pickle.dumps((tuple(row.place), row.cells, row.fields, row.problem))


@contextmanager
def temporary_row_store(file_name: str) -> Iterator[RowStore]:
    with scratch_database(file_name) as database:
        yield RowStore(database)
