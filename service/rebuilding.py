"""Derive the views afresh from the journal."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from domain.errors import CutcardError
from projections.views import Progress, Views
from service.home import VIEWS_FILE, Home, scratch_folder, storage_errors


@contextmanager
def scratch_views(home: Home) -> Iterator[Views]:
    """Empty views of the home's journal, in a temporary folder."""
    with (
        scratch_folder() as folder,
        storage_errors(home.path, views=folder),
        closing(Views(folder / VIEWS_FILE, home.journal)) as views,
    ):
        views.catch_up(stop=0)
        yield views


def rebuild(home: Home, progress: Progress | None = None) -> None:
    """The old views stay until the new are whole, so a damaged journal cannot cost them."""
    with scratch_views(home) as fresh:
        fresh.catch_up(progress)
        try:
            home.views.replace_with(fresh)
        except sqlite3.Error as error:
            raise CutcardError(f"Cannot use {home.path / VIEWS_FILE}: {error}.") from None
