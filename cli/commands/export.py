"""The `export` command."""

import codecs
from contextlib import nullcontext
from datetime import date, tzinfo
from pathlib import Path
from typing import get_args

import click

from cli import options
from cli.printing.output import progress_bar, warn
from cli.saving import check_format, is_screen, saving
from cli.views import caught_up_home
from domain.errors import CutcardError
from domain.events import Book
from service.core.home import open_home
from service.core.periods import period_of
from service.rounds import export


@click.command("export")
@options.period(required=False)
@options.book_filter
@click.option(
    "--conflicts", is_flag=True, help="Write the versions that conflict, or were replaced."
)
@click.option(
    "--format",
    "file_format",
    type=click.Choice(get_args(export.Format), case_sensitive=False),
    help="The default is jsonl, unless --output ends in .csv or .xlsx.",
)
@options.optional_output
@options.bom
@click.option("--json", "as_json", is_flag=True, help="The same as --format jsonl.")
@click.pass_obj
def export_rounds(
    home_path: Path,
    first: date | None,
    last: date | None,
    zone: tzinfo,
    book: Book | None,
    conflicts: bool,
    file_format: export.Format | None,
    output: Path,
    bom: bool,
    as_json: bool,
) -> int:
    """Print the recorded rounds as a history file."""
    if as_json and file_format not in (None, "jsonl"):
        raise CutcardError(f"--json and --format {file_format} ask for different things.")
    by_suffix: dict[str, export.Format] = {} if as_json else {".csv": "csv", ".xlsx": "xlsx"}
    file_format = file_format or by_suffix.get(output.suffix.lower(), "jsonl")
    check_format(output, file_format, bom)
    period = period_of(first, last, zone) if first or last else None
    # A bar would be torn up by rounds written to the same screen.
    bar = nullcontext() if is_screen(output) else progress_bar("Exporting")
    books_seen: set[Book] = set()
    with (
        (caught_up_home if period and not conflicts else open_home)(home_path) as home,
        saving(home_path, output, "the rounds") as file,
        bar as progress,
    ):
        if bom:
            file.write(codecs.BOM_UTF8)
        rounds = export.export(home, book, conflicts, progress, books_seen, period)
        # Only a sheet has columns, and finding them can take a pass over the journal.
        columns = () if file_format == "jsonl" else export.columns_of(home.journal)
        export.write(rounds, file_format, file, columns)
    if len(books_seen) > 1:
        warn("this holds real and play money, and an import takes all as real. See --book.")
    return options.OK
