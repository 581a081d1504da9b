"""A temporary SQLite file, for the rows of a file that have to be brought together.

The caller makes and fills a table `data`, with each row's `number`, `key` and pickled `content`.
"""

import pickle
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import groupby
from operator import itemgetter
from typing import Any

from domain.errors import UnavailableError


@contextmanager
def scratch_database(file_name: str) -> Iterator[sqlite3.Connection]:
    """Open an empty database. Raises UnavailableError if the disk fills up."""
    # An empty name gives a private file that SQLite removes by itself.
    with closing(sqlite3.connect("")) as database:
        try:
            yield database
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_FULL:
                raise
            raise UnavailableError(f"No room in TMPDIR to read {file_name}.") from None


def numbers_by_key(database: sqlite3.Connection) -> Iterator[Iterator[int]]:
    """Yield the numbers of each key's rows, in the order in which the keys first come.

    The content is left for `content_of`, since a sort would hold many long rows in memory.
    """
    keys_and_numbers = database.execute(
        "SELECT key, number FROM data ORDER BY min(number) OVER (PARTITION BY key), number"
    )
    for _, of_one_key in groupby(keys_and_numbers, itemgetter(0)):
        yield map(itemgetter(1), of_one_key)


def content_of(database: sqlite3.Connection, number: int) -> Any:
    found = database.execute("SELECT content FROM data WHERE number = ?", [number])
    return pickle.loads(found.fetchone()[0])
