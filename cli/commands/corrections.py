"""Commands that put a mistake right: `imports`, `retract` and `accept`."""

from itertools import islice
from pathlib import Path

import click

from cli import options
from cli.printing.output import ROWS_PER_TABLE, say, say_json, say_table, say_wrapped, warn
from cli.views import catch_up
from domain.times import time_in_words
from domain.words import counted
from projections.imports.queries import Import, import_json, list_imports
from projections.imports.tables import COUNTS
from service.core.home import open_home
from service.imports import corrections
from service.imports.adjustment_effects import unpaid_again_in_words


@click.command()
@options.as_json
@click.pass_obj
def imports(path: Path, as_json: bool) -> int:
    """List the imports, in the order that they began."""
    with open_home(path) as home:
        catch_up(home)
        with home.views.current() as connection:
            found = list_imports(connection)
            if as_json:
                for each in found:
                    say_json(import_json(each))
                return options.ALL_WELL
            header, is_empty = ("import", "begun", "file", "sha256", *COUNTS, ""), True
            while chunk := list(islice(found, ROWS_PER_TABLE)):
                say_table([header, *map(_row, chunk)], "<<<<>>>>><", indent="")
                is_empty = False
    if is_empty:
        say("Nothing has been imported.")
    return options.ALL_WELL


def _row(x: Import) -> tuple[str, ...]:
    counts = [f"{x.counts[name]:,}" if x.counts else "?" for name in COUNTS]
    notes = (
        x.holds == "transactions" and "wallet statement",
        not x.counts and "unfinished",
        x.retracted_at and f"retracted: {x.reason}",
    )
    said = "; ".join(note for note in notes if isinstance(note, str))
    return x.id, time_in_words(x.at), x.file, x.sha256[:12], *counts, said


@click.command()
@click.argument("reference", metavar="IMPORT")
@options.reason
@options.as_json
@click.pass_obj
def retract(path: Path, reference: str, reason: str, as_json: bool) -> int:
    """Withdraw an import. IMPORT is its id, or its file's name, as `imports` lists them.

    What it recorded stays in the journal, marked, and leaves the balances and findings. The file
    can then be imported again.
    """
    with open_home(path) as home:
        catch_up(home)
        done = corrections.retract(home, reference, reason, options.who())
        catch_up(home)
    if done.unpaid_again:
        warn(unpaid_again_in_words(done.unpaid_again))
    if as_json:
        again = [each.id for each in done.to_import_again]
        counts = {"rounds": done.rounds, "transactions": done.transactions}
        more = {"import_again": again, "unpaid_again": done.unpaid_again}
        say_json({"import": done.of.id, **counts, **more})
        return options.ALL_WELL
    what = counted(done.rounds, "round")
    if done.of.holds == "transactions":
        what = counted(done.transactions, "wallet row")
    say_wrapped(
        f"Retracted import {done.of.id} of {done.of.file}. That withdraws {what}, and all that "
        "it added to others. They stay in the journal, and no longer count."
    )
    say_wrapped("If another file told of them too, import it again: they were recorded only once.")
    for each in done.to_import_again:
        say(f"  {each.file} (import {each.id}) may have.")
    return options.ALL_WELL


@click.command()
@click.argument("reference", metavar="ROUND")
@options.reason
@click.option(
    "--version",
    type=click.IntRange(1),
    metavar="N",
    help="Which version, where there are several. One that was replaced can be accepted again.",
)
@options.as_json
@click.pass_obj
def accept(path: Path, reference: str, reason: str, version: int | None, as_json: bool) -> int:
    """Put a round's conflicting version in place of the first."""
    with open_home(path) as home:
        catch_up(home)
        done = corrections.accept(home, reference, reason, options.who(), version)
        catch_up(home)
    if as_json:
        say_json({"round": done.round, "source": done.source, "version": done.version})
    else:
        say_wrapped(
            f"Version {done.version} of round {done.round} now stands, from {done.origin}. "
            "The version that it replaces stays in the journal."
        )
    return options.ALL_WELL
