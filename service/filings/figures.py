"""Name the figures of a report, so that two editions of it can be compared."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from decimal import MAX_PREC, Context, Decimal
from hashlib import sha256, shake_256
from itertools import islice
from typing import NamedTuple

from domain.filings import Figure, Figures
from domain.money import Currency, has_usual_digits
from domain.words import counted
from importers.reading import Cell
from importers.sheets.grid import text_of
from service.reports.definition import Body
from service.reports.downloads import Row

EXACT = Context(prec=MAX_PREC)  # For sums, which the usual context would round.

_ROW_HASH_BYTES = 256  # Short hashes could be chosen to add up to a given sum.
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")


class FigureName(NamedTuple):
    part: str  # The title of its table.
    row: str
    column: str


Totals = Mapping[FigureName, Cell]


class Change(NamedTuple):
    """A figure in two editions of a report. It is an empty text in one that lacks it."""

    name: FigureName
    old: Cell
    new: Cell

    @property
    def is_real(self) -> bool:
        return text_of(self.old) != text_of(self.new)

    @property
    def amount(self) -> Decimal | None:
        """The new less the old, unless either is text."""
        old, new = (Decimal(0) if cell == "" else cell for cell in (self.old, self.new))
        if isinstance(old, Decimal) and isinstance(new, Decimal):
            return EXACT.subtract(new, old)
        return None


def split_row(columns: Sequence[str], row: Row) -> tuple[str, dict[str, Cell]]:
    """Return a row's name, which is its cells before the first number, and the rest by column."""
    numbers = (place for place, cell in enumerate(row) if isinstance(cell, Decimal))
    first = next(numbers, len(row) - 1)
    name = ", ".join(text_of(cell) for cell in row[:first] if cell)
    if "Currency" in columns and isinstance(row[first], Decimal):
        # One code can come with several numbers of decimals, and each has its own rows.
        amounts = (text_of(cell) for cell in row[first:] if isinstance(cell, Decimal))
        digits = max(len(amount.partition(".")[2]) for amount in amounts)
        if not has_usual_digits(Currency(text_of(row[columns.index("Currency")]), digits)):
            name += f" with {counted(digits, 'decimal')}"
    return name, dict(zip(columns[first:], row[first:], strict=True))


def totals_of(body: Body) -> Totals:
    totals: dict[FigureName, Cell] = {}
    for section in body.sections:
        seen: Counter[str] = Counter()
        for row in section.totals:
            name, cells = split_row(section.total_columns, row)
            seen[name] += 1
            if seen[name] > 1:
                name = f"{name} ({seen[name]})"
            totals |= {FigureName(section.title, name, key): cell for key, cell in cells.items()}
    return totals


def totals_in(figures: Figures) -> Totals:
    """Return the totals that an event holds."""
    return {
        FigureName(each.part, each.row, each.column): as_cell(each.value) for each in figures.totals
    }


def as_cell(value: str) -> Cell:
    """Read back a figure that was kept as text."""
    return Decimal(value) if _NUMBER.fullmatch(value) else value


def figures_of(body: Body, most_rows: int | None = None) -> Figures:
    """Return a report's figures as an event holds them. This reads its rows, up to `most_rows`.

    The rows' hashes are added up, since their order changes when a file is imported again.
    """
    hashes = count = 0
    rows = ([each.title, *map(text_of, row)] for each in body.sections for row in each.rows)
    for row in islice(rows, most_rows):
        hashes += int.from_bytes(shake_256(json.dumps(row).encode()).digest(_ROW_HASH_BYTES))
        count += 1
    totals = tuple(Figure(*name, text_of(cell)) for name, cell in totals_of(body).items())
    return Figures(totals, count, sha256(f"{hashes:x}".encode()).hexdigest())


def side_by_side(old: Totals, new: Totals) -> Iterator[Change]:
    """Yield each figure that either edition has, whether it has changed or not."""
    return (Change(name, old.get(name, ""), new.get(name, "")) for name in {**old, **new})


def changes_between(old: Totals, new: Totals) -> list[Change]:
    return [change for change in side_by_side(old, new) if change.is_real]


def digest_of(totals: Totals) -> str:
    """Return a digest of some totals. A form sends it back, to show what its page had."""
    lines = [[*name, text_of(cell)] for name, cell in totals.items()]
    return sha256(json.dumps(lines).encode()).hexdigest()
