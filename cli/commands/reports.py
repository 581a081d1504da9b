"""The `report` command."""

from contextlib import ExitStack
from datetime import date, tzinfo
from pathlib import Path
from typing import get_args

import click

from cli import options
from cli.printing.output import progress_bar
from cli.saving import saving
from cli.views import catch_up
from domain.events import Book
from service.core.home import open_home
from service.core.periods import Days
from service.integrity.earlier import home_at, time_of_last_event
from service.integrity.trusted_inputs import TrustedCheckpoint
from service.reports import generate
from service.reports.definition import ReportRequest
from service.reports.formats import Format, write_report
from service.reports.kinds import KINDS


@click.command()
@click.argument("kind", type=click.Choice(list(KINDS)))
@options.period()
@click.option(
    "--book",
    type=click.Choice(get_args(Book)),
    default="real",
    show_default=True,
    help="Real or play money.",
)
@options.at()
@click.option(
    "--format",
    "file_format",
    type=click.Choice(get_args(Format)),
    default="csv",
    help="The format.",
)
@options.optional_output
@click.pass_obj
def report(
    home_path: Path,
    kind: str,
    first: date,
    last: date,
    zone: tzinfo,
    book: Book,
    checkpoint: TrustedCheckpoint | None,
    file_format: Format,
    output: Path,
) -> int:
    """Write a report for a period, now or at a checkpoint."""
    request, made_at = ReportRequest(kind, Days(first, last, zone), book), None
    with ExitStack() as stack:
        home = stack.enter_context(open_home(home_path))
        if checkpoint:
            with progress_bar("Going back to the checkpoint") as progress:
                home = stack.enter_context(home_at(home, checkpoint, progress))
            made_at = time_of_last_event(home.journal)
        catch_up(home)
        with (
            generate.report(home, request, made_at) as made,
            saving(home_path, output, "the report") as file,
        ):
            write_report(made, file_format, file)
    return options.OK
