"""Read how much was verified: the share of rounds and of stakes, and the reasons for the rest.

Stakes are those of whole rounds. A round with several reasons counts in full under each of them.
"""

from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from itertools import groupby, islice
from typing import Any, NamedTuple, cast, get_args

from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, Subquery, distinct, false, func, select, union_all

from domain.money import Currency
from domain.tags import NO_TAGS, Tags
from domain.words import counted, percent_of
from projections.db.columns import SPLIT, from_json
from projections.db.reading import sum_in_parts
from projections.db.rollups import ALL_TIME, Period, ranges_of, totals_in
from projections.rounds.tables import REASON_TOTALS, ROUND_REASONS, ROUNDS, STAKE_TOTALS
from projections.rounds.tags import round_has_tags
from replay.reasons import Reason, ReasonKind
from replay.verdict import UNCHECKED

Stake = tuple[str, int, int]  # A currency, its digits, and the amount.

FAULT = "fault"  # The one reason of every round that has a finding.
REASON_KINDS = (FAULT, *get_args(ReasonKind))
REASONS_SHOWN = 10
OVERLAP_NOTE = (
    "A round with several reasons counts under each, with all its stakes, so the reasons can add "
    "up to more than the rest. Such a round stays unverifiable until all its reasons are cleared."
)

_FAULT_IN_WORDS = "the round has a fault"
_FAULT_REMEDY = (
    "only a correction of its record, its rules or its wallet; a fault in the game stays one after "
    "it is adjusted or accepted"
)
_NO_STAKE = "", 0, 0  # Stands in for a round without money, so that it is still counted.


class Portion(NamedTuple):
    """A part of what was staked in one currency."""

    currency: Currency
    amount: int
    staked: int  # On all rounds.

    @property
    def rest(self) -> int:
        return self.staked - self.amount

    @property
    def percent(self) -> str:
        return percent_in_words(self.amount, self.staked)


class CountedReason(Struct):
    """One reason why rounds are not verified, with how much it holds back."""

    key: str  # As the filter `reason` takes it.
    rounds: int
    alone: int  # The rounds that have no other reason.
    stakes: list[Portion]

    @property
    def kind(self) -> str:
        return self.key.partition(":")[0]

    @property
    def word(self) -> str:
        return self.key.partition(":")[2]

    @property
    def in_words(self) -> str:
        return _FAULT_IN_WORDS if self.key == FAULT else self._reason.in_words

    @property
    def remedy(self) -> str:
        return _FAULT_REMEDY if self.key == FAULT else self._reason.remedy

    @property
    def _reason(self) -> Reason:
        return Reason(cast(ReasonKind, self.kind), self.word)


class Coverage(Struct):
    """How much of one book's rounds and stakes was verified."""

    book: str
    rounds: int
    verified: int
    stakes: list[Portion]  # Those of the verified rounds.
    unchecked: dict[str, int]  # How many of the verified rounds lack each check.
    reasons: list[CountedReason] = []  # Those with the most rounds, the largest first.
    other_reasons: int = 0

    def percent(self, rounds: int) -> str:
        return percent_in_words(rounds, self.rounds)

    @property
    def unchecked_in_words(self) -> str:
        """A sentence on the checks that verified rounds lack, or nothing if they lack none."""
        checks = "; ".join(
            f"{UNCHECKED[check]} ({counted(rounds, 'round')})"
            for check, rounds in self.unchecked.items()
        )
        return checks and f"Not checked in verified rounds: {checks}."

    @property
    def has_overlap(self) -> bool:
        """Whether a round of a listed reason has another reason too."""
        return any(reason.alone < reason.rounds for reason in self.reasons)


def percent_in_words(part: int, whole: int) -> str:
    return f"{percent_of(part, whole):f}%" if whole else "none"


def reason_key(reason: Reason) -> str:
    """Return a reason as KIND:WORD, or as KIND if it has no word."""
    return f"{reason.kind}:{reason.word}" if reason.word else reason.kind


def several_stakes(stored: str) -> list[Stake]:
    """Read the column `stakes` of a round."""
    return from_json(stored, list[Stake]) or [_NO_STAKE]


def coverage_in(
    connection: Connection,
    book: str,
    period: Period = ALL_TIME,
    most: int = REASONS_SHOWN,
    tags: Tags = NO_TAGS,
) -> Coverage:
    """Return the coverage of the rounds played in a period, with at most `most` reasons."""
    by = "verdict unchecked currency digits"
    where = STAKE_TOTALS.c.book == book, round_has_tags(STAKE_TOTALS.c.tags, tags)
    found = totals_in(connection, STAKE_TOTALS, period, by, *where)
    coverage = _add_up(book, ((*key, *sums) for key, (_, *sums) in found.items()))
    _add_reasons(connection, coverage, _reasons_played_in(book, period, tags), most)
    return coverage


def coverage_where(connection: Connection, where: ColumnElement[bool]) -> list[Coverage]:
    """Return each book's coverage of the rounds that meet a condition. It reads all of those."""
    names = "book", "verdict", "unchecked", "currency", "digits", "stakes"
    keys = [ROUNDS.c[name] for name in names]
    query = select(*keys, func.count(), *sum_in_parts(ROUNDS.c.staked)).where(where)
    rows = connection.execute(query.group_by(*keys).order_by(ROUNDS.c.book.desc()))
    books = [_add_up(book, _by_currency(group)) for book, group in groupby(rows, lambda r: r.book)]
    reasons = select(ROUND_REASONS).join(ROUNDS, ROUNDS.c.position == ROUND_REASONS.c.position)
    for coverage in books:
        of_book = reasons.where(where, ROUNDS.c.book == coverage.book).subquery()
        _add_reasons(connection, coverage, of_book, REASONS_SHOWN)
    return books


