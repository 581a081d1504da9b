"""The place of a round or a row in its file."""

from typing import NamedTuple

from domain.events import Origin


class Place(NamedTuple):
    line: int  # Or the row of a worksheet.
    sheet: str | None = None
    item: int | None = None  # Counted from 1, in JSON or XML, where a line may hold several.

    @classmethod
    def of(cls, origin: Origin) -> "Place":
        return cls(origin.line, origin.sheet, origin.item)

    def __str__(self) -> str:
        if self.sheet is not None:
            return f"sheet {self.sheet}, row {self.line}"
        return f"line {self.line}" + (f", item {self.item}" if self.item else "")
