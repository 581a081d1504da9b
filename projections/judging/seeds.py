"""Index suppliers' rounds by their seeds, to find a reveal's rounds and a nonce that is used twice.

A *nonce key* stands for a source together with all of a round's seeds and its nonce. Only the first
round to be recorded with a key may have it.
"""

import hashlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import astuple
from sqlalchemy import Connection, column, func, select, values

from domain.events import SeedRevealed
from domain.rounds.record import RoundRecord
from journal.reader import Reader, Run
from journal.reveals import read_reveals
from projections.db.bulk import delete_rows, in_chunks, insert_rows, rows_where
from projections.db.columns import Text, as_json
from projections.judging.tables import REVEALS, SEEDED
from replay.shuffles.seeds import SeedEvidence, uses_up_its_nonce

_seeded = SEEDED.c


class Seeded(NamedTuple):
    """A round that stands, and has seeds."""

    position: int
    stream: str
    record: RoundRecord


class FirstUse(NamedTuple):
    position: int
    stream: str
    round: str


def note_reveals(connection: Connection, runs: Sequence[Run]) -> set[str]:
    """Note which import each reveal came from, and return their commitments."""
    rows = [
        (position, event.origin.import_id, event.commitment)
        for run in runs
        for position, event in enumerate(run.events, run.position)
        if isinstance(event, SeedRevealed)
    ]
    insert_rows(connection, REVEALS, rows)
    return {commitment for _, _, commitment in rows}


def index_rounds(connection: Connection, old: Sequence[int], new: Sequence[Seeded]) -> set[str]:
    """Put `new` in place of the rounds at the `old` positions.

    Returns the nonce keys that had a first round before, and now have another.
    """
    replaced = list(rows_where(connection, select(SEEDED), _seeded.position, old))
    rows = [
        (
            position,
            stream,
            record.source,
            record.round,
            record.seeds.commitment,
            _nonce_key_of(record),
        )
        for position, stream, record in new
        if record.seeds
    ]
    keys = {row[-1] for row in (*replaced, *rows) if row[-1]}
    before = _first_uses(connection, keys)
    delete_rows(connection, SEEDED, ["position"], [(row.position,) for row in replaced])
    insert_rows(connection, SEEDED, rows)
    return {key for key, first in _first_uses(connection, before).items() if first != before[key]}


def evidence_for(
    connection: Connection, journal: Reader, rounds: Sequence[Seeded], stop: int
) -> dict[str, SeedEvidence]:
    """Return what bears on the seeds of each round, by stream."""
    commitments = {round_.record.seeds.commitment for round_ in rounds if round_.record.seeds}
    reveals, earlier = read_reveals(journal, commitments, stop), earlier_uses(connection, rounds)
    found = {}
    for _, stream, record in rounds:
        evidence = found[stream] = SeedEvidence([])
        if record.seeds and record.status != "open":  # A seed would give the hole card away.
            its = reveals[record.seeds.commitment]
            evidence.reveals, evidence.events = its.in_force, its.stored
        if stream in earlier:
            evidence.first_used_by = earlier[stream].round
    return found


def earlier_uses(connection: Connection, rounds: Sequence[Seeded]) -> dict[str, FirstUse]:
    """Return, by stream, the first round of each nonce key that one of these rounds uses again."""
    keys = {round_.stream: key for round_ in rounds if (key := _nonce_key_of(round_.record))}
    firsts = _first_uses(connection, set(keys.values()))
    return {
        stream: first
        for stream, key in keys.items()
        if (first := firsts.get(key)) and first.stream != stream
    }


def commitments_in_use(connection: Connection, commitments: Iterable[str]) -> set[str]:
    """Return those that some round has."""
    query = select(_seeded.commitment).distinct()
    return {
        row.commitment for row in rows_where(connection, query, _seeded.commitment, commitments)
    }


def _nonce_key_of(record: RoundRecord) -> str | None:
    if (seeds := record.seeds) is None or not uses_up_its_nonce(record):
        return None
    parts = as_json([record.source, *astuple(seeds)])
    return hashlib.sha256(parts.encode()).hexdigest()[:32]


def _first_uses(connection: Connection, keys: Iterable[str]) -> dict[str, FirstUse]:
    """Look each key up by itself, since a wrong mapping can give every round the same one."""
    found = {}
    for some in in_chunks(keys):
        wanted = (
            values(column("nonce_key", Text), name="wanted").data([(key,) for key in some]).cte()
        )
        other = SEEDED.alias().c
        first = select(func.min(other.position)).where(other.nonce_key == wanted.c.nonce_key)
        firsts = select(first.scalar_subquery()).select_from(wanted)
        for row in connection.execute(select(SEEDED).where(_seeded.position.in_(firsts))):
            found[row.nonce_key] = FirstUse(row.position, row.stream, row.round)
    return found
