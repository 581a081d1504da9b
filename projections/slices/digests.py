"""Digest a slice's rows in the largest tables, so that two copies can be compared from afar."""

import hashlib
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, Table

from projections.judging.tables import SHOE_PARTS
from projections.ledger.tables import LEDGER
from projections.rounds.tables import ROUND_REASONS, ROUNDS
from projections.runner.compare import rows_as_stored
from projections.slices.spans import Slice, within

DIGESTED = (ROUNDS, ROUND_REASONS, LEDGER, SHOE_PARTS)


class Digest(NamedTuple):
    rows: int
    hash: bytes


Digests = dict[str, Digest]  # By table.


def digests_of(connection: Connection, slice_: Slice) -> Digests:
    return {table.name: _digest_of(connection, table, slice_) for table in DIGESTED}


def _digest_of(connection: Connection, table: Table, slice_: Slice) -> Digest:
    count, digest = 0, hashlib.sha256()
    for rows in rows_as_stored(connection, table, within(table.c.position, slice_)):
        count += len(rows)
        digest.update(msgspec.msgpack.encode(rows))
    return Digest(count, digest.digest())
