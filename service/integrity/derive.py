"""Check the seal and derive fresh views from the sealed events, for `verify` and `rebuild`.

The two go on side by side, so the views are made from events that are not yet proved. They are
kept only if the audit then passes every one. If not, they are made again from those that it did.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from domain.progress import Progress
from journal.audit import Audit
from projections.db.sqlite import ViewsFile
from projections.runner.views import Views
from service.core.home import Home, scratch_folder
from service.core.stores import VIEWS_FILE, storage_errors
from service.core.workers import workers_for
from service.integrity.seal import SealCheck, check_seal_by
from service.integrity.trusted_inputs import NO_TRUSTED_INPUTS, TrustedInputs
from service.integrity.worker_tasks import derive_with_a_worker

EVENTS_WORTH_A_PROCESS = 100_000


@dataclass
class Derived:
    """The result of the audit, and fresh views in a scratch file."""

    seal: SealCheck
    file: Path
    views: Views  # Of sound events only. Catch them up before reading them.


@contextmanager
def derive(
    home: Home,
    trusted: TrustedInputs = NO_TRUSTED_INPUTS,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Iterator[Derived]:
    """Audit the journal and derive views from it. They are deleted after the block."""
    with (
        scratch_folder() as folder,
        storage_errors(home.path, views=folder),
        closing(ViewsFile(folder / VIEWS_FILE, is_scratch=True)) as file,
    ):
        attempt = _Attempt(home, file, workers, progress)
        seal = check_seal_by(attempt.run_audit, home, trusted)
        is_broken = seal.problems or seal.hashes_are_damaged
        views = Views(file, home.journal.reader_trusting(seal.sound) if is_broken else home.journal)
        if attempt.derived is None or attempt.derived > seal.sound:
            file.discard()
            views.catch_up(stop=0)
        yield Derived(seal, file.path, views)


class _Attempt:
    """One pass that audits the events and projects them as it goes."""

    def __init__(
        self, home: Home, file: ViewsFile, workers: int | None, progress: Progress | None
    ) -> None:
        self.derived: int | None = None  # How many events the file holds, if it is whole.
        self._home = home
        self._file = file
        self._workers = workers
        self._progress = progress

    def run_audit(self, sizes: set[int]) -> Audit:
        # An event that was tampered with can raise anything. The audit then says what is wrong,
        # and an error that has another cause comes again when the views are made from the start.
        journal = self._home.journal
        with suppress(Exception):
            size = journal.last_position()
            if workers_for(self._workers, size > EVENTS_WORTH_A_PROCESS) > 1:
                audit = derive_with_a_worker(self._home, self._file, size, sizes, self._progress)
                self.derived = size
                return audit
        self._file.discard()
        auditor = journal.auditor(sizes)
        try:
            views = Views(self._file, journal.reader_following(auditor.rows_between))
            views.catch_up(self._progress, stop=auditor.head.size)
            self.derived = auditor.head.size
        except Exception:
            auditor = journal.auditor(sizes)  # One that was cut off would report damage.
        return auditor.finish(self._progress)
