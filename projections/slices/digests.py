"""Digest a slice's rows in the largest tables, so that two copies can be compared from afar."""

import hashlib
from collections.abc import Iterable
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection, Table

from projections.db.bulk import Rows, divert
from projections.judging.tables import SHOE_PARTS
from projections.ledger.tables import LEDGER
from projections.rounds.tables import ROUND_REASONS, ROUNDS
from projections.runner.compare import ROWS_PER_READ, rows_as_stored
from projections.slices.spans import Slice, within

DIGESTED = (ROUNDS, ROUND_REASONS, LEDGER, SHOE_PARTS)
# Of these tables, the rows that are read again: a column, and the value that all other rows have.
_STILL_WRITTEN = {ROUNDS: ("verdict", "verified"), SHOE_PARTS: ("excess", None)}


class Digest(NamedTuple):
    rows: int
    hash: bytes


Digests = dict[str, Digest]  # By table.


def stored_digests(connection: Connection, slice_: Slice) -> Digests:
    return {
        table.name: _digest_of(rows_as_stored(connection, table, within(table.c.position, slice_)))
        for table in DIGESTED
    }


class Digester:
    """Takes the rows meant for the largest tables, which spares writing and reading them."""

    def __init__(self, connection: Connection) -> None:
        self._rows: dict[Table, list[tuple[Any, ...]]] = {table: [] for table in DIGESTED}
        for table in DIGESTED:
            divert(connection, table, partial(self._take, table))

    def digests(self) -> Digests:
        """Return what `stored_digests` would, had the rows been written."""
        digests = {}
        for table, rows in self._rows.items():
            rows.sort(key=itemgetter(*map(table.c.keys().index, table.primary_key.columns.keys())))
            starts = range(0, len(rows), ROWS_PER_READ)
            digests[table.name] = _digest_of(
                rows[start : start + ROWS_PER_READ] for start in starts
            )
        return digests

    def _take(self, table: Table, rows: Rows) -> Rows:
        self._rows[table] += rows
        if table not in _STILL_WRITTEN:
            return ()
        column, usual = _STILL_WRITTEN[table]
        index = table.c.keys().index(column)
        return [row for row in rows if row[index] != usual]


def _digest_of(chunks: Iterable[Rows]) -> Digest:
    count, digest = 0, hashlib.sha256()
    for rows in chunks:
        count += len(rows)
        digest.update(msgspec.msgpack.encode(rows))
    return Digest(count, digest.digest())
