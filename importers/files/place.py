"""Where in its file a round or a row stands."""

from typing import NamedTuple

from domain.events import Origin


class Place(NamedTuple):
    line: int
    sheet: str | None = None
    item: int | None = None

    @classmethod
    def of(cls, origin: Origin) -> "Place":
        return cls(origin.line, origin.sheet, origin.item)

    def __str__(self) -> str:
        if self.sheet is not None:
            return f"sheet {self.sheet}, row {self.line}"
        return f"line {self.line}" + (f", item {self.item}" if self.item else "")
