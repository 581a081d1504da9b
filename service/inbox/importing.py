"""Import one file that has been claimed, and put it aside with its report and its rejects."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from domain.errors import CutcardError
from domain.events import ImportStarted
from domain.streams import import_stream
from domain.words import counted_with_verb, make_storable
from importers.files.spool import UnreadableFileError
from importers.read_file import open_reading
from importers.reading import Options, Reading, Rejection
from importers.rejects import Rejects
from projections.imports.queries import imports_named
from service.core.home import Home
from service.core.stores import storage_errors
from service.imports.file_import import RetractedImportError
from service.imports.importer import Importer
from service.imports.preview import coverage_in_words
from service.imports.receipts import record_unreadable
from service.inbox.claims import Claim, signature_of
from service.inbox.outcomes import Outcome
from service.inbox.scanning import Waiting
from service.sources.saved import options_for

MAX_ATTEMPTS = 5  # In a row, that crash or are killed before they record anything.
REJECTIONS_SHOWN = 50


class ChangedError(Exception):
    """The file is no longer as it was when it settled."""


class Attempt:
    """One attempt to import a claimed file. The caller holds its source's lock."""

    def __init__(self, home: Home, importer: Importer, file: Waiting, by: str) -> None:
        self._home = home
        self._importer = importer
        self._file = file
        self._by = by
        self._claim = Claim(file.path.parent)
        self._crashes = self._claim.count_attempts()
        self._outcome = Outcome(file.path, file.source)

    def run(self, is_resumed: bool) -> Outcome:
        """Import the file and put it aside. After any error it is still in `importing`."""
        self._claim.clear()
        # Counted beforehand, since a kill leaves no time for it, and taken back unless it crashes.
        self._claim.set_attempts(self._crashes + 1)
        try:
            with storage_errors(self._home.path):
                self._import(is_resumed)
            return self._put_aside()
        except (ChangedError, CutcardError, OSError, KeyboardInterrupt, SystemExit):
            with suppress(OSError):
                self._claim.set_attempts(self._crashes)
            raise

    def _import(self, is_resumed: bool) -> None:
        outcome = self._outcome
        options = options_for(self._home, Options(source=self._file.source))
        if not options.saved_source:
            outcome.warnings.append(
                f"no source {self._file.source!r} is saved, so the file was read with --source "
                "and no other option. `cutcard source add` saves one."
            )
        if self._home.is_sandbox:
            outcome.warnings.append("the home is a sandbox, which also holds made-up rounds.")
        unreadable = None
        try:
            if self._crashes >= MAX_ATTEMPTS:
                raise _given_up(self._file.path)
            with open_reading(self._file.path, options, self._warn) as reading:
                self._require_unchanged()  # It has been copied, and nothing is recorded yet.
                if is_resumed:
                    self._list_earlier_imports(reading)
                self._record(reading, options)
        except UnreadableFileError as error:
            unreadable = error
        except RetractedImportError as error:  # To try again would undo the retraction.
            outcome.reason = str(error)
        if unreadable:
            self._require_unchanged()
            outcome.reason = self._without_folder(str(unreadable))
            record_unreadable(self._home, str(self._file.path), unreadable, options, self._by)

    def _record(self, reading: Reading, options: Options) -> None:
        outcome, files = self._outcome, self._importer.files
        is_nested = reading.read_as["form"].startswith(("JSON", "XML"))
        path = self._claim.path_beside(outcome.path, f"rejects.{'jsonl' if is_nested else 'csv'}")

        def reject(rejection: Rejection) -> None:
            rejects.add(rejection)
            if len(outcome.rejections) < REJECTIONS_SHOWN:
                outcome.rejections.append(str(rejection))

        def note_progress(_done: int, _total: int) -> None:
            if files[-1].id:  # A file that gets further each time is never given up.
                self._crashes = 0
                self._claim.set_attempts(0)

        rejects = Rejects(path, lambda _: None, options.encoding)
        try:
            with rejects:
                self._importer.add(reading, reject, note_progress)
        finally:
            if files:
                result = files.pop()  # Or the importer would keep something of every file.
                outcome.counts = result.counts
                if result.id:
                    outcome.imports.append(result.id)
                    self._claim.note_import(result.id)
            outcome.rejects = [path.name for path in rejects.paths]
            if not rejects.paths:
                path.unlink(missing_ok=True)
        outcome.notes += map(self._without_folder, (*coverage_in_words(reading), *reading.notes))
        if rejected := outcome.counts.rejected:
            outcome.reason = (
                f"Of its rounds or rows, {counted_with_verb(rejected, 'was', 'were')} rejected. "
                "Any others are recorded."
            )

    def _list_earlier_imports(self, reading: Reading) -> None:
        """List the imports in force that began on this very file, whole or not, for this source."""
        noted = self._claim.imports()
        same_name = imports_named(self._importer.connection, make_storable(self._file.path.name))
        for earlier in same_name:
            if earlier.retracted_at:
                continue
            if earlier.sha256 == reading.sha256:
                self._outcome.imports += [
                    event.import_id
                    for event in self._home.journal.read(import_stream(earlier.id))
                    if isinstance(event, ImportStarted)
                    and event.read_as.get("source") == reading.read_as.get("source")
                ]
            elif earlier.id in noted:
                self._outcome.imports.append(earlier.id)
                self._warn(
                    f"the file changed after it was taken as import {earlier.id}. A conflict may "
                    "be a row that was cut off then, whose findings are false. If so, retract "
                    "each import of this file, and move it back."
                )

    def _put_aside(self) -> Outcome:
        outcome, path = self._outcome, self._file.path
        report = "".join(f"{line}\n" for line in outcome.report_lines())
        self._claim.path_beside(path, "report.txt").write_text(report, "utf-8", "replace")
        self._require_unchanged()
        outcome.state = "failed" if outcome.reason else "done"
        outcome.path = self._claim.put_aside(outcome.state, path, self._file.signature) / path.name
        return outcome

    def _require_unchanged(self) -> None:
        if signature_of(self._file.path) != self._file.signature:
            raise ChangedError

    def _warn(self, message: str) -> None:
        self._outcome.warnings.append(self._without_folder(message))

    def _without_folder(self, message: str) -> str:
        return message.replace(f"{self._claim.folder}{os.sep}", "")


def _given_up(path: Path) -> UnreadableFileError:
    error = UnreadableFileError(
        f"The watcher crashed or was killed {MAX_ATTEMPTS} times in a row while it read this "
        "file. Try it with `cutcard import`."
    )
    # By its hash, the feed checks see when it is imported after all.
    with suppress(OSError), path.open("rb") as file:
        error.sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    return error
