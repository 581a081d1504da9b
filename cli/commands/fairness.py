"""The `fairness` and `returns` commands, which test the cards and the return to player."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, get_args

import click
from sqlalchemy import Connection

from cli import options
from cli.printing.output import say, say_json, say_table, say_wrapped
from cli.views import caught_up_home
from domain.errors import CutcardError
from domain.words import counted
from projections.fairness import queries
from projections.fairness.payouts import (
    DAYS,
    WHAT_IT_COUNTS,
    PayoutRow,
    RecentPayouts,
    recent_payouts,
    returns_json,
)
from projections.fairness.returns import By, Interval, ReturnRow, returns, whole_days
from replay.fairness.monitor import ROUNDS_PER_BLOCK
from service.casework.alarms import AlarmCase, alarm_case_json, alarm_cases
from service.core.home import Home, now

_FEW_TABLES = 5  # With more, those that wait for their first look are only counted.
_DAY = click.DateTime(["%Y-%m-%d"])


def _table_filters(command: options.Command) -> options.Command:
    """Add the options that choose which tables to report on."""
    source = click.option("--source", metavar="NAME", help="Only this source's tables.")
    table = click.option("--table", "table_name", metavar="NAME", help="Only this table.")
    return options.book_filter(source(table(command)))


@contextmanager
def _scopes(
    home_path: Path, filters: dict[str, Any]
) -> Iterator[tuple[Home, Connection, list[queries.FairnessScope]]]:
    """Open the views, and find the tables that match the filters."""
    with caught_up_home(home_path) as home, home.views.current() as connection:
        scopes = list(queries.scopes(connection, home.journal, **filters))
        if not scopes and any(value is not None for value in filters.values()):
            raise CutcardError("No finished round has that --book, --source and --table.")
        yield home, connection, scopes


@click.command()
@click.option("--all", "in_full", is_flag=True, help="Show every test, not only the alarms.")
@click.option("--alarms", "as_cases", is_flag=True, help="List the alarms, open and closed.")
@_table_filters
@options.as_json
@click.pass_obj
def fairness(
    home_path: Path, /, in_full: bool, as_cases: bool, as_json: bool, **filters: Any
) -> int:
    """Test whether each table's cards fit a fair shuffle."""
    if as_cases:
        return _list_alarms(home_path, filters, as_json)
    statuses: Counter[str] = Counter()
    untested = 0
    with _scopes(home_path, filters) as (home, connection, scopes):
        for scope in scopes:
            results = queries.results(connection, scope)
            statuses.update(result.status for result in results)
            if as_json:
                for result in results:
                    say_json(queries.result_json(result))
            elif in_full or len(scopes) <= _FEW_TABLES or _has_something_to_say(scope):
                _say_scope(scope, results, in_full)
                for worked in alarm_cases(home, connection, scope):
                    _say_alarm(worked, with_tests=False)
                say()
            else:
                untested += 1
    if not as_json:
        if untested:
            say(f"Not tested, with under {ROUNDS_PER_BLOCK} rounds: {counted(untested, 'table')}.")
        say(f"{counted(len(scopes), 'table')}: {_status_counts(statuses)}.")
        say_wrapped(queries.WHAT_IT_MEANS[bool(statuses["alarm"])])
    return options.FINDINGS if statuses["alarm"] else options.OK


def _has_something_to_say(scope: queries.FairnessScope) -> bool:
    return bool(scope.looks or scope.gaps or scope.closings or scope.results.impossible)


def _list_alarms(home_path: Path, filters: dict[str, Any], as_json: bool) -> int:
    states: Counter[str] = Counter()
    with _scopes(home_path, filters) as (home, connection, scopes):
        for scope in scopes:
            for worked in alarm_cases(home, connection, scope):
                states[worked.record.state] += 1
                if as_json:
                    say_json(alarm_case_json(worked))
                else:
                    say(scope.name, bold=True)
                    _say_alarm(worked, with_tests=True)
                    say()
    still_open = states.total() - states["closed"]
    if not as_json:
        say(f"{counted(still_open, 'open alarm')}, {states['closed']:,} closed.")
    return options.FINDINGS if still_open else options.OK