def every_reason(
    connection: Connection, coverage: Coverage, period: Period, tags: Tags
) -> Iterator[CountedReason]:
    """Yield all the reasons of a period that has this coverage, the largest first."""
    return _largest_first(connection, coverage, _reasons_played_in(coverage.book, period, tags))


def coverage_json(coverage: Coverage) -> dict[str, Any]:
    def percent(part: int, whole: int) -> float | None:
        return float(percent_of(part, whole)) if whole else None

    def portion_json(part: Portion, **amounts: int) -> dict[str, Any]:
        money = {name: part.currency.format(amount) for name, amount in amounts.items()}
        share = percent(part.amount, part.staked)
        return {"currency": part.currency.code, **money, "percent": share}

    return {
        "book": coverage.book,
        "rounds": coverage.rounds,
        "verified": coverage.verified,
        "percent": percent(coverage.verified, coverage.rounds),
        "stakes": [
            portion_json(part, staked=part.staked, verified=part.amount) for part in coverage.stakes
        ],
        "unchecked": [
            {"check": check, "rounds": rounds} for check, rounds in coverage.unchecked.items()
        ],
        "reasons": [
            {
                "kind": reason.kind,
                "word": reason.word or None,
                "message": reason.in_words,
                "remedy": reason.remedy,
                "rounds": reason.rounds,
                "alone": reason.alone,
                "percent": percent(reason.rounds, coverage.rounds),
                "stakes": [portion_json(part, staked=part.amount) for part in reason.stakes],
            }
            for reason in coverage.reasons
        ],
        "other_reasons": coverage.other_reasons,
    }


def _by_currency(groups: Iterable[Any]) -> Iterator[tuple[Any, ...]]:
    """Turn groups of rounds into lines for `_add_up`, one for each currency of a group."""
    for _, verdict, unchecked, code, digits, stakes, rounds, high, low in groups:
        if stakes is None:
            yield verdict, unchecked, code, digits, rounds, high * SPLIT + low
            continue
        for number, (code, digits, staked) in enumerate(several_stakes(stakes)):
            yield verdict, unchecked, code, digits, rounds * (number == 0), rounds * staked


def _add_up(book: str, lines: Iterable[tuple[Any, ...]]) -> Coverage:
    """Add up lines of a verdict, the checks not made, a currency, its digits, rounds and stakes."""
    verdicts: Counter[str] = Counter()
    not_made: Counter[str] = Counter()
    staked: Counter[Currency] = Counter()
    verified: Counter[Currency] = Counter()
    for verdict, unchecked, code, digits, rounds, amount in lines:
        verdicts[verdict] += rounds
        staked[Currency(code, digits)] += amount
        if verdict == "verified":
            verified[Currency(code, digits)] += amount
            not_made.update(dict.fromkeys(unchecked.split(), rounds))
    return Coverage(
        book,
        rounds=verdicts.total(),
        verified=verdicts["verified"],
        stakes=[
            Portion(currency, verified[currency], amount)
            for currency, amount in sorted(staked.items())
            if amount
        ],
        unchecked={check: not_made[check] for check in UNCHECKED if not_made[check]},
    )


def _reasons_played_in(book: str, period: Period, tags: Tags) -> Subquery:
    """Return the running totals of a period's reasons, in the columns of `ROUND_REASONS`."""
    total = REASON_TOTALS.c
    as_kept = total.reason, total.currency, total.digits, total.staked_high, total.staked_low
    counts = (
        (total[f"{name}_high"] * SPLIT + total[f"{name}_low"]).label(name)
        for name in ("rounds", "alone")
    )
    of_book = select(*as_kept, *counts).where(total.book == book, round_has_tags(total.tags, tags))
    ranges = list(ranges_of(REASON_TOTALS, period)) or [false()]
    return union_all(*map(of_book.where, ranges)).subquery()


def _add_reasons(connection: Connection, coverage: Coverage, rows: Subquery, most: int) -> None:
    if most and coverage.verified < coverage.rounds:
        with closing(_largest_first(connection, coverage, rows)) as reasons:
            coverage.reasons = list(islice(reasons, most))
        if len(coverage.reasons) == most:
            in_all = connection.scalar(select(func.count(distinct(rows.c.reason))))
            coverage.other_reasons = (in_all or 0) - most


def _largest_first(
    connection: Connection, coverage: Coverage, rows: Subquery
) -> Generator[CountedReason, None, None]:
    """Add up rows by reason. They go by rounds, since stakes in two currencies do not compare."""
    if coverage.verified == coverage.rounds:
        return
    row, staked = rows.c, {portion.currency: portion.staked for portion in coverage.stakes}
    keys = row.reason, row.currency, row.digits
    rounds = func.sum(func.sum(row.rounds)).over(partition_by=row.reason).label("in_all")
    sums = map(func.sum, (row.alone, row.staked_high, row.staked_low))
    query = select(*keys, rounds, *sums).group_by(*keys).order_by(rounds.desc(), *keys)
    with connection.execute(query) as found:
        for (key, count), lines in groupby(found, lambda line: (line.reason, line.in_all)):
            reason = CountedReason(key, rounds=count, alone=0, stakes=[])
            for _, code, digits, _, alone, high, low in lines:
                reason.alone += alone
                if amount := high * SPLIT + low:
                    currency = Currency(code, digits)
                    reason.stakes.append(Portion(currency, amount, staked[currency]))
            yield reason
