"""What an auditor asks a pack to cover."""

from typing import NamedTuple

from sqlalchemy import ColumnElement

from domain.events import Book
from domain.tags import Tags
from projections.db.reading import within
from projections.rounds.tables import ROUNDS
from projections.rounds.tags import round_has_tags
from service.core.periods import Days


class PackRequest(NamedTuple):
    days: Days
    book: Book
    tags: Tags
    seed: str
    sample_size: int

    @property
    def covers(self) -> list[ColumnElement[bool]]:
        """The conditions that a row of `rounds` meets if the pack covers it."""
        return [
            within(ROUNDS.c.at_us, self.days.period),
            ROUNDS.c.book == self.book,
            round_has_tags(ROUNDS.c.tags, self.tags),
        ]