def _say_alarm(worked: AlarmCase, with_tests: bool) -> None:
    record, case = worked.record, worked.case
    closed, proposed = record.alarm.closed, record.proposed
    words = f"Alarm {record.alarm.id} is open."
    if closed:
        words = f"Alarm {record.alarm.id} was closed on {closed.at:%Y-%m-%d} by {closed.by}."
    if case.owner:
        words += f" Its owner is {case.owner}."
    if proposed:
        words += f" {proposed.by} proposed to close it: {worked.reason or '(the reason is lost)'}"
    say_wrapped(words, "  ")
    for each in record.tests if with_tests else ():
        say_wrapped(f"{each.message} p is {queries.p_in_words(each.p)}.", f"    {each.test:17}  ")
    for note in case.notes if with_tests else ():
        say_wrapped(f"{note.at:%Y-%m-%d}, {note.by} noted: {note.text or '(erased)'}", "    ")
    if steps := record.check_next:
        say("  What to check next:")
        for number, step in enumerate(steps, 1):
            say_wrapped(step, f"  {number:3}. ")


def _status_counts(statuses: Counter[str]) -> str:
    return (
        f"{counted(statuses['alarm'], 'alarm')}, {counted(statuses['no alarm'], 'test')} with "
        f"none, {statuses['not run']:,} not run"
    )


def _say_scope(scope: queries.FairnessScope, results: list[queries.Result], in_full: bool) -> None:
    say(scope.name, bold=True)
    statuses: Counter[str] = Counter(result.status for result in results)
    say_wrapped(f"{scope.basis} {_status_counts(statuses)}.", "  ")
    for gap in scope.gaps:
        say_wrapped(gap, "  ")
    not_run: dict[str, list[str]] = {}
    for result in sorted(results, key=lambda result: 1 if result.p is None else result.p):
        if result.status == "not run":
            not_run.setdefault(result.message(), []).append(result.count.test)
        elif in_full or result.status == "alarm":
            lead = f"  {result.status:8}  {result.count.test:17}  "
            say_wrapped(f"{result.message()} p is {result.p_in_words}.", lead)
    for why, tests in not_run.items():
        named = ", ".join(tests) if in_full or len(tests) < 4 else counted(len(tests), "test")
        say_wrapped(f"{why[:-1]} ({named}).", "  ")


@click.command("returns")
@click.option(
    "--by",
    type=click.Choice(get_args(By)),
    default="table",
    show_default=True,
    help="How to group the rounds.",
)
@click.option(
    "--each", "step", type=click.Choice(get_args(Interval)), help="Split by day or month, in UTC."
)
@click.option("--from", "first", type=_DAY, metavar="DAY", help="The first day, in UTC.")
@click.option("--to", "last", type=_DAY, metavar="DAY", help="The last day, in UTC.")
@_table_filters
@options.as_json
@click.pass_obj
def show_returns(
    home_path: Path,
    /,
    by: By,
    step: Interval | None,
    first: datetime | None,
    last: datetime | None,
    as_json: bool,
    **filters: Any,
) -> int:
    """Show each bet's return to player, with its margin."""
    period = whole_days(first and first.date(), last and last.date())
    with _scopes(home_path, filters) as (_, connection, scopes):
        rows = list(returns(connection, scopes, by, period, step))
        recent = recent_payouts(connection, scopes, by, now(), last and last.date())
    if as_json:
        for line in returns_json(rows, recent):
            say_json(line)
        return options.OK
    if rows:
        header = "", "", "bet", "bets", "opening stakes", "return", "margin", "expected"
        say_table([header, *map(_return_row, rows)], "<<<>>>>>", indent="")
        say()
        say("Luck alone keeps a return within its margin of the true one, 19 times in 20.")
    else:
        say("No settled round is in that period.")
    _say_payouts(recent)
    return options.OK


def _say_payouts(recent: RecentPayouts) -> None:
    say()
    say(f"Paid over staked, in the {DAYS} days from {recent.first} to {recent.last}", bold=True)
    if not recent.rows:
        say("No settled round is in those days.")
        return
    header = "", "bet", "bets", "staked", "paid", "paid/staked", "band", "expected"
    say_table([header, *map(_payout_row, recent.rows)], "<<>>>><<", indent="")
    say()
    say_wrapped(WHAT_IT_COUNTS)


def _payout_row(row: PayoutRow) -> tuple[str, ...]:
    figures, currency = row.figures, row.figures.currency
    return (
        row.name,
        figures.bet,
        f"{figures.bets:,}",
        f"{currency.format(figures.staked)} {currency.code}",
        currency.format(figures.paid),
        f"{figures.actual:.2%}",
        row.band_in_words,
        row.expected_in_words,
    )


def _return_row(row: ReturnRow) -> tuple[str, ...]:
    figures = row.figures
    return (
        row.name,
        row.period or "",
        figures.bet,
        f"{figures.bets:,}",
        f"{figures.currency.format(figures.staked)} {figures.currency.code}",
        f"{figures.actual:.2%}",
        "too few" if figures.margin is None else f"±{figures.margin:.2%}",
        "" if figures.expected is None else f"{figures.expected:.2%}",
    )
