"""Derive afresh what is derived: the views, and the stored hashes if they are damaged."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from domain.errors import CutcardError
from domain.progress import Progress
from journal.reader import Reader
from projections.views import Views
from service.home import VIEWS_FILE, Home, scratch_folder, storage_errors
from service.sealing import check_seal


@contextmanager
def scratch_views(home: Home, journal: Reader) -> Iterator[Views]:
    """Empty views of the home's journal, in a temporary folder."""
    with (
        scratch_folder() as folder,
        storage_errors(home.path, views=folder),
        closing(Views(folder / VIEWS_FILE, journal)) as views,
    ):
        views.catch_up(stop=0)
        yield views


def rebuild(home: Home, progress: Progress | None = None) -> None:
    """The old views stay until the new are whole, so a damaged journal cannot cost them."""
    seal = check_seal(home, progress=progress)
    seal.require_sound()
    if seal.hashes_are_damaged:
        home.journal.restore_hashes()
    with scratch_views(home, home.journal.audited(seal.sound)) as fresh:
        fresh.catch_up(progress)
        try:
            home.views.replace_with(fresh)
        except sqlite3.Error as error:
            raise CutcardError(f"Cannot use {home.path / VIEWS_FILE}: {error}.") from None
