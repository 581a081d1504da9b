"""What became of a file in the inbox, and its report."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from service.imports.plans import Counts


@dataclass
class Outcome:
    """A file that was put in `done` or `failed`, or a file or folder that was left where it is."""

    path: Path  # Where it is now.
    source: str | None
    state: Literal["done", "failed", "left"] = "left"
    reason: str | None = None  # Why it is not done. If it was left, this quotes no file.
    error: Exception | None = None  # Behind the reason.
    counts: Counts = field(default_factory=Counts)
    imports: list[str] = field(default_factory=list)  # With those of interrupted attempts.
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    rejections: list[str] = field(default_factory=list)  # The first few.
    rejects: list[str] = field(default_factory=list)  # The names of the files with all of them.

    @property
    def counts_in_words(self) -> str:
        return ", ".join(f"{name}: {count:,}" for name, count in vars(self.counts).items())

    def report_lines(self) -> Iterator[str]:
        """Yield the lines of the report that is kept beside the file."""
        yield f"File: {self.path.name}"
        yield f"Source: {self.source}"
        yield f"Failed: {self.reason}" if self.reason else "Done."
        yield self.counts_in_words.capitalize()
        yield f"Imports: {', '.join(self.imports) or 'none, as nothing new was recorded'}"
        yield from (f"Warning: {warning}" for warning in self.warnings)
        yield from self.notes
        yield from (f"Rejected {rejection}" for rejection in self.rejections)
        if self.rejects:
            yield f"The rejected rows are in {', '.join(self.rejects)}."
            yield "Correct them, and then move them into the source's folder."
