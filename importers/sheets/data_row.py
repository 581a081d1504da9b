"""A row of data, with its cells under Cutcard's column names."""

from typing import Literal, NamedTuple

from importers.files.place import Place
from importers.reading import Cell
from importers.sheets.grid import text_of
from importers.sheets.layout import Fields, Layout

LeftOut = Literal["skipped", "total"]


class DataRow(NamedTuple):
    place: Place
    cells: list[Cell]  # As the file had them.
    fields: Fields
    problem: str | None  # What is wrong with the row as a whole.
    number: int = 0  # Among the file's rows of data, once they are stored.
    left_out: LeftOut | None = None  # Why it is not imported, if it is not.

    def text(self, column: str) -> str:
        """Return the column's cell as text, which is empty if the row has none."""
        return text_of(self.fields.get(column, ""))

    def with_problem(self, problem: str) -> "DataRow":
        """Return the row marked as broken. An earlier problem is kept."""
        return self._replace(problem=self.problem or problem)

    def align_right(self, layout: Layout) -> "DataRow":
        """Read a row with too many or too few cells again, with its last under the last column."""
        extra = layout.extra_cells(self.cells)
        cells = self.cells[extra:] if extra >= 0 else [*[""] * -extra, *self.cells]
        return self._replace(fields=layout.fields(cells))
