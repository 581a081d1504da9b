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

_index_of = ROUNDS.c.keys().index
_POSITION, _AT_US, _BOOK, _VERDICT, _REASONS, _STAKES, _PAID = map(
    _index_of, ("position", "at_us", "book", "verdict", "reasons", "stakes", "paid")
)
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
    gone, added = (
        [line for row in rounds if row[_VERDICT] != "verified" for line in _reason_rows(row)]
        for rounds in (old, new)
    )
    for sign, lines in (-1, gone), (1, added):
        for _, reason, currency, digits, at_us, book, counted, alone, high, low in lines:
            amounts = 1, counted, alone, high * SPLIT + low
            key = book, reason, currency, digits
            reasons.add_at(at_us, key, *(sign * amount for amount in amounts))
    reasons.write()
    delete_at(connection, ROUND_REASONS, {line[0] for line in gone})
    insert_rows(connection, ROUND_REASONS, added)


def _add_stakes(totals: Rollup, rounds: Sequence[RoundRow], sign: int) -> None:
    """Add up each quarter of an hour first, which is most of the work for a clean round."""
    groups: dict[tuple[Any, ...], list[int]] = defaultdict(list)
    for row in rounds:
        is_first = True
        for currency, digits, staked in stakes_of(row):
            key = row[_AT_US] // QUARTER, _JUDGED_AS(row), currency, digits, is_first
            groups[key].append(staked)
            is_first = False
    for (quarter, judged_as, currency, digits, is_first), amounts in groups.items():
        entries = sign * len(amounts)
        key = *judged_as, currency, digits
        totals.add_at(quarter * QUARTER, key, entries, entries * is_first, sign * sum(amounts))


def _reason_rows(row: RoundRow) -> Iterator[tuple[Any, ...]]:
    """Yield the rows of `ROUND_REASONS` for a round that is not verified."""
    reasons = [FAULT]
    if row[_REASONS]:
        listed = from_json(row[_REASONS], list[Reason])
        reasons = list(dict.fromkeys(map(reason_key, listed[:MAX_REASONS_COUNTED])))
    for number, (currency, digits, staked) in enumerate(stakes_of(row)):
        counted = int(number == 0)
        amounts = counted, counted * (len(reasons) == 1), *divmod(staked, SPLIT)
        for reason in reasons:
            yield row[_POSITION], reason, currency, digits, row[_AT_US], row[_BOOK], *amounts


def stakes_of(row: RoundRow) -> Sequence[Stake]:
    """Return what a round's row says was staked, in each currency."""
    return (_ONE_STAKE(row),) if row[_STAKES] is None else several_stakes(row[_STAKES])


def money_of(row: RoundRow) -> list[tuple[str, int, int, int]]:
    """Return each currency and its digits, with what was staked and paid. Cards alone give none."""
    payments = zip(stakes_of(row), row[_PAID].split(), strict=False)
    return [(*stake, int(paid)) for stake, paid in payments]
