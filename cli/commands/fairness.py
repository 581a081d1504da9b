"""Commands on whether the games are fair: `fairness` and `returns`."""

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
from cli.views import catch_up
from domain.errors import CutcardError
from domain.events import Book
from domain.words import counted
from projections.fairness import queries as tested
from projections.fairness.returns import By, Row, Step, return_json, returns, whole_days
from replay.fairness.watch import ROUNDS_PER_LOOK
from service.core.home import open_home

F = TypeVar("F", bound=Callable[..., Any])

_DAY = click.DateTime(["%Y-%m-%d"])


def _which(command: F) -> F:
    book = click.option("--book", type=click.Choice(get_args(Book)), help="Only this book.")
    source = click.option("--source", metavar="NAME", help="Only this source's tables.")
    table = click.option("--table", "table_name", metavar="NAME", help="Only this table.")
    return book(source(table(options.as_json(click.pass_obj(command)))))  # type: ignore[return-value]


@contextmanager
def _scopes(path: Path, which: dict[str, Any]) -> Iterator[tuple[Connection, list[tested.Scope]]]:
    with open_home(path) as home:
        catch_up(home)
        with home.views.current() as connection:
            found = list(tested.scopes(connection, home.journal, **which))
            if not found and any(x is not None for x in which.values()):
                raise CutcardError("No finished round has that --book, --source and --table.")
            yield connection, found


@click.command()
@click.option("--all", "in_full", is_flag=True, help="Show every test, not only the alarms.")
@_which
def fairness(path: Path, in_full: bool, as_json: bool, **which: Any) -> int:
    """Test whether each table's cards fit a fair shuffle."""
    statuses: Counter[str] = Counter()
    untested = 0
    with _scopes(path, which) as (connection, scopes):
        for scope in scopes:
            results = tested.results(connection, scope)
            statuses.update(x.status for x in results)
            if as_json:
                for result in results:
                    say_json(tested.result_json(result))
            elif in_full or any(x.status != "not run" for x in results):
                _say_scope(scope, results, in_full)
            else:
                untested += 1
    if not as_json:
        if untested:
            say(f"Not tested, with under {ROUNDS_PER_LOOK} rounds: {counted(untested, 'table')}.")
        say(f"{counted(len(scopes), 'table')}: {_in_brief(statuses)}.")
        say_wrapped(tested.WHAT_IT_MEANS[bool(statuses["alarm"])])
    return options.FINDINGS if statuses["alarm"] else options.ALL_WELL


def _in_brief(statuses: Counter[str]) -> str:
    return (
        f"{counted(statuses['alarm'], 'alarm')}, {counted(statuses['no alarm'], 'test')} with "
        f"none, {statuses['not run']:,} not run"
    )


def _say_scope(scope: tested.Scope, results: list[tested.Result], in_full: bool) -> None:
    say(scope.name, bold=True)
    say_wrapped(f"{scope.basis} {_in_brief(Counter(x.status for x in results))}.", "  ")
    not_run: dict[str, list[str]] = {}
    for x in sorted(results, key=lambda x: 1 if x.p is None else x.p):
        if x.status == "not run":
            not_run.setdefault(x.message(), []).append(x.count.test)
        elif in_full or x.status == "alarm":
            say_wrapped(
                f"{x.message()} p is {x.p_in_words}.", f"  {x.status:8}  {x.count.test:17}  "
            )
    for why, tests in not_run.items():
        named = ", ".join(tests) if in_full or len(tests) < 4 else counted(len(tests), "test")
        say_wrapped(f"{why[:-1]} ({named}).", "  ")
    say()


@click.command("returns")
@click.option("--by", type=click.Choice(get_args(By)), default="table", show_default=True)
@click.option("--each", "step", type=click.Choice(get_args(Step)), help="A row for each, in UTC.")
@click.option("--from", "first", type=_DAY, metavar="DAY", help="The first day, in UTC.")
@click.option("--to", "last", type=_DAY, metavar="DAY", help="The last day, in UTC.")
@_which
def returns_(
    path: Path,
    by: By,
    step: Step | None,
    first: datetime | None,
    last: datetime | None,
    as_json: bool,
    **which: Any,
) -> int:
    """Show each bet's return to player, and a margin for luck."""
    period = whole_days(first and first.date(), last and last.date())
    with _scopes(path, which) as (connection, scopes):
        rows = list(returns(connection, scopes, by, period, step))
    if as_json:
        for row in rows:
            say_json(return_json(row))
    elif rows:
        header = "", "", "bet", "bets", "opening stakes", "return", "margin", "expected"
        say_table([header, *map(_cells, rows)], "<<<>>>>>", "")
        say()
        say("Luck alone keeps a return within its margin of the true one, 19 times in 20.")
    else:
        say("No settled round is in that period.")
    return options.ALL_WELL


def _cells(row: Row) -> tuple[str, ...]:
    x = row.figures
    return (
        *(row.name, row.period or "", x.bet, f"{x.bets:,}"),
        *(f"{x.currency.format(x.staked)} {x.currency.code}", f"{x.actual:.2%}"),
        "too few" if x.margin is None else f"±{x.margin:.2%}",
        "" if x.expected is None else f"{x.expected:.2%}",
    )
