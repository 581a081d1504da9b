"""The `feeds` command, which says whether each source has sent all that it should have."""

from itertools import groupby
from operator import attrgetter
from pathlib import Path

import click

from cli import options
from cli.printing.output import say, say_json, say_wrapped
from cli.views import caught_up_home
from domain.feeds.events import FeedCheckName
from domain.times import time_in_words
from domain.words import counted, join_with_and
from service.core.home import now
from service.feeds import accepting
from service.feeds.checks import CHECKS, FeedCheck, feed_check_json, feed_checks, not_checked
from service.feeds.problems import Problem

_SHOWN = 10  # Problems of one check.
_COLOURS = {"agrees": "green", "accepted": "yellow"}


@click.group(invoke_without_command=True, subcommand_metavar="[accept ...]")
@options.as_json
@click.pass_context
def feeds(context: click.Context, as_json: bool) -> None:
    """Check that nothing is missing from each source's files.

    It compares control totals, round numbers, running balances, due times and rejected rows.
    """
    if context.invoked_subcommand:
        return
    with caught_up_home(context.obj) as home, home.views.current() as connection:
        checks = feed_checks(home, connection, now())
    if as_json:
        for check in checks:
            say_json(feed_check_json(check))
    else:
        _say_checks(checks)
    context.exit(options.FINDINGS if any(check.fails for check in checks) else options.OK)


def _say_checks(checks: list[FeedCheck]) -> None:
    left_out = not_checked(checks)
    for source, of_source in groupby(checks, attrgetter("source")):
        say(source, bold=True)
        for check in of_source:
            _say_check(check)
        if source in left_out:
            say(f"  Not checked, with nothing to compare: {join_with_and(left_out[source])}.")
        say()
    if failing := sum(check.fails for check in checks):
        say(f"{counted(failing, 'check')} failed.", "red")
    else:
        say("No check failed." if checks else "No source has sent anything to check.")


def _say_check(check: FeedCheck) -> None:
    colour = _COLOURS.get(check.state, "red")
    say(f"  {check.check:8}  {check.state:9}  {check.compared}", colour)
    _say_problems(check.problems, check.has_more)
    for problem, (by, at, reason) in check.accepted[-_SHOWN:]:
        say_wrapped(f"{problem.words} Accepted by {by}, {time_in_words(at)}: {reason}", "    ")
    if earlier := check.accepted[:-_SHOWN]:
        say(f"    And {len(earlier):,} more that were accepted, which --json lists.")


def _say_problems(problems: list[Problem], has_more: bool = False) -> None:
    for problem in problems[:_SHOWN]:
        say_wrapped(problem.words, f"    {problem.id}  ")
    if rest := problems[_SHOWN:]:
        say(f"    And {'over ' if has_more else ''}{len(rest):,} more, which --json lists.")


@feeds.command()
@click.argument("source", callback=options.parsed_with(options.read_source_name))
@click.argument("check", type=click.Choice(list(CHECKS)), metavar="CHECK")
@options.reason
@click.option(
    "--problem",
    "ids",
    metavar="ID",
    multiple=True,
    help="Accept only this problem, as `feeds` lists it. Can be repeated.",
)
@options.as_json
@click.pass_obj
def accept(
    home_path: Path,
    source: str,
    check: FeedCheckName,
    reason: str,
    ids: tuple[str, ...],
    as_json: bool,
) -> int:
    """Accept the problems that a check has now. New ones will fail it again."""
    with caught_up_home(home_path) as home:
        problems = accepting.accept(home, source, check, reason, options.actor(), ids=ids)
    if as_json:
        say_json({"source": source, "check": check, "accepted": [each.id for each in problems]})
    else:
        say(f"Accepted {counted(len(problems), 'problem')}:")
        _say_problems(problems)
    return options.OK
