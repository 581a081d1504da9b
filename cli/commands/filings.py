"""The `filings` command, which compares, reproduces and restates the reports that were filed."""

from contextlib import ExitStack
from pathlib import Path

import click

from cli import options
from cli.earlier import earlier_home
from cli.printing.filings import say_comparison, say_reproduction
from cli.printing.output import progress_bar, say, say_json
from cli.report_output import ReportOutput, output_options
from cli.views import caught_up_home
from domain.words import counted_with_verb
from service.core.home import open_home
from service.filings import comparing, records, reproducing, restatement
from service.reports.formats import Format
from service.reports.generate import build_report, snapshot_of

_filing = click.argument("id_", metavar="FILING")


@click.group(invoke_without_command=True, subcommand_metavar="[COMMAND ...]")
@options.as_json
@click.pass_context
def filings(context: click.Context, as_json: bool) -> None:
    """List the filed reports, and say which have changed.

    `cutcard report --mark-filed` makes a filing.
    """
    if context.invoked_subcommand:
        return
    with caught_up_home(context.obj) as home, home.views.current() as connection:
        comparisons = comparing.compare_filings(home, connection)
    changed = sum(comparison.state == "changed" for comparison in comparisons)
    for comparison in reversed(comparisons):
        if as_json:
            say_json(comparing.comparison_json(comparison))
        else:
            say_comparison(comparison)
            say()
    if not as_json and changed:
        how_many = counted_with_verb(changed, "has", "have")
        say(f"Of these, {how_many} changed. `cutcard filings restate FILING` says why.", "red")
    elif not as_json and not comparisons:
        say("No report has been marked as filed.")
    context.exit(options.FINDINGS if changed else options.OK)


@filings.command()
@_filing
@output_options
@click.pass_obj
def reproduce(
    home_path: Path, id_: str, file_format: Format | None, output: Path, bom: bool
) -> int:
    """Write a filed report again, and check it against its digest."""
    destination = ReportOutput(home_path, file_format, output, bom)
    with ExitStack() as stack:
        home = stack.enter_context(open_home(home_path))
        filing = records.filing_named(home.journal, id_)
        earlier = stack.enter_context(earlier_home(home, records.signed_checkpoint_of(filing)))
        snapshot = stack.enter_context(snapshot_of(earlier))
        report = build_report(snapshot, records.request_of(filing.filed), filing.filed.made_at)
        destination.write(report, "the report")
        say_reproduction(reproduction := reproducing.reproduce(snapshot, filing))
    return options.OK if reproduction.is_exact else options.FINDINGS


@filings.command()
@_filing
@output_options
@click.pass_obj
def restate(home_path: Path, id_: str, file_format: Format | None, output: Path, bom: bool) -> int:
    """Write each figure as filed and now, and what moved it."""
    destination = ReportOutput(home_path, file_format, output, bom)
    with ExitStack() as stack:
        home = stack.enter_context(open_home(home_path))
        filing = records.filing_named(home.journal, id_)
        with progress_bar("Following the journal from the filing") as progress:
            restated = stack.enter_context(restatement.restate(home, filing, progress))
        destination.write(restated.report(), "the restatement")
        return options.FINDINGS if restated.has_changes else options.OK


@filings.command()
@_filing
@options.reason
@click.pass_obj
def accept(home_path: Path, id_: str, reason: str) -> int:
    """Record that a filing's change needs no new filing."""
    with caught_up_home(home_path) as home:
        filing = comparing.accept_change(home, id_, reason, options.actor())
    say(f"Accepted the change to {filing.id}. Any further change will show again.")
    return options.OK


@filings.command()
@_filing
@options.reason
@click.pass_obj
def withdraw(home_path: Path, id_: str, reason: str) -> int:
    """Record that a report was marked as filed by mistake."""
    with open_home(home_path) as home:
        filing = records.withdraw(home, id_, reason, options.actor())
    say(f"Withdrew {filing.id}. It stays on record, and is no longer compared.")
    return options.OK
