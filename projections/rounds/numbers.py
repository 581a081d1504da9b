"""Keep the numbers that round ids end in and the nonces of seeds, and find the gaps in them.

A round's id is a *stem* and a number, such as `north-` and 17. The numbers are kept in blocks of
80, with one bit for each. No id comes twice, so adding a bit sets it, and a running total can hold
the block. Numbers of each width have their own total, since `7` and `007` are two ids.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import groupby, pairwise
from operator import attrgetter, itemgetter, or_
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from projections.db.bulk import delete_at, insert_rows, is_empty
from projections.db.columns import key_of
from projections.db.reading import join_parts
from projections.db.rollups import Rollup
from projections.results import Results
from projections.rounds.coverage_writer import RoundRow
from projections.rounds.tables import NONCES, ROUND_NUMBERS, ROUNDS

MAX_DIGITS = 18  # Any before these belong to the stem.

_BLOCK = 80
# An id such as a UUID, which may end in digits by chance.
_RANDOM_ID = re.compile(r"(?=.*[a-fA-F])[0-9a-fA-F-]{24,}")
_NAMED_BY = itemgetter(*map(ROUNDS.c.keys().index, ("book", "source", "round")))


class Gap(NamedTuple):
    """Consecutive numbers that are missing, between two that are not."""

    series: str  # The stem of round ids, or a seed's commitment.
    first: int
    last: int
    width: int = 0  # How many digits the number before it is written with.
    client_seed: str = ""  # Of nonces, in its stored form.


class _Run(NamedTuple):
    """Consecutive numbers of one stem that are all there, within one block."""

    stem: str
    first: int
    last: int
    width: int  # The least in its block.


class SeededRounds(NamedTuple):
    """How many of a source's rounds under one scheme share their seeds with another."""

    source: str
    scheme: str
    rounds: int


def write_round_numbers(
    connection: Connection, old: Sequence[RoundRow], new: Sequence[RoundRow]
) -> None:
    """Take the old rounds' numbers out, and add those of the new ones."""
    rounds, bits = Counter[tuple[str, str, int, int]](), Counter[tuple[str, str, int, int]]()
    for sign, rows in (-1, old), (1, new):
        for book, source, round_id in map(_NAMED_BY, rows):
            width = min(len(round_id) - len(round_id.rstrip("0123456789")), MAX_DIGITS)
            if width and book == "real" and not _RANDOM_ID.fullmatch(round_id):
                block, bit = divmod(int(round_id[-width:]), _BLOCK)
                key = source, round_id[:-width], block, width
                rounds[key] += sign
                bits[key] += sign << bit
    numbers = Rollup(connection, ROUND_NUMBERS)
    for key, count in rounds.items():
        numbers.add(key, count, bits[key])
    numbers.write()


def write_nonces(connection: Connection, results: Results) -> None:
    """Take out the nonces of the replaced rounds, and add those of the judged ones."""
    rows = [
        (
            judged.position,
            judged.record.source,
            seeds.scheme,
            seeds.commitment,
            key_of(seeds.client_seed),
            seeds.nonce,
        )
        for judged in results.judged
        if (seeds := judged.record.seeds)
    ]
    if results.replaced and not is_empty(connection, NONCES):
        delete_at(connection, NONCES, results.replaced)
    insert_rows(connection, NONCES, rows)


def count_numbered(connection: Connection, source: str) -> int:
    """Return how many of a source's round ids end in a number, and share their stem."""
    rounds = func.sum(ROUND_NUMBERS.c.entries)
    query = select(rounds).filter_by(source=source).group_by(ROUND_NUMBERS.c.stem)
    return int(sum(connection.scalars(query.having(rounds > 1))))


def round_number_gaps(connection: Connection, source: str) -> Iterator[Gap]:
    """Yield the gaps in each stem's numbers, in order."""
    for before, after in pairwise(_runs_of(connection, source)):
        if before.stem == after.stem and after.first > before.last + 1:
            yield Gap(before.stem, before.last + 1, after.first - 1, before.width)


def _runs_of(connection: Connection, source: str) -> Iterator[_Run]:
    """Yield the runs of a source's round numbers, by stem and then by number."""
    query = select(ROUND_NUMBERS).filter_by(source=source).order_by(*ROUND_NUMBERS.primary_key)
    blocks = groupby(connection.execute(query).all(), attrgetter("stem", "block"))
    for (stem, block), rows in blocks:
        bits_by_width = {width: join_parts(parts)[0] for _, _, _, width, _, *parts in rows}
        lowest_bit_first = f"{reduce(or_, bits_by_width.values()):b}"[::-1]
        start, width = block * _BLOCK, min(bits_by_width)
        for ones in re.finditer("1+", lowest_bit_first):
            yield _Run(stem, start + ones.start(), start + ones.end() - 1, width)


def seeded_sources(connection: Connection) -> list[SeededRounds]:
    """Return each source and scheme that has nonces to compare."""
    series = (
        select(NONCES.c.source, NONCES.c.scheme, func.count().label("rounds"))
        .group_by(NONCES.c.source, NONCES.c.scheme, NONCES.c.commitment, NONCES.c.client_seed)
        .having(func.count() > 1)
        .subquery()
    )
    keys = series.c.source, series.c.scheme
    query = select(*keys, func.sum(series.c.rounds)).group_by(*keys).order_by(*keys)
    return [
        SeededRounds(source, scheme, int(rounds))
        for source, scheme, rounds in connection.execute(query)
    ]


def nonce_gaps(connection: Connection, source: str, scheme: str) -> Iterator[Gap]:
    """Yield the gaps in the nonces of each pair of a server's and a client's seed."""
    nonce, seeds = NONCES.c.nonce, (NONCES.c.commitment, NONCES.c.client_seed)
    of_scheme = NONCES.c.source == source, NONCES.c.scheme == scheme
    has_a_gap = func.count(nonce.distinct()) <= func.max(nonce) - func.min(nonce)
    query = select(*seeds).where(*of_scheme).group_by(*seeds).having(has_a_gap).order_by(*seeds)
    for commitment, client_seed in connection.execute(query).all():
        of_seeds = select(nonce).filter_by(commitment=commitment, client_seed=client_seed)
        used = connection.scalars(of_seeds.where(*of_scheme).order_by(nonce)).all()
        for before, after in pairwise(used):
            if after > before + 1:
                yield Gap(commitment, before + 1, after - 1, client_seed=client_seed)
