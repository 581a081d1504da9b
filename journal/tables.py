"""The SQL on the journal's tables. It proves nothing: `journal.reader` does that."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from journal.sql import SqlReader, SqlWriter
from proofs.tiles import Tile

FORMAT_VERSION = 1
EVENTS_TABLE = "stored_events"
TABLE_NAMES = (EVENTS_TABLE, "head", "tiles")

Row = tuple[int, str, int, str, bytes]  # Position, stream, version, topic, body.
NewRow = tuple[str, int, str, bytes]  # A row that has no position yet.


class Dialect(NamedTuple):
    """What differs between SQLite and PostgreSQL."""

    schema: Sequence[str]
    blob: str  # The name of the type for bytes.
    body_holds: str  # The condition that an event's body has the bytes of a parameter in it.
    foreign_definition: Callable[[SqlReader], str | None]  # These two back the methods of `Tables`.
    damage: Callable[[SqlReader], str | None]


class Head(NamedTuple):
    """The signed head, with the first and last positions that were stored at the same moment."""

    checkpoint: object  # Text, unless the table has been tampered with.
    first: int
    last: int
    events: int | None  # How many there are. Only if asked for, since counting takes time.


class Tables:
    """Reads the journal's tables on either database."""

    def __init__(self, database: SqlReader, dialect: Dialect, events: str = EVENTS_TABLE) -> None:
        self.select = database.select
        self._database = database
        self._dialect = dialect
        self._events = events
        self._rows = (
            f"SELECT position, originator_id, originator_version, topic, "
            f"CAST(state AS {dialect.blob}) FROM {events}"
        )

    def up_to(self, stop: int, signed: str | None = None) -> "EarlierTables":
        """Return these tables without the events after a position."""
        return EarlierTables(self, stop, signed)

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
        """Name any table or trigger that could change what our statements read or store."""
        return self._dialect.foreign_definition(self._database)

    def damage(self) -> str | None:
        """Describe any damage to the database. A damaged index could hide a sealed event."""
        return self._dialect.damage(self._database)

    def tile(self, tier: int, number: int) -> bytes:
        """Return one block of the stored hashes of the Merkle tree."""
        statement = (
            f"SELECT CAST(hashes AS {self._dialect.blob}) FROM tiles WHERE tier = ? AND number = ?"
        )
        return b"".join(hashes or b"" for (hashes,) in self.select(statement, (tier, number)))

    def leaf_tiles(self, first: int, stop: int) -> dict[int, bytes]:
        """Return the tiles of tier 0 from one number and below another, as `tile` gives each."""
        statement = (
            f"SELECT number, CAST(hashes AS {self._dialect.blob}) FROM tiles "
            "WHERE tier = 0 AND number >= ? AND number < ?"
        )
        tiles: dict[int, bytes] = {}
        for number, hashes in self.select(statement, (first, stop)):
            tiles[number] = tiles.get(number, b"") + (hashes or b"")
        return tiles

    def rows_between(self, after: int, stop: int) -> list[Row]:
        return self.select(
            f"{self._rows} WHERE position > ? AND position <= ? ORDER BY position", (after, stop)
        )

    def rows_of_topics(
        self, topics: Sequence[str], after: int, limit: int, stop: int | None = None
    ) -> list[Row]:
        up_to = () if stop is None else (stop,)
        return self.select(
            f"{self._rows} WHERE position > ? {'AND position <= ? ' * len(up_to)}"
            f"AND topic IN ({','.join('?' * len(topics))}) ORDER BY position LIMIT ?",
            (after, *up_to, *topics, limit),
        )

    def rows_holding(self, text: bytes, topics: Sequence[str], after: int, stop: int) -> list[Row]:
        """Select the rows between two positions whose body holds a text, or that have a topic."""
        return self.select(
            f"{self._rows} WHERE position > ? AND position <= ? AND ({self._dialect.body_holds} "
            f"OR topic IN ({','.join('?' * len(topics))})) ORDER BY position",
            (after, stop, text, *topics),
        )

    def rows_of_streams(self, streams: Sequence[str]) -> list[Row]:
        return self.select(
            f"{self._rows} WHERE originator_id IN ({','.join('?' * len(streams))}) "
            "ORDER BY originator_id, originator_version",
            streams,
        )

    def lengths_of(self, streams: Sequence[str]) -> list[tuple[str, object]]:
        """Return the name and the last version of each of these streams."""
        return self.select(
            "SELECT column1, "
            f"(SELECT max(originator_version) FROM {self._events} WHERE originator_id = column1) "
            f"FROM (VALUES {','.join(['(?)'] * len(streams))}) AS wanted",
            streams,
        )

    def rows_of_stream(
        self, stream: str, *, gt: int | None, lte: int | None, desc: bool, limit: int | None
    ) -> list[Row]:
        """Select a stream's rows by version, with the arguments of the library's recorder."""
        clauses: list[tuple[str, object]] = [
            ("WHERE originator_id = ?", stream),
            ("AND originator_version > ?", gt),
            ("AND originator_version <= ?", lte),
        ]
        statement = " ".join(clause for clause, value in clauses if value is not None)
        statement += f" ORDER BY originator_version {'DESC' if desc else 'ASC'}"
        if limit is not None:
            statement += f" LIMIT {limit:d}"
        parameters = [value for _, value in clauses if value is not None]
        return self.select(f"{self._rows} {statement}", parameters)

    def stream_after(self, stream: str) -> object:
        """Return the name of the next stream in byte order, or None."""
        statement = f"SELECT min(originator_id) FROM {self._events} WHERE originator_id > ?"
        return self.select(statement, (stream,))[0][0]


class EarlierTables(Tables):
    """Reads the journal as it was when it had `stop` events.

    If `signed` is given, it is the checkpoint of that time, and takes the place of the head. The
    stored hashes serve either head, since they only ever grow at the end.
    """

    def __init__(self, whole: Tables, stop: int, signed: str | None) -> None:
        # The plus keeps both databases from choosing the index of positions for this condition.
        events = f"(SELECT * FROM stored_events WHERE +position <= {stop:d}) AS earlier"
        super().__init__(whole._database, whole._dialect, events)
        self._whole, self._stop, self._signed = whole, stop, signed

    def head(self, count: bool = False) -> Head:
        if self._signed is None:
            return self._whole.head(count)
        events = self.select(f"SELECT count(*) FROM {self._events}", ())[0][0] if count else None
        return Head(self._signed, 1, self._stop, events)


class LockedTables(Tables):
    """Reads and writes the tables, inside the transaction that holds the write lock."""

    def __init__(self, database: SqlWriter, dialect: Dialect) -> None:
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
