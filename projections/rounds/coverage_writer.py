"""Count the rounds and stakes that were verified, and the reasons of the others."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import Any

from sqlalchemy import Connection

from projections.db.bulk import delete_at, insert_rows
from projections.db.columns import SPLIT, from_json
from projections.db.rollups import QUARTER, Rollup
from projections.rounds.coverage import FAULT, Stake, reason_key, several_stakes
from projections.rounds.tables import REASON_TOTALS, ROUND_REASONS, ROUNDS, STAKE_TOTALS
from replay.reasons import Reason

# A round is counted under its first reasons only, since each takes a row for each currency.
MAX_REASONS_COUNTED = 100

RoundRow = Sequence[Any]  # Of `ROUNDS`.
TaggedStake = tuple[str, str, int, int]  # Tags, a currency, its digits, and the amount.

_index_of = ROUNDS.c.keys().index
_POSITION, _AT_US, _BOOK, _VERDICT, _REASONS, _STAKES, _PAID = map(
    _index_of, ("position", "at_us", "book", "verdict", "reasons", "stakes", "paid")
)
_TAGS, _TAGGED_STAKES = _index_of("tags"), _index_of("tagged_stakes")
_JUDGED_AS = itemgetter(*map(_index_of, ("book", "verdict", "unchecked")))
_ONE_STAKE = itemgetter(*map(_index_of, ("currency", "digits", "staked")))


def write_coverage(
    connection: Connection, old: Sequence[RoundRow], new: Sequence[RoundRow]
) -> None:
    """Take the old rounds out of the counts, and add the new ones."""
    stakes, reasons = Rollup(connection, STAKE_TOTALS), Rollup(connection, REASON_TOTALS)
    for sign, rounds in (-1, old), (1, new):
        _add_stakes(stakes, rounds, sign)
    stakes.write()
    gone, added = ([row for row in rounds if row[_VERDICT] != "verified"] for rounds in (old, new))
    for sign, rounds in (-1, gone), (1, added):
        for row in rounds:
            _add_reasons(reasons, row, sign)
    reasons.write()
    delete_at(connection, ROUND_REASONS, [row[_POSITION] for row in gone])
    insert_rows(connection, ROUND_REASONS, [line for row in added for line in _reason_rows(row)])


def _add_stakes(totals: Rollup, rounds: Sequence[RoundRow], sign: int) -> None:
    """Add up each quarter of an hour first, which is most of the work for a clean round."""
    groups: dict[tuple[Any, ...], list[int]] = defaultdict(list)
    for row in rounds:
        is_first = True
        for tags, currency, digits, staked in _entries_of(row):
            key = row[_AT_US] // QUARTER, _JUDGED_AS(row), currency, digits, tags, is_first
            groups[key].append(staked)
            is_first = False
    for (quarter, judged_as, currency, digits, tags, is_first), amounts in groups.items():
        entries = sign * len(amounts)
        key = *judged_as, currency, digits, tags
        totals.add_at(quarter * QUARTER, key, entries, entries * is_first, sign * sum(amounts))


def _add_reasons(totals: Rollup, row: RoundRow, sign: int) -> None:
    reasons = _reasons_of(row)
    for number, (tags, currency, digits, staked) in enumerate(_entries_of(row)):
        counted = sign * (number == 0)
        amounts = sign, counted, counted * (len(reasons) == 1), sign * staked
        for reason in reasons:
            totals.add_at(row[_AT_US], (row[_BOOK], reason, currency, digits, tags), *amounts)


def _entries_of(row: RoundRow) -> Sequence[TaggedStake]:
    """Return a round's entries in the totals. The first is the one that counts the round."""
    stakes = tagged_stakes_of(row)
    if row[_TAGGED_STAKES] is None:
        return stakes
    _, currency, digits, _ = stakes[0]
    return (row[_TAGS], currency, digits, 0), *stakes


def _reasons_of(row: RoundRow) -> list[str]:
    if not row[_REASONS]:
        return [FAULT]
    listed = from_json(row[_REASONS], list[Reason])
    return list(dict.fromkeys(map(reason_key, listed[:MAX_REASONS_COUNTED])))


def _reason_rows(row: RoundRow) -> Iterator[tuple[Any, ...]]:
    """Yield the rows of `ROUND_REASONS` for a round that is not verified."""
    reasons = _reasons_of(row)
    for number, (currency, digits, staked) in enumerate(stakes_of(row)):
        counted = int(number == 0)
        amounts = counted, counted * (len(reasons) == 1), *divmod(staked, SPLIT)
        for reason in reasons:
            yield row[_POSITION], reason, currency, digits, row[_AT_US], row[_BOOK], *amounts


def stakes_of(row: RoundRow) -> Sequence[Stake]:
    """Return what a round's row says was staked, in each currency."""
    return (_ONE_STAKE(row),) if row[_STAKES] is None else several_stakes(row[_STAKES])


def tagged_stakes_of(row: RoundRow) -> Sequence[TaggedStake]:
    """Return what was staked under each set of tags, in each currency."""
    if row[_TAGGED_STAKES] is None:
        return [(row[_TAGS], *stake) for stake in stakes_of(row)]
    return from_json(row[_TAGGED_STAKES], list[TaggedStake])


def money_of(row: RoundRow) -> list[tuple[str, int, int, int]]:
    """Return each currency and its digits, with what was staked and paid. Cards alone give none."""
    payments = zip(stakes_of(row), row[_PAID].split(), strict=False)
    return [(*stake, int(paid)) for stake, paid in payments]
