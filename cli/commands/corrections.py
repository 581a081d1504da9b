"""Commands that put a mistake right: `imports`, `retract` and `accept`."""

from itertools import islice
from pathlib import Path

import click

from cli import options
from cli.printing.output import ROWS_PER_TABLE, say, say_json, say_table, say_wrapped, warn
from cli.views import catch_up, caught_up_home
from domain.times import time_in_words
from domain.words import counted
from projections.imports.queries import Import, import_json, list_imports
from projections.imports.tables import COUNTS
from service.core.erasable_reasons import import_with_reason
from service.imports import corrections
from service.imports.adjustment_effects import unpaid_again_in_words


@click.command()
@options.as_json
@click.pass_obj
def imports(home_path: Path, as_json: bool) -> int:
    """List the imports, in the order that they began."""
    with caught_up_home(home_path) as home, home.views.current() as connection:
        found = (import_with_reason(home, import_) for import_ in list_imports(connection))
        if as_json:
            for import_ in found:
                say_json(import_json(import_))
            return options.OK
        header, is_empty = ("import", "begun", "file", "sha256", *COUNTS, ""), True
        while chunk := list(islice(found, ROWS_PER_TABLE)):
            say_table([header, *map(_import_row, chunk)], "<<<<>>>>><", indent="")
            is_empty = False
    if is_empty:
        say("Nothing has been imported.")
    return options.OK


def _import_row(import_: Import) -> tuple[str, ...]:
    counts = [f"{import_.counts[name]:,}" if import_.counts else "?" for name in COUNTS]
    notes = (
        import_.holds == "transactions" and "wallet statement",
        import_.holds == "totals" and "control totals",
        not import_.counts and "unfinished",
        import_.retracted_at and f"retracted: {import_.reason}",
    )
    remark = "; ".join(note for note in notes if isinstance(note, str))
    return import_.id, time_in_words(import_.at), import_.file, import_.sha256[:12], *counts, remark


@click.command()
@click.argument("reference", metavar="IMPORT")
@options.erasable_reason
@options.as_json
@click.pass_obj
def retract(home_path: Path, reference: str, reason: str, as_json: bool) -> int:
    """Withdraw an import. IMPORT is its id, or its file's name, as `imports` lists them.

    What it recorded stays in the journal, marked, and leaves the balances and findings. The file
    can then be imported again.
    """
    with caught_up_home(home_path) as home:
        retraction = corrections.retract(home, reference, reason, options.actor())
        catch_up(home)
    if retraction.unpaid_again:
        warn(unpaid_again_in_words(retraction.unpaid_again))
    if as_json:
        say_json(
            {
                "import": retraction.withdrawn.id,
                "rounds": retraction.rounds,
                "transactions": retraction.transactions,
                "import_again": [other.id for other in retraction.to_import_again],
                "unpaid_again": retraction.unpaid_again,
            }
        )
        return options.OK
    withdrawn = f"its records of {counted(retraction.rounds, 'round')}"
    if retraction.withdrawn.holds == "transactions":
        withdrawn = counted(retraction.transactions, "wallet row")
    elif retraction.withdrawn.holds == "totals":
        withdrawn = "its control totals"
    say_wrapped(
        f"Retracted import {retraction.withdrawn.id} of {retraction.withdrawn.file}. "
        f"That withdraws {withdrawn}, and all that it added to others. "
        "They stay in the journal, and no longer count."
    )
    say_wrapped("If another file told of them too, import it again: they were recorded only once.")
    for other in retraction.to_import_again:
        say(f"  {other.file} (import {other.id}) may have.")
    return options.OK


@click.command()
@click.argument("reference", metavar="ROUND")
@options.reason
@click.option(
    "--version",
    type=click.IntRange(1),
    metavar="N",
    help="The version to accept, if there are several. It may be one that was replaced.",
)
@options.as_json
@click.pass_obj
def accept(home_path: Path, reference: str, reason: str, version: int | None, as_json: bool) -> int:
    """Replace a round with a conflicting version of it."""
    with caught_up_home(home_path) as home:
        accepted = corrections.accept(home, reference, reason, options.actor(), version)
        catch_up(home)
    if as_json:
        say_json({"round": accepted.round, "source": accepted.source, "version": accepted.version})
    else:
        say_wrapped(
            f"Version {accepted.version} of round {accepted.round} now stands, "
            f"from {accepted.origin}. The version that it replaces stays in the journal."
        )
    if accepted.warning:
        warn(accepted.warning)
    return options.OK
