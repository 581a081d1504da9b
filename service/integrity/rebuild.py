"""Rebuild the views from the journal, and its stored hashes if they are damaged."""

from collections.abc import Collection

from domain.progress import Progress
from projections.runner.views import Views
from service.core.home import Home
from service.integrity.derive import derive


def rebuild(home: Home, progress: Progress | None = None, workers: int | None = None) -> None:
    """Rebuild all the views. The old stay until the new are whole, so damage cannot cost them."""
    with derive(home, workers=workers, progress=progress) as fresh:
        fresh.seal.require_sound()
        if fresh.seal.hashes_are_damaged:
            home.journal.restore_hashes()
        Views(fresh.views.store, home.journal).catch_up(progress)  # This proves what it reads.
        home.views.replace_with(fresh.file)
    home.views.catch_up(progress)  # With what was recorded meanwhile.


def rebuild_only(home: Home, names: Collection[str], progress: Progress | None = None) -> None:
    """Rebuild the named projections, proving each event as it is read, and leave the others."""
    home.views.rebuild(names, progress)
    home.views.catch_up(progress)
