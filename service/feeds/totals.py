"""The `totals` check: a supplier's control totals, and its files' own, against what it sent."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import chain, groupby
from operator import attrgetter
from typing import NamedTuple

from sqlalchemy import select

from domain.money import Currency
from domain.times import format_time, from_microseconds, time_in_words
from domain.words import counted, join_with_and
from projections.db.columns import AnyRow
from projections.db.reading import currency_of
from projections.db.rollups import Totals
from projections.feeds.tables import CONTROL_TOTALS
from projections.rounds.played import UNTIMED, count_untimed, played_in
from service.feeds.own_totals import files_with_own_totals, own_totals_problems
from service.feeds.problems import Compared, Context, Problem, problem_id


class _Figures(NamedTuple):
    rounds: int = 0
    staked: Decimal = Decimal()
    paid: Decimal = Decimal()


# By table, or None for all, and currency: the figures of all rounds, and of the settled ones.
_Recorded = dict[tuple[str | None, str], list[_Figures]]


def compare(context: Context) -> Iterator[Compared]:
    columns, connection = CONTROL_TOTALS.c, context.connection
    order = columns.start_us, columns.end_us, columns.position
    stated: dict[str, list[AnyRow]] = defaultdict(list)
    for row in connection.execute(select(CONTROL_TOTALS).order_by(*order)):
        stated[row.source].append(row)
    files = files_with_own_totals(connection)
    for source in sorted(stated.keys() | files.keys()):
        latest = list({row.stream: row for row in stated[source]}.values())
        what = _in_words(context, source, latest, len(stated[source]), len(files[source]))
        problems = _problems(context, source, latest), own_totals_problems(context, files[source])
        yield Compared(source, what, chain(*problems))


def _in_words(context: Context, source: str, rows: Sequence[AnyRow], ever: int, files: int) -> str:
    sentences = []
    if rows:
        start, end = rows[0].start_us, max(row.end_us for row in rows)
        sentences.append(f"{counted(len(rows), 'control total')}, {_period_in_words(start, end)}.")
        if ever > len(rows):
            sentences.append(f"The supplier replaced {counted(ever - len(rows), 'earlier one')}.")
        if untimed := count_untimed(context.connection, source):
            sentences.append(f"{counted(untimed, 'round')} with no time could not be counted.")
    if files:
        sentences.append(f"The own totals of {counted(files, 'file')}.")
    return " ".join(sentences)


def _problems(context: Context, source: str, rows: Sequence[AnyRow]) -> Iterator[Problem]:
    for period, of_period in groupby(rows, attrgetter("start_us", "end_us")):
        recorded = _by_table_and_currency(played_in(context.connection, source, period))
        for row in of_period:
            currency = currency_of(row)
            stated = _Figures(row.rounds, *map(currency.to_major, (row.staked, row.paid)))
            # Suppliers differ on whether void and open rounds count, so either way agrees.
            ways = recorded[row.table_name, row.currency]
            if stated not in ways:
                nearest = min(ways, key=lambda way: _distance(way, stated))
                yield _problem(row, stated, nearest)


def _by_table_and_currency(played: Totals) -> _Recorded:
    recorded: _Recorded = defaultdict(lambda: [_Figures(), _Figures()])
    for (table, code, digits, status), (rounds, staked, paid) in played.items():
        if status == UNTIMED:
            continue
        staked_major, paid_major = map(Currency(code, digits).to_major, (staked, paid))
        for ways in recorded[table, code], recorded[None, code]:
            for index in (0, 1) if status == "settled" else (0,):
                old = ways[index]
                ways[index] = _Figures(
                    old.rounds + rounds, old.staked + staked_major, old.paid + paid_major
                )
    return recorded


def _distance(recorded: _Figures, stated: _Figures) -> tuple[int, Decimal]:
    return abs(recorded.rounds - stated.rounds), abs(recorded.staked - stated.staked)


def _problem(row: AnyRow, stated: _Figures, recorded: _Figures) -> Problem:
    missing = _Figures(
        stated.rounds - recorded.rounds,
        stated.staked - recorded.staked,
        stated.paid - recorded.paid,
    )
    # Adding no money gives the recorded amounts the currency's decimals, even where there are none.
    nothing = currency_of(row).to_major(0)
    recorded = _Figures(recorded.rounds, recorded.staked + nothing, recorded.paid + nothing)
    at_table = f", at table {row.table_name}" if row.table_name else ""
    words = (
        f"We have {_difference_in_words(missing)} than the supplier states in {row.currency} "
        f"{_period_in_words(row.start_us, row.end_us)}{at_table}. "
        f"It states {_figures_in_words(stated)}."
    )
    facts = {
        "start": format_time(from_microseconds(row.start_us)),
        "end": format_time(from_microseconds(row.end_us)),
        "table": row.table_name,
        "currency": row.currency,
        "stated": _figures_json(stated),
        "recorded": _figures_json(recorded),
        "missing": _figures_json(missing),
    }
    return Problem(problem_id("totals", row.source, facts), "differs", words, facts)


def _difference_in_words(missing: _Figures) -> str:
    rounds = f"{counted(abs(missing.rounds), 'round')} {'fewer' if missing.rounds > 0 else 'more'}"
    amounts = [
        f"{abs(amount):f} {'less' if amount > 0 else 'more'} {name}"
        for name, amount in (("staked", missing.staked), ("paid", missing.paid))
        if amount
    ]
    return join_with_and([rounds, *amounts] if missing.rounds else amounts)


def _period_in_words(start_us: int, end_us: int) -> str:
    start, end = (time_in_words(from_microseconds(at_us)) for at_us in (start_us, end_us))
    return f"from {start.removesuffix(' UTC')} until {end}"


def _figures_in_words(figures: _Figures) -> str:
    return (
        f"{counted(figures.rounds, 'round')}, {figures.staked:f} staked and {figures.paid:f} paid"
    )


def _figures_json(figures: _Figures) -> dict[str, object]:
    return {"rounds": figures.rounds, "staked": f"{figures.staked:f}", "paid": f"{figures.paid:f}"}
