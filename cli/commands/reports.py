"""The `report` command."""

from contextlib import ExitStack
from datetime import date, tzinfo
from pathlib import Path

import click

from cli import options
from cli.earlier import earlier_home
from cli.printing.filings import say_reproduction
from cli.printing.output import say_on_stderr, warn
from cli.report_output import ReportOutput, output_options
from cli.views import catch_up
from domain.events import Book
from projections.rounds.tags import require_known_tags
from service.core.free_text import new_id
from service.core.home import now, open_home
from service.core.periods import Days
from service.core.reasons import read_reference
from service.filings import records
from service.filings.reproducing import reproduce
from service.integrity.trusted_inputs import TrustedCheckpoint
from service.reports.definition import ReportRequest
from service.reports.formats import Format
from service.reports.generate import build_report, snapshot_of
from service.reports.kinds import KINDS
from service.reports.tag_facts import lacking_in_words


@click.command(epilog=f"KIND is one of {', '.join(KINDS)}.")
@click.argument("kind", type=click.Choice(list(KINDS)), metavar="KIND")
@options.period()
@options.book
@options.tag_filter
@options.at()
@output_options
@click.option("--json", "as_json", is_flag=True, help="The same as --format json.")
@click.option(
    "--mark-filed",
    is_flag=True,
    help="Record that this report is filed, with its checkpoint, digest and totals.",
)
@click.option(
    "--reference",
    metavar="TEXT",
    default="",
    help="With --mark-filed: what the filing is called, such as the number of its receipt.",
)
@click.pass_obj
def report(
    home_path: Path,
    kind: str,
    first: date,
    last: date,
    zone: tzinfo,
    book: Book,
    tags: dict[str, str],
    checkpoint: TrustedCheckpoint | None,
    file_format: Format | None,
    output: Path,
    bom: bool,
    as_json: bool,
    mark_filed: bool,
    reference: str,
) -> int:
    """Write a report for a period, now or at a checkpoint."""
    request = ReportRequest(kind, Days(first, last, zone), book, tags)
    if as_json and file_format not in (None, "json"):
        raise click.UsageError(f"--json and --format {file_format} ask for different things.")
    inputs = [checkpoint.path] if checkpoint else []
    destination = ReportOutput(home_path, "json" if as_json else file_format, output, bom, inputs)
    if read_reference(reference) and not mark_filed:
        raise click.UsageError("--reference goes with --mark-filed.")
    if bom and mark_filed:
        raise click.UsageError("A filing's digest is of the CSV without --bom.")
    with ExitStack() as stack:
        source = home = stack.enter_context(open_home(home_path))
        if checkpoint:
            source = stack.enter_context(earlier_home(home, checkpoint))
        catch_up(source)
        snapshot = stack.enter_context(snapshot_of(source))
        require_known_tags(snapshot.connection, tags)
        made_at = snapshot.last_event_at if checkpoint or mark_filed else now()
        destination.write(build_report(snapshot, request, made_at), "the report")
        for sentence in lacking_in_words(snapshot.connection, request):
            warn(sentence)
        if mark_filed:
            filed = records.as_filed(snapshot, request, options.actor(), reference)
            filing = records.mark_filed(home, new_id("F"), filed)
            say_on_stderr(
                f"Marked as filed: {filing.id}. Its CSV has the SHA-256 {filed.sha256['csv']}."
            )
            for doubt in records.doubts_about(snapshot.journal, request):
                warn(doubt)
        elif checkpoint and (found := records.filing_at(home.journal, request, snapshot.seal)):
            say_reproduction(reproduction := reproduce(snapshot, found))
            say_on_stderr(
                f"Only the checkpoint was read from {checkpoint.path}. To check a copy of the "
                "filing, compare its SHA-256 with the one that `cutcard filings --json` gives."
            )
            return options.OK if reproduction.is_exact else options.FINDINGS
    return options.OK
