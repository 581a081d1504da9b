"""Audit the seal and derive fresh views in order, in this process, and say what is damaged.

`verify` and `rebuild` come here when a home fails in slices (`service.integrity.sliced`). The audit
and the views go on side by side, so the views are made from events that are not yet proved. They
are kept only if the audit then passes every one, and else are made again from those that it did.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from domain.progress import Progress
from journal.audit import Audit
from projections.db.sqlite import ViewsFile
from projections.runner.views import Views
from service.core.home import Home, scratch_folder
from service.core.stores import VIEWS_FILE, storage_errors
from service.integrity.seal import SealCheck, check_seal_by
from service.integrity.trusted_inputs import NO_TRUSTED_INPUTS, TrustedInputs


@dataclass
class Derived:
    """The result of the audit, and fresh views in a scratch file."""

    seal: SealCheck
    file: Path
    views: Views  # Of sound events only. Catch them up before reading them.


@contextmanager
def derive_in_order(
    home: Home, trusted: TrustedInputs = NO_TRUSTED_INPUTS, progress: Progress | None = None
) -> Iterator[Derived]:
    """Audit the journal and derive views from it. They are deleted after the block."""
    derived: int | None = None  # How many events the file holds, if it is whole.

    def audit_and_project(sizes: set[int]) -> Audit:
        nonlocal derived
        auditor = home.journal.auditor(sizes)
        try:
            views = Views(file, home.journal.reader_following(auditor.rows_between))
            views.catch_up(progress, stop=auditor.head.size)
            derived = auditor.head.size
        except Exception:
            # An event that was tampered with can raise anything. The audit then says what is
            # wrong, and an error with another cause comes again when the views are made afresh.
            auditor = home.journal.auditor(sizes)  # One that was cut off would report damage.
        return auditor.finish(progress)

    with scratch_views_file(home) as file:
        seal = check_seal_by(audit_and_project, home, trusted)
        is_broken = seal.problems or seal.hashes_are_damaged
        views = Views(file, home.journal.reader_trusting(seal.sound) if is_broken else home.journal)
        if derived is None or derived > seal.sound:
            file.discard()
            views.catch_up(stop=0)
        yield Derived(seal, file.path, views)


@contextmanager
def scratch_views_file(home: Home) -> Iterator[ViewsFile]:
    """Make a file for views, in a folder of its own that is deleted after the block."""
    with (
        scratch_folder() as folder,
        storage_errors(home.path, views=folder),
        closing(ViewsFile(folder / VIEWS_FILE, is_scratch=True)) as file,
    ):
        yield file
