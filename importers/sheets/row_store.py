"""Keep a sheet's rows in a temporary SQLite file, so that memory does not grow with the sheet."""

import pickle
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial

from domain.streams import RoundKey
from importers.files.place import Place
from importers.files.spool import UnreadableFileError
from importers.sheets.data_row import DataRow


class RowStore:
    """Is filled once, and can then be read many times. Each row comes with its round's key."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self.count = 0

    def fill(self, rows: Iterable[tuple[RoundKey | None, DataRow]], *, has_rounds: bool) -> None:
        """Store the rows. With `has_rounds`, one without a key is then matched to a round."""
        database = self._database
        database.execute(
            "CREATE TABLE data (number INTEGER PRIMARY KEY, key TEXT, deal TEXT, content BLOB)"
        )
        insert = "INSERT INTO data VALUES (NULL, ?, ?, ?)"
        self.count = database.executemany(insert, (_serialise(*keyed) for keyed in rows)).rowcount
        if has_rounds and database.execute("SELECT 1 FROM data WHERE key IS NULL").fetchone():
            # A row with no id still spoils the round that has its time, table and dealer.
            database.execute("CREATE INDEX by_deal ON data (deal, key)")
            database.execute(
                "UPDATE data SET key = coalesce((SELECT max(key) FROM data AS other "
                "WHERE other.deal = data.deal), number) WHERE key IS NULL"
            )

    def in_file_order(self) -> Iterator[tuple[str, DataRow]]:
        return self._read("number")

    def by_round(self) -> Iterator[tuple[str, DataRow]]:
        """Yield each round's rows together, in the order in which the rounds first come."""
        return self._read("min(number) OVER (PARTITION BY key), number")

    def _read(self, order: str) -> Iterator[tuple[str, DataRow]]:
        # The content is fetched afterwards, since a sort would hold many long rows in memory.
        fetch = partial(self._database.execute, "SELECT content FROM data WHERE number = ?")
        for key, number in self._database.execute(f"SELECT key, number FROM data ORDER BY {order}"):
            (content,) = fetch([number]).fetchone()
            place, cells, fields, problem = pickle.loads(content)
            yield key, DataRow(Place(*place), cells, fields, problem, number)


def _serialise(key: RoundKey | None, row: DataRow) -> tuple[str | None, str | None, bytes]:
    """Return a row's `key`, `deal` and `content`. `ascii` makes any text safe for SQLite."""
    time, table, dealer = row.text("time"), row.text("table"), row.text("dealer")
    return (
        None if key is None else ascii(key),
        ascii((time, table, dealer)) if time and dealer else None,
        pickle.dumps((tuple(row.place), row.cells, row.fields, row.problem)),
    )


@contextmanager
def temporary_row_store(file_name: str) -> Iterator[RowStore]:
    # An empty name gives a private file that SQLite removes by itself.
    with closing(sqlite3.connect("")) as database:
        try:
            yield RowStore(database)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_FULL:
                raise
            raise UnreadableFileError(f"No room in TMPDIR to read {file_name}.") from None
