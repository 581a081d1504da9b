"""The `check` and `import` commands, which read files and judge their rounds."""

import glob
import os
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from typing import Any

import click

from cli import options
from cli.file_options import file_options, statement_options
from cli.file_reader import FileReader
from cli.printing.imports import say_counts, say_preview
from cli.printing.output import say, say_json, say_on_stderr, warn
from cli.printing.summary import say_report
from domain.words import counted
from importers.files.spool import STANDARD_INPUT, UnreadableFileError
from importers.reading import Reading
from projections.queries.summary import summarise
from projections.queries.verdicts import selected_verdicts
from replay.verdict import verdict_json
from service.core.home import has_journal, open_home
from service.imports.importer import Importer, open_dry_run, open_importer
from service.imports.plans import Counts
from service.imports.preview import Preview


@click.command()
@click.argument("file", type=options.PATH)
@file_options
@options.as_json
@click.pass_obj
def check(home_path: Path, /, file: Path, as_json: bool, **settings: Any) -> int:
    """Judge a history file. Needs no home, and stores nothing. FILE may be - for standard input."""
    if len(files := _expand_wildcards(file)) > 1:
        raise click.UsageError(
            f"{file} matches {len(files):,} files, and check takes one. Try `import --dry-run`."
        )
    with FileReader(home_path, files, **settings) as reader:
        checker = reader.enter_context(open_dry_run())
        reader.read("Checking", lambda: checker, _require_rounds)
        if reader.unreadable_files:
            return options.BAD_INPUT
        summary = summarise(checker.connection, selected=True)
        if as_json:
            for verdict in selected_verdicts(checker.connection):
                say_json(verdict_json(verdict))
        else:
            is_partial = checker.counts.rejected > 0
            say_report(checker.connection, summary, selected=True, in_full=True, partial=is_partial)
            if repeats := checker.counts.duplicates:
                say(f"{counted(repeats, 'round')} came again unchanged, and each counts once.")
        if skipped := checker.counts.skipped:
            if not as_json:
                say()
            (say_on_stderr if as_json else say)(f"Other games: {counted(skipped, 'row')} skipped.")
        return reader.conclude(checker, summary, as_json)


def _expand_wildcards(name: Path) -> list[Path]:
    """Return the files that a name such as *.csv stands for. Windows' shells do not expand it."""
    if name == STANDARD_INPUT or os.path.lexists(name):
        return [name]
    pattern = str(name).replace("[", "[[]")  # Only * and ? are special, as on Windows.
    return sorted(map(Path, glob.glob(pattern))) or [name]  # noqa: PTH207 (it may be absolute)


def _require_rounds(reading: Reading) -> None:
    if reading.holds != "rounds":
        what = "a sheet of control totals" if reading.holds == "totals" else "a wallet statement"
        raise UnreadableFileError(
            f"{reading.name} is {what}, which is compared with recorded rounds. "
            "`cutcard import --dry-run` shows how it reads."
        )


@click.command("import")
@click.argument("files", metavar="[FILE]...", nargs=-1, type=options.PATH)
@file_options
@statement_options
@click.option(
    "--dry-run", is_flag=True, help="Show how the files would be read, and record nothing."
)
@options.workers
@options.as_json
@click.pass_obj
def import_files(
    home_path: Path,
    /,
    files: tuple[Path, ...],
    dry_run: bool,
    workers: int | None,
    as_json: bool,
    **settings: Any,
) -> int:
    """Record histories and wallet statements, and judge them. FILE may be - for standard input.

    If --source names a saved source, its options apply wherever none is given here.
    With --seeds and no FILE, check the shuffles of rounds that were recorded before.
    """
    if not files and settings["seeds"] is None:
        raise click.UsageError("Missing argument 'FILE...'.")
    files = tuple(match for name in files for match in _expand_wildcards(name))
    previews: list[Preview] = []

    def start_preview(reading: Reading) -> None:
        if dry_run:
            previews.append(Preview(reading))

    with FileReader(home_path, files, uses_home=True, **settings) as reader:
        # The home is opened after the first file, so that a failure leaves no empty home behind.
        get_importer = cache(partial(_open_importer, reader, home_path, dry_run, workers))
        reader.read("Importing", get_importer, start_preview, is_recording=not dry_run)
        if reader.has_read_nothing:
            if as_json:
                say_json(vars(Counts()) | {"imports": []})
            return options.BAD_INPUT
        importer = get_importer()
        summary = summarise(importer.connection, selected=True)
        if as_json:
            say_json(_import_json(importer, dry_run))
        else:
            for file, preview in zip(importer.files, previews, strict=False):
                say_preview(file.reading, preview)
            say_counts(importer, home_path, dry_run)
            if summary.rounds or summary.kinds:
                say()
                is_partial = importer.counts.rejected + reader.unreadable_files > 0
                say_report(importer.connection, summary, selected=True, partial=is_partial)
        return reader.conclude(importer, summary, as_json)


def _import_json(importer: Importer, dry_run: bool) -> dict[str, Any]:
    reply = dict(vars(importer.counts))
    seeds = sum(file.new_seeds for file in importer.imports)
    if seeds or importer.seed_file:
        reply["seeds"] = seeds
    if (settled_lines := importer.settled_lines) is not None:
        reply["settled_lines"] = settled_lines
    return reply | {"imports": [file.id for file in importer.imports if file.id and not dry_run]}


def _open_importer(
    stack: ExitStack, home_path: Path, dry_run: bool, workers: int | None
) -> Importer:
    """Open an importer that records in the home, or one for a dry run. `stack` closes it."""
    if dry_run and not has_journal(home_path):
        return stack.enter_context(open_dry_run(workers=workers))
    home = stack.enter_context(open_home(home_path, create=not dry_run))
    if home.is_sandbox:
        warn(f"the home {home_path} is a sandbox, which also holds made-up rounds.")
    return stack.enter_context(
        open_dry_run(home, workers) if dry_run else open_importer(home, options.actor(), workers)
    )
