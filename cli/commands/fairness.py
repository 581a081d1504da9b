"""The `fairness` and `returns` commands, which test the cards and the return to player."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar, get_args

import click
from sqlalchemy import Connection

from cli import options
from cli.printing.output import say, say_json, say_table, say_wrapped
from cli.views import caught_up_home
from domain.errors import CutcardError
from domain.events import Book
from domain.words import counted
from projections.fairness import queries
from projections.fairness.returns import By, Interval, ReturnRow, return_json, returns, whole_days
from replay.fairness.monitor import ROUNDS_PER_BLOCK

Command = TypeVar("Command", bound=Callable[..., Any])

_DAY = click.DateTime(["%Y-%m-%d"])


def _table_filters(command: Command) -> Command:
    """Add the options that choose which tables to report on."""
    book = click.option(
        "--book", type=click.Choice(get_args(Book)), help="Only real, or only play money."
    )
    source = click.option("--source", metavar="NAME", help="Only this source's tables.")
    table = click.option("--table", "table_name", metavar="NAME", help="Only this table.")
    return book(source(table(command)))


@contextmanager
def _scopes(
    home_path: Path, filters: dict[str, Any]
) -> Iterator[tuple[Connection, list[queries.FairnessScope]]]:
    """Open the views, and find the tables that match the filters."""
    with caught_up_home(home_path) as home, home.views.current() as connection:
        scopes = list(queries.scopes(connection, home.journal, **filters))
        if not scopes and any(value is not None for value in filters.values()):
            raise CutcardError("No finished round has that --book, --source and --table.")
        yield connection, scopes


@click.command()
@click.option("--all", "in_full", is_flag=True, help="Show every test, not only the alarms.")
@_table_filters
@options.as_json
@click.pass_obj
def fairness(home_path: Path, /, in_full: bool, as_json: bool, **filters: Any) -> int:
    """Test whether each table's cards fit a fair shuffle."""
    statuses: Counter[str] = Counter()
    untested = 0
    with _scopes(home_path, filters) as (connection, scopes):
        for scope in scopes:
            results = queries.results(connection, scope)
            statuses.update(result.status for result in results)
            if as_json:
                for result in results:
                    say_json(queries.result_json(result))
            elif in_full or scope.gaps or any(result.status != "not run" for result in results):
                _say_scope(scope, results, in_full)
            else:
                untested += 1
    if not as_json:
        if untested:
            say(f"Not tested, with under {ROUNDS_PER_BLOCK} rounds: {counted(untested, 'table')}.")
        say(f"{counted(len(scopes), 'table')}: {_status_counts(statuses)}.")
        say_wrapped(queries.WHAT_IT_MEANS[bool(statuses["alarm"])])
    return options.FINDINGS if statuses["alarm"] else options.OK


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
    say()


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
    with _scopes(home_path, filters) as (connection, scopes):
        rows = list(returns(connection, scopes, by, period, step))
    if as_json:
        for row in rows:
            say_json(return_json(row))
    elif rows:
        header = "", "", "bet", "bets", "opening stakes", "return", "margin", "expected"
        say_table([header, *map(_return_row, rows)], "<<<>>>>>", indent="")
        say()
        say("Luck alone keeps a return within its margin of the true one, 19 times in 20.")
    else:
        say("No settled round is in that period.")
    return options.OK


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
