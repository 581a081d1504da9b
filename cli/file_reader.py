"""Feed the files of `check` and `import` to an importer, and report what could not be read."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import click

from cli import options
from cli.printing.output import progress_bar, say, say_on_stderr, say_wrapped, warn
from cli.saving import refuse_to_overwrite
from domain.words import counted
from importers.files.spool import STANDARD_INPUT, UnreadableFileError, name_of, require_readable
from importers.mappings.loading import load_mapping
from importers.read_file import open_reading
from importers.reading import Options, Reading, Rejection
from importers.rejects import Rejects
from importers.rulesets.schedule import Schedule, load_rules
from projections.queries.summary import Summary
from service.core.home import has_journal, open_home
from service.imports.importer import Importer, read_seeds
from service.imports.receipts import record_unreadable
from service.sources.saved import options_for


class FileReader(ExitStack):
    """Reads a command's files. It prints each problem as it comes, so that none has to be kept."""

    def __init__(
        self,
        home_path: Path,
        files: Sequence[Path],
        *,
        ruleset: str | None,
        mapping: Path | None,
        seeds: Path | None,
        rejects: Path | None,
        bom: bool,
        uses_home: bool = False,
        **parsing: Any,
    ) -> None:
        """Take the values of `file_options`. Those in `parsing` go to the importers as they are.

        With `uses_home`, a saved source completes them.
        """
        super().__init__()
        self.unreadable_files = 0
        self._warnings = 0
        self._files = files
        if bom and not rejects:
            raise click.UsageError("--bom is for the file of --rejects.")
        if seeds == STANDARD_INPUT and STANDARD_INPUT in files:
            raise click.UsageError("Standard input can hold the seeds or the rounds, not both.")
        self._home_path = home_path
        self._options = Options(mapping=load_mapping(mapping) if mapping else None, **parsing)
        if uses_home and self._options.source and has_journal(home_path):
            with open_home(home_path) as home:
                self._options = options_for(home, self._options)
        if ruleset is not None:
            self._options = replace(self._options, rules=load_rules(ruleset, self._options.zone))
        self._seeds = read_seeds(seeds, self._warn) if seeds else None
        for file in files:
            require_readable(file)  # A mistyped name should not leave half the job done.
        inputs = [Path(name) for name in (*files, seeds, mapping, ruleset) if name]
        if STANDARD_INPUT in files:
            inputs.append(Path("/dev/stdin"))
        self._rejects = None
        if rejects:
            check_path = partial(refuse_to_overwrite, home_path=home_path, inputs=inputs)
            encoding = self._options.encoding
            self._rejects = self.enter_context(Rejects(rejects, check_path, encoding, bom))

    def read(
        self,
        label: str,
        get_importer: Callable[[], Importer],
        on_open: Callable[[Reading], None],
        is_recording: bool = False,
    ) -> None:
        """Add each file to the importer, which is not asked for until a file has been opened.

        With `is_recording`, a file that cannot be read leaves its trace in any existing home.
        """
        unreadable: list[tuple[Path, UnreadableFileError]] = []

        @cache
        def seeded_importer() -> Importer:
            if self._seeds:
                get_importer().add_seeds(self._seeds)
            return get_importer()

        for file in self._files:
            try:
                with open_reading(file, self._options, self._warn) as reading:
                    on_open(reading)
                    with progress_bar(f"{label} {file.name}") as progress:
                        seeded_importer().add(reading, partial(self._reject, reading), progress)
            except UnreadableFileError as error:
                say_on_stderr(f"Error: {error}")
                self.unreadable_files += 1
                unreadable.append((file, error.with_traceback(None)))
        if unreadable and is_recording and has_journal(self._home_path):
            with open_home(self._home_path) as home:
                for file, failure in unreadable:
                    record_unreadable(home, name_of(file), failure, self._options, options.actor())
        if self._seeds and not self.has_read_nothing:
            seeded_importer().warn_of_unused_seeds(self._seeds)
        rules = self._options.rules
        if isinstance(rules, Schedule) and (warning := rules.unused_entries_warning()):
            self._warn(warning)

    @property
    def has_read_nothing(self) -> bool:
        """Whether files were given, and every one was unreadable."""
        return 0 < self.unreadable_files == len(self._files)

    def conclude(self, importer: Importer, summary: Summary, as_json: bool) -> int:
        """Print the files' notes and what was left unjudged, and return the exit status.

        Standard error has had the details, but a saved summary must not look whole without them.
        """
        notes = dict.fromkeys(note for file in importer.files for note in file.reading.notes)
        rejected = importer.counts.rejected
        if as_json:
            for note in notes:
                say_on_stderr(note)
        elif notes or rejected or self.unreadable_files or self._warnings:
            say()
            for note in notes:
                say_wrapped(note)
            self._say_problem_counts(rejected)
        for path in self._rejects.paths if self._rejects else ():
            say_on_stderr(f"Wrote the rejected rows to {path}.")
        if rejected or self.unreadable_files:
            return options.BAD_INPUT
        return options.FINDINGS if summary.unresolved else options.OK

    def _say_problem_counts(self, rejected: int) -> None:
        if rejected:
            say(f"Not judged: {rejected:,} rejected, as standard error explains.", "red")
        if unreadable := self.unreadable_files:
            say(f"Not judged: {counted(unreadable, 'file')} that could not be read.", "red")
        if self._warnings:
            say(f"See {counted(self._warnings, 'warning')} on how the input was read.", "yellow")

    def _warn(self, message: str) -> None:
        self._warnings += 1
        warn(message)

    def _reject(self, reading: Reading, rejection: Rejection) -> None:
        say_on_stderr(f"Rejected {reading.name}, {rejection}")
        if self._rejects:
            self._rejects.add(rejection)
