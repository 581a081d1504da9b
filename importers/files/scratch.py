"""A temporary SQLite file, for the rows of a file that have to be brought together."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from importers.files.spool import UnreadableFileError


@contextmanager
def scratch_database(file_name: str) -> Iterator[sqlite3.Connection]:
    """Open an empty database. Raises UnreadableFileError if the disk fills up."""
    # An empty name gives a private file that SQLite removes by itself.
    with closing(sqlite3.connect("")) as database:
        try:
            yield database
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_FULL:
                raise
            raise UnreadableFileError(f"No room in TMPDIR to read {file_name}.") from None
