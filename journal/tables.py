"""The tables of `journal.db`, and every statement on them. Nothing here is checked yet."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, Protocol

from proofs.tiles import Tile

FORMAT_VERSION = 1
NAMES = ("stored_events", "head", "tiles")

SCHEMA = [
    # `position` is the event's leaf, from 1. The writer sets it, and as it names the rowid, a
    # vacuum or a dump and restore cannot renumber it.
    "CREATE TABLE stored_events ("
    "originator_id TEXT NOT NULL, originator_version INTEGER NOT NULL, "
    "topic TEXT NOT NULL, state BLOB NOT NULL, position INTEGER PRIMARY KEY, "
    "UNIQUE (originator_id, originator_version))",
    *(
        f"CREATE TRIGGER no_{verb.lower()} BEFORE {verb} ON stored_events "
        "BEGIN SELECT RAISE(ABORT, 'the journal is append-only'); END"
        for verb in ("UPDATE", "DELETE")
    ),
    # Only the latest: an older head would let anyone cut the journal back to it, with no key.
    "CREATE TABLE head (checkpoint TEXT NOT NULL)",
    "CREATE TABLE tiles (tier INTEGER NOT NULL, number INTEGER NOT NULL, hashes BLOB NOT NULL, "
    "PRIMARY KEY (tier, number))",
    f"PRAGMA application_id={int.from_bytes(b'CutC')}",
    f"PRAGMA user_version={FORMAT_VERSION}",
]

Row = tuple[int, str, int, str, bytes]  # Position, stream, version, topic, body.

_SELECT = (
    "SELECT position, originator_id, originator_version, topic, CAST(state AS BLOB) "
    "FROM stored_events"
)


class Cursor(Protocol):
    def execute(self, statement: str, parameters: Sequence[Any], /) -> Any: ...

    def executemany(self, statement: str, rows: Iterable[Sequence[Any]], /) -> Any: ...


class Head(NamedTuple):
    """The signed head, and the events beside it at the same moment."""

    checkpoint: object
    first: int
    last: int
    events: int | None  # Only where asked for, since counting takes time.


class Tables:
    def __init__(self, select: Callable[[str, Sequence[Any]], list[Any]]) -> None:
        self.select = select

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
        found = self.select(
            "SELECT type, name, sql FROM sqlite_master "
            "WHERE type != 'index' AND lower(tbl_name) IN (?, ?, ?)",
            NAMES,
        )
        return next(
            (f"{kind} {name!a:.80}" for kind, name, sql in found if sql not in SCHEMA), None
        )

    def damage(self) -> str | None:
        """Streams are found through an index, which could leave a sealed event out."""
        finding = str(self.select("PRAGMA integrity_check(1)", ())[0][0])
        return None if finding == "ok" else " ".join(finding.split())

    def tile(self, tier: int, number: int) -> bytes:
        statement = "SELECT CAST(hashes AS BLOB) FROM tiles WHERE tier = ? AND number = ?"
        return b"".join(hashes or b"" for (hashes,) in self.select(statement, (tier, number)))

    def rows_between(self, after: int, stop: int) -> list[Row]:
        return self.select(
            f"{_SELECT} WHERE position > ? AND position <= ? ORDER BY position", (after, stop)
        )

    def rows_of_topic(self, topic: str, after: int, limit: int) -> list[Row]:
        return self.select(
            f"{_SELECT} WHERE position > ? AND topic = ? ORDER BY position LIMIT ?",
            (after, topic, limit),
        )

    def rows_of_streams(self, streams: Sequence[str]) -> list[Row]:
        return self.select(
            f"{_SELECT} WHERE originator_id IN ({','.join('?' * len(streams))}) "
            "ORDER BY originator_id, originator_version",
            streams,
        )

    def last_row(self, stream: str) -> list[Row]:
        return self.select(
            f"{_SELECT} WHERE originator_id = ? ORDER BY originator_version DESC LIMIT 1", (stream,)
        )

    def first_row(self, stream: str) -> list[Row]:
        return self.select(
            f"{_SELECT} WHERE originator_id = ? AND originator_version = 1", (stream,)
        )

    def stream_after(self, stream: str) -> object:
        statement = "SELECT min(originator_id) FROM stored_events WHERE originator_id > ?"
        return self.select(statement, (stream,))[0][0]


class LockedTables(Tables):
    """Inside the one transaction that may write."""

    def __init__(self, cursor: Cursor, select: Callable[[str, Sequence[Any]], list[Any]]) -> None:
        super().__init__(select)
        self._cursor = cursor

    def create(self) -> None:
        for statement in SCHEMA:
            self._cursor.execute(statement, ())

    def add_rows(self, rows: Iterable[Row]) -> None:
        self._cursor.executemany(
            "INSERT INTO stored_events (position, originator_id, originator_version, topic, state) "
            "VALUES (?, ?, ?, ?, ?)",
            rows,
        )

    def put_tiles(self, tiles: Iterable[Tile]) -> None:
        self._cursor.executemany("INSERT OR REPLACE INTO tiles VALUES (?, ?, ?)", tiles)

    def clear_tiles(self) -> None:
        self._cursor.execute("DELETE FROM tiles", ())

    def put_head(self, checkpoint: str) -> None:
        self._cursor.execute("DELETE FROM head", ())
        self._cursor.execute("INSERT INTO head VALUES (?)", (checkpoint,))
