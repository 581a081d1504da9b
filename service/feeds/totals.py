"""The `totals` check: a supplier's control totals, and its files' own, against what it sent."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import chain, groupby
from operator import attrgetter
from typing import NamedTuple

from domain.times import format_time, from_microseconds, time_in_words
from domain.words import counted, join_with_and
from projections.db.columns import AnyRow
from projections.db.reading import currency_of
from projections.feeds.queries import control_totals_by_source
from projections.rounds.played import Played, count_untimed, played_in
from service.feeds import own_totals
from service.feeds.problems import Compared, Context, Problem, problem_id


class _Figures(NamedTuple):
    rounds: int = 0
    staked: Decimal = Decimal()
    paid: Decimal = Decimal()


def compare(context: Context) -> Iterator[Compared]:
    """Yield the check of each source that has control totals, or a file with its own."""
    stated = control_totals_by_source(context.connection)
    files_by_source = own_totals.files_by_source(context.connection)
    for source in sorted(stated.keys() | files_by_source.keys()):
        rows, files = stated.get(source, []), files_by_source.get(source, [])
        latest = list({row.stream: row for row in rows}.values())
        what = _in_words(
            context, source, latest, replaced=len(rows) - len(latest), files=len(files)
        )
        problems = chain(_problems(context, source, latest), own_totals.problems(context, files))
        yield Compared(source, what, problems)


def _in_words(
    context: Context, source: str, rows: Sequence[AnyRow], replaced: int, files: int
) -> str:
    """Say what was compared."""
    sentences = []
    if rows:
        start, end = rows[0].start_us, max(row.end_us for row in rows)
        sentences.append(f"{counted(len(rows), 'control total')}, {_period_in_words(start, end)}.")
        if replaced:
            sentences.append(f"The supplier replaced {counted(replaced, 'earlier one')}.")
        if untimed := count_untimed(context.connection, source):
            sentences.append(f"{counted(untimed, 'round')} with no time could not be counted.")
    if files:
        sentences.append(f"The own totals of {counted(files, 'file')}.")
    return " ".join(sentences)


def _problems(context: Context, source: str, rows: Sequence[AnyRow]) -> Iterator[Problem]:
    for period, of_period in groupby(rows, attrgetter("start_us", "end_us")):
        played = list(played_in(context.connection, source, period))
        of_all = _add_up(played)
        of_settled = _add_up(each for each in played if each.status == "settled")
        for row in of_period:
            to_major = currency_of(row).to_major
            stated = _Figures(row.rounds, to_major(row.staked), to_major(row.paid))
            # Suppliers differ on whether void and open rounds count, so either way agrees.
            key = row.table_name, row.currency
            ways = of_all[key], of_settled[key]
            if stated not in ways:
                nearest = min(ways, key=lambda way: _distance(way, stated))
                yield _problem(row, stated, nearest)


def _add_up(played: Iterable[Played]) -> defaultdict[tuple[str | None, str], _Figures]:
    """Return the figures by table and currency. The table None stands for all."""
    sums = defaultdict[tuple[str | None, str], _Figures](_Figures)
    for each in played:
        for key in (each.table, each.currency), (None, each.currency):
            rounds, staked, paid = sums[key]
            sums[key] = _Figures(rounds + each.rounds, staked + each.staked, paid + each.paid)
    return sums


def _distance(recorded: _Figures, stated: _Figures) -> tuple[int, Decimal]:
    return abs(recorded.rounds - stated.rounds), abs(recorded.staked - stated.staked)


def _problem(row: AnyRow, stated: _Figures, recorded: _Figures) -> Problem:
    missing = _Figures(
        stated.rounds - recorded.rounds,
        stated.staked - recorded.staked,
        stated.paid - recorded.paid,
    )
    # With no rounds, the recorded amounts are a bare 0. This gives them the currency's decimals.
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
