"""A row of a sheet, with its cells under our names."""

from typing import NamedTuple

from importers.files.place import Place
from importers.reading import Cell
from importers.sheets.grid import text_of
from importers.sheets.layout import Fields


class Line(NamedTuple):
    place: Place
    cells: list[Cell]  # As the file had them.
    fields: Fields
    problem: str | None  # With the row as a whole.
    number: int = 0  # Among the file's rows.

    def text(self, column: str) -> str:
        return text_of(self.fields.get(column, ""))
