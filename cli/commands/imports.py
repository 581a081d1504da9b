"""Commands that read files: `check` and `import`."""

import glob
import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from typing import Any

import click

from cli import options
from cli.file_options import file_options, read_options
from cli.printing.imports import say_counts, say_preview
from cli.printing.output import complain, progress_bar, say, say_json, say_wrapped, warn
from cli.printing.summary import say_report
from cli.saving import require_free
from domain.words import counted
from importers.files.spool import STANDARD_INPUT, UnreadableFileError, require_readable
from importers.read_file import open_reading
from importers.reading import Options, Reading, Rejection
from importers.rejects import Rejects
from importers.rulesets.schedule import Schedule
from projections.queries.summary import Summary, summarise
from projections.queries.verdicts import selected_verdicts
from replay.verdict import verdict_json
from service.core.home import has_journal, open_home
from service.core.plans import Counts
from service.imports.importer import Importer, importing, read_seeds, rehearsing
from service.imports.preview import Preview


@click.command()
@click.argument("file", type=options.PATH)
@file_options
@options.as_json
@click.pass_obj
def check(path: Path, /, file: Path, rejects: Path | None, as_json: bool, **said: Any) -> int:
    """Judge a history file. Needs no home, and stores nothing. FILE may be - for standard input."""
    if len(files := _matches_of(file)) > 1:
        raise click.UsageError(
            f"{file} matches {len(files):,} files, and check takes one. Try `import --dry-run`."
        )
    with _Intake(path, files, rejects, said) as intake:
        checker = intake.enter_context(rehearsing())
        intake.read("Checking", lambda: checker, _require_rounds)
        if intake.unread:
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
            (complain if as_json else say)(f"Other games: {counted(skipped, 'row')} skipped.")
        return intake.conclude(checker, summary, as_json)


def _matches_of(name: Path) -> list[Path]:
    """Return the files that a name such as *.csv stands for. Windows' shells do not expand it."""
    if name == STANDARD_INPUT or os.path.lexists(name):
        return [name]
    pattern = str(name).replace("[", "[[]")  # Only * and ? are special, as on Windows.
    return sorted(map(Path, glob.glob(pattern))) or [name]  # noqa: PTH207 (it may be absolute)


def _require_rounds(reading: Reading) -> None:
    if reading.holds != "rounds":
        raise UnreadableFileError(
            f"{reading.name} is a wallet statement, which is held against recorded rounds. "
            "`cutcard import --dry-run` shows how it reads."
        )


@click.command("import")
@click.argument("files", metavar="[FILE]...", nargs=-1, type=options.PATH)
@file_options
@click.option(
    "--game",
    "games",
    metavar="NAME",
    multiple=True,
    help="Of a statement's play, take only this game's rows. Can be repeated.",
)
@click.option(
    "--extract",
    is_flag=True,
    help="The statement has only some players or rounds, so the others are not missing from it.",
)
@click.option("--dry-run", is_flag=True, help="Show how the files read, and record nothing.")
@options.workers
@options.as_json
@click.pass_obj
def import_(
    path: Path,
    /,
    files: tuple[Path, ...],
    rejects: Path | None,
    dry_run: bool,
    workers: int | None,
    as_json: bool,
    **said: Any,
) -> int:
    """Record histories and wallet statements, and judge them. FILE may be - for standard input.

    With --seeds and no FILE, check the shuffles of rounds that were recorded before.
    """
    if not files and said["seeds"] is None:
        raise click.UsageError("Missing argument 'FILE...'.")
    files = tuple(match for name in files for match in _matches_of(name))
    previews: list[Preview] = []
    with _Intake(path, files, rejects, said) as intake:
        # Not before a file has been read, so that a failure leaves no empty home behind.
        start = cache(partial(_start, intake, path, dry_run, workers))
        intake.read("Importing", start, lambda x: previews.append(Preview(x)) if dry_run else None)
        if files and intake.unread == len(files):
            if as_json:
                say_json(vars(Counts()) | {"imports": []})
            return options.BAD_INPUT
        importer = start()
        summary = summarise(importer.connection, selected=True)
        if as_json:
            ids = [file.id for file in importer.imports if file.id and not dry_run]
            seeds = sum(file.new_seeds for file in importer.imports)
            of_seeds = {"seeds": seeds} if seeds or importer.seed_file else {}
            settled = importer.settled_lines
            of_statements = {} if settled is None else {"settled_lines": settled}
            say_json(vars(importer.counts) | of_seeds | of_statements | {"imports": ids})
        else:
            for file, preview in zip(importer.files, previews, strict=False):
                say_preview(file.reading, preview)
            say_counts(importer, path, dry_run)
            if summary.rounds or summary.kinds:
                say()
                is_partial = importer.counts.rejected + intake.unread > 0
                say_report(importer.connection, summary, selected=True, partial=is_partial)
        return intake.conclude(importer, summary, as_json)


