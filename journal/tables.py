"""The journal's tables, and every statement on them. Nothing here is checked yet."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from journal.statements import Reading, Writing
from proofs.tiles import Tile

FORMAT_VERSION = 1
NAMES = ("stored_events", "head", "tiles")

Row = tuple[int, str, int, str, bytes]  # Position, stream, version, topic, body.


class Dialect(NamedTuple):
    """Where the two databases differ."""

    schema: Sequence[str]
    blob: str
    foreign_definition: Callable[[Reading], str | None]
    damage: Callable[[Reading], str | None]


class Head(NamedTuple):
    """The signed head, and the events beside it at the same moment."""

    checkpoint: object
    first: int
    last: int
    events: int | None  # Only where asked for, since counting takes time.


class Tables:
    def __init__(self, database: Reading, dialect: Dialect) -> None:
        self.select = database.select
        self._database = database
        self._dialect = dialect
        self._rows = (
            f"SELECT position, originator_id, originator_version, topic, "
            f"CAST(state AS {dialect.blob}) FROM stored_events"
        )

    def head(self, count: bool = False) -> Head:
        (row,) = self.select(
            "SELECT (SELECT CASE count(*) WHEN 1 THEN max(checkpoint) END FROM head), "
            "coalesce((SELECT min(position) FROM stored_events), 1), "
            "coalesce((SELECT max(position) FROM stored_events), 0), "
            + ("(SELECT count(*) FROM stored_events)" if count else "NULL"),
            (),
        )
        return Head(*row)

    def foreign_definition(self) -> str | None:
        """A table or trigger that could change what a statement of ours reads or stores."""
        return self._dialect.foreign_definition(self._database)

    def damage(self) -> str | None:
        """Streams are found through an index, which could leave a sealed event out."""
        return self._dialect.damage(self._database)

    def tile(self, tier: int, number: int) -> bytes:
        statement = (
            f"SELECT CAST(hashes AS {self._dialect.blob}) FROM tiles WHERE tier = ? AND number = ?"
        )
        return b"".join(hashes or b"" for (hashes,) in self.select(statement, (tier, number)))

    def rows_between(self, after: int, stop: int) -> list[Row]:
        return self.select(
            f"{self._rows} WHERE position > ? AND position <= ? ORDER BY position", (after, stop)
        )

    def rows_of_topic(self, topic: str, after: int, limit: int) -> list[Row]:
        return self.select(
            f"{self._rows} WHERE position > ? AND topic = ? ORDER BY position LIMIT ?",
            (after, topic, limit),
        )

    def rows_of_streams(self, streams: Sequence[str]) -> list[Row]:
        return self.select(
            f"{self._rows} WHERE originator_id IN ({','.join('?' * len(streams))}) "
            "ORDER BY originator_id, originator_version",
            streams,
        )

    def last_row(self, stream: str) -> list[Row]:
        return self.select(
            f"{self._rows} WHERE originator_id = ? ORDER BY originator_version DESC LIMIT 1",
            (stream,),
        )

    def first_row(self, stream: str) -> list[Row]:
        return self.select(
            f"{self._rows} WHERE originator_id = ? AND originator_version = 1", (stream,)
        )

    def stream_after(self, stream: str) -> object:
        statement = "SELECT min(originator_id) FROM stored_events WHERE originator_id > ?"
        return self.select(statement, (stream,))[0][0]


class LockedTables(Tables):
    """Inside the one transaction that may write."""

    def __init__(self, database: Writing, dialect: Dialect) -> None:
        super().__init__(database, dialect)
        self.database = database

    def create(self) -> None:
        for statement in self._dialect.schema:
            self.database.execute(statement)

    def add_rows(self, rows: Sequence[Row]) -> None:
        into = "stored_events (position, originator_id, originator_version, topic, state)"
        self.database.insert(into, rows)

    def put_tiles(self, tiles: Iterable[Tile]) -> None:
        self.database.execute_many(
            "INSERT INTO tiles VALUES (?, ?, ?) "
            "ON CONFLICT (tier, number) DO UPDATE SET hashes = excluded.hashes",
            tiles,
        )

    def clear_tiles(self) -> None:
        self.database.execute("DELETE FROM tiles")

    def put_head(self, checkpoint: str) -> None:
        self.database.execute("DELETE FROM head")
        self.database.execute("INSERT INTO head VALUES (?)", (checkpoint,))
