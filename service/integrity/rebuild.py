"""Rebuild the views from the journal, and its stored hashes if they are damaged."""

from collections.abc import Collection
from contextlib import ExitStack

from domain.progress import Progress
from projections.runner.views import Views
from service.core.home import Home
from service.integrity.derive import derive_in_order
from service.integrity.sliced import Crew, rebuild_in_slices, try_slices, warn_of_detour


def rebuild(home: Home, progress: Progress | None = None, crew: Crew | None = None) -> None:
    """Rebuild all the views. The old stay until the new are whole, so damage cannot cost them."""
    with ExitStack() as stack:
        outcome = try_slices(stack, rebuild_in_slices(home, crew or Crew(), progress))
    if isinstance(outcome, Exception):
        _rebuild_in_order(home, progress, outcome)
    home.views.catch_up(progress)  # With what was recorded meanwhile.


def _rebuild_in_order(home: Home, progress: Progress | None, failure: Exception) -> None:
    with derive_in_order(home, progress=progress) as fresh:
        fresh.seal.require_sound()
        if fresh.seal.hashes_are_damaged:
            home.journal.restore_hashes()
        Views(fresh.views.store, home.journal).catch_up(progress)  # This proves what it reads.
        home.views.replace_with(fresh.file)
        if not fresh.seal.hashes_are_damaged:
            warn_of_detour(failure)


def rebuild_only(home: Home, names: Collection[str], progress: Progress | None = None) -> None:
    """Rebuild the named projections, proving each event as it is read, and leave the others."""
    home.views.rebuild(names, progress)
    home.views.catch_up(progress)