def _start(stack: ExitStack, path: Path, dry_run: bool, workers: int | None) -> Importer:
    if dry_run and not has_journal(path):
        return stack.enter_context(rehearsing(workers=workers))
    home = stack.enter_context(open_home(path, create=not dry_run))
    if home.is_sandbox:
        warn(f"the home {path} is a sandbox, which also holds made-up rounds.")
    return stack.enter_context(
        rehearsing(home, workers) if dry_run else importing(home, options.who(), workers)
    )


class _Intake(ExitStack):
    """Reads the files, and tells of each problem as it comes, so that none has to be kept."""

    def __init__(
        self, home: Path, files: Sequence[Path], rejects: Path | None, said: dict[str, Any]
    ) -> None:
        super().__init__()
        self.unread = 0
        self._warnings = 0
        self._files = files
        seeds, bom = said.pop("seeds"), said.pop("bom")
        if bom and not rejects:
            raise click.UsageError("--bom is for the file of --rejects.")
        if seeds == STANDARD_INPUT and STANDARD_INPUT in files:
            raise click.UsageError("Standard input can hold the seeds or the rounds, not both.")
        self._options: Options = read_options(**said)
        self._seeds = read_seeds(seeds, self._warn) if seeds else None
        for file in files:
            require_readable(file)  # A mistyped name should not leave half the job done.
        inputs = [Path(x) for x in (*files, seeds, said["mapping"], said["ruleset"]) if x]
        inputs += [Path("/dev/stdin")] * (STANDARD_INPUT in files)
        is_free = partial(require_free, home=home, inputs=inputs)
        self._rejects = None
        if rejects:
            encoding = self._options.encoding
            self._rejects = self.enter_context(Rejects(rejects, is_free, encoding, bom))

    def read(
        self, doing: str, importer: Callable[[], Importer], look: Callable[[Reading], None]
    ) -> None:
        @cache
        def with_the_seeds() -> Importer:
            if self._seeds:
                importer().add_seeds(self._seeds)
            return importer()

        for file in self._files:
            try:
                with open_reading(file, self._options, self._warn) as reading:
                    look(reading)
                    with progress_bar(f"{doing} {file.name}") as progress:
                        with_the_seeds().add(reading, partial(self._reject, reading), progress)
            except UnreadableFileError as error:
                complain(f"Error: {error}")
                self.unread += 1
        if self._seeds and (self.unread < len(self._files) or not self._files):
            with_the_seeds().warn_of_unused_seeds(self._seeds)
        if isinstance(rules := self._options.rules, Schedule) and (doubt := rules.doubt()):
            self._warn(doubt)

    def conclude(self, importer: Importer, summary: Summary, as_json: bool) -> int:
        """Standard error has the details, but a saved summary must not look whole without them."""
        notes = dict.fromkeys(note for file in importer.files for note in file.reading.notes)
        rejected = importer.counts.rejected
        if not as_json and (notes or rejected or self.unread or self._warnings):
            say()
        for note in notes:
            (complain if as_json else say_wrapped)(note)
        if not as_json:
            if rejected:
                say(f"Not judged: {rejected:,} rejected, as standard error explains.", "red")
            if self.unread:
                say(f"Not judged: {counted(self.unread, 'file')} that could not be read.", "red")
            if self._warnings:
                say(
                    f"See {counted(self._warnings, 'warning')} on how the input was read.", "yellow"
                )
        for path in self._rejects.paths if self._rejects else ():
            complain(f"Wrote the rejected rows to {path}.")
        if rejected or self.unread:
            return options.BAD_INPUT
        return options.FINDINGS if summary.unresolved else options.ALL_WELL

    def _warn(self, message: str) -> None:
        self._warnings += 1
        warn(message)

    def _reject(self, reading: Reading, rejection: Rejection) -> None:
        complain(f"Rejected {reading.name}, {rejection}")
        if self._rejects:
            self._rejects.add(rejection)
