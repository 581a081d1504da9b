"""Index suppliers' rounds by their seeds, to find a reveal's rounds and a nonce that is used twice.

A *nonce key* stands for a source together with all of a round's seeds and its nonce. Only the first
round to be recorded with a key may have it.
"""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import astuple
from sqlalchemy import Connection, column, func, select, values

from domain.rounds.record import RoundRecord
from journal.reader import Reader
from journal.reveals import read_reveals
from projections.db.bulk import delete_at, in_chunks, insert_rows, rows_where
from projections.db.columns import Text, as_json
from projections.judging.tables import SEEDED
from replay.judging import RoundInput
from replay.shuffles.seeds import SeedEvidence, uses_up_its_nonce

_seeded = SEEDED.c


class FirstUse(NamedTuple):
    """The first round that had a nonce key."""

    position: int
    stream: str
    round: str


def index_rounds(connection: Connection, old: Sequence[int], new: Sequence[RoundInput]) -> set[str]:
    """Index the `new` rounds by their seeds, in place of those at the `old` positions.

    Returns the nonce keys that had a first round before, and now have another.
    """
    replaced = list(rows_where(connection, select(SEEDED), _seeded.position, old))
    rows = [
        (
            round_.position,
            round_.version.stream,
            record.source,
            record.round,
            record.seeds.commitment,
            nonce_key_of(record),
        )
        for round_ in new
        if (record := round_.record).seeds
    ]
    keys = {row[-1] for row in (*replaced, *rows) if row[-1]}
    before = first_uses(connection, keys)
    delete_at(connection, SEEDED, (row.position for row in replaced))
    insert_rows(connection, SEEDED, rows)
    return {key for key, first in first_uses(connection, before).items() if first != before[key]}


def read_evidence(
    connection: Connection, journal: Reader, records: Mapping[str, RoundRecord], stop: int
) -> dict[str, SeedEvidence]:
    """Return what bears on the seeds of each of these rounds that has any. Both are by stream."""
    commitments = {
        stream: record.seeds.commitment for stream, record in records.items() if record.seeds
    }
    reveals = read_reveals(journal, set(commitments.values()), stop)
    earlier = earlier_uses(connection, {stream: records[stream] for stream in commitments})
    found = {}
    for stream, commitment in commitments.items():
        evidence = found[stream] = SeedEvidence([])
        if records[stream].status != "open":  # A seed would give the hole card away.
            evidence.reveals = reveals[commitment].in_force
            evidence.events = reveals[commitment].stored
        if stream in earlier:
            evidence.first_used_by = earlier[stream].round
    return found


def earlier_uses(connection: Connection, records: Mapping[str, RoundRecord]) -> dict[str, FirstUse]:
    """Return, by stream, the first round of each nonce key that one of these rounds uses again."""
    keys = {stream: key for stream, record in records.items() if (key := nonce_key_of(record))}
    firsts = first_uses(connection, set(keys.values()))
    return {
        stream: first
        for stream, key in keys.items()
        if (first := firsts.get(key)) and first.stream != stream
    }


def commitments_in_use(connection: Connection, commitments: Iterable[str]) -> set[str]:
    """Return those of the commitments that some round has."""
    query = select(_seeded.commitment).distinct()
    return {
        row.commitment for row in rows_where(connection, query, _seeded.commitment, commitments)
    }


def nonce_key_of(record: RoundRecord) -> str | None:
    if (seeds := record.seeds) is None or not uses_up_its_nonce(record):
        return None
    parts = as_json([record.source, *astuple(seeds)])
    return hashlib.sha256(parts.encode()).hexdigest()[:32]


def first_uses(connection: Connection, keys: Iterable[str]) -> dict[str, FirstUse]:
    """Return the first round that has each of these nonce keys.

    Only that round is read, since a wrong mapping can give every round the same key.
    """
    found = {}
    for chunk in in_chunks(keys):
        wanted = values(column("nonce_key", Text), name="wanted").data(list(zip(chunk))).cte()
        other = SEEDED.alias().c
        first = select(func.min(other.position)).where(other.nonce_key == wanted.c.nonce_key)
        firsts = select(first.scalar_subquery()).select_from(wanted)
        for row in connection.execute(select(SEEDED).where(_seeded.position.in_(firsts))):
            found[row.nonce_key] = FirstUse(row.position, row.stream, row.round)
    return found
