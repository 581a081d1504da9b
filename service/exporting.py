"""Write recorded rounds out as round history."""

from collections.abc import Iterator
from typing import Any

from domain.events import Book, RoundOpened
from domain.fold import fold
from domain.progress import Progress
from importers.history import history_json
from service.home import Home


def export(
    home: Home, book: Book | None = None, conflicts: bool = False, progress: Progress | None = None
) -> Iterator[dict[str, Any]]:
    """The rounds that stand, in the order recorded; or else the versions that contest them."""
    for position, entries in home.journal.each_of(RoundOpened):
        wanted = {
            entry.originator_id: opened
            for entry in entries
            if isinstance(opened := entry.event, RoundOpened)
            and book in (None, opened.book)
            and bool(opened.contests) == conflicts
        }
        events = home.journal.read_many(list(wanted))
        for stream, opened in wanted.items():
            yield history_json(fold(events[stream]), home.journal.ruleset(opened.ruleset))
        if progress:
            progress(position, home.journal.last_position())
