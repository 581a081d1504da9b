"""The `export` command."""

import codecs
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import get_args

import click

from cli import options
from cli.printing.output import (
    progress_bar,
    warn,
)
from cli.saving import saving
from domain.errors import CutcardError
from domain.events import Book
from service.core.home import open_home
from service.rounds import export as exporting


@click.command()
@click.option("--book", type=click.Choice(get_args(Book)), help="Only real, or only play money.")
@click.option(
    "--conflicts", is_flag=True, help="Write the versions that conflict, or were replaced."
)
@click.option(
    "--format",
    "form",
    type=click.Choice(get_args(exporting.Format), case_sensitive=False),
    help="jsonl, unless the name of the --output says csv or xlsx.",
)
@options.optional_output
@options.bom
@click.option("--json", "as_json", is_flag=True, help="The same as --format jsonl.")
@click.pass_obj
def export(
    path: Path,
    book: Book | None,
    conflicts: bool,
    form: exporting.Format | None,
    output: Path,
    bom: bool,
    as_json: bool,
) -> int:
    """Write recorded rounds as round history. It goes to standard output, or to --output."""
    if as_json and form not in (None, "jsonl"):
        raise CutcardError(f"--json and --format {form} ask for different things.")
    by_suffix: dict[str, exporting.Format] = {} if as_json else {".csv": "csv", ".xlsx": "xlsx"}
    form = form or by_suffix.get(output.suffix.lower(), "jsonl")
    if bom and form != "csv":
        raise CutcardError("--bom is for CSV: add --format csv.")
    to_screen = str(output) == "-" and sys.stdout.isatty()
    if to_screen and form != "jsonl":
        # A workbook is not text, and CSV has no way to escape a control character.
        raise CutcardError(f"Name a file for the {form.upper()} with --output, or redirect it.")
    # A bar would be torn up by rounds written to the same screen.
    bar = nullcontext() if to_screen else progress_bar("Exporting")
    books: set[Book] = set()
    with open_home(path) as home, saving(path, output, "the rounds") as file, bar as progress:
        if bom:
            file.write(codecs.BOM_UTF8)
        exporting.write(exporting.export(home, book, conflicts, progress, books), form, file)
    if len(books) > 1:
        warn("this holds real and play money, and an import takes all as real. See --book.")
    return options.ALL_WELL
