"""What the `plan_*` modules share: the store that they read, and the plan that they return."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from domain.events import Origin
from domain.rules import Ruleset
from domain.streams import Entry
from domain.wallet import Transaction
from importers.files.place import Place
from importers.reading import Rejection
from journal.growing_rounds import GrowingRounds
from journal.journal import EventTypes
from journal.round_versions import Streams

# A wrong mapping can give every row one id, and each version is compared with all before it.
MAX_VERSIONS = 50
TOO_MANY_VERSIONS = (
    f"this id has come with more than the limit of {MAX_VERSIONS} different contents"
)


class ImportStore(Streams, Protocol):
    """What an import plans against and writes to: the journal, or a dry run of it."""

    @property
    def growing_rounds(self) -> GrowingRounds | None: ...

    def last_position(self) -> int: ...

    def version_of(self, stream: str) -> int: ...

    def in_portions(self, streams: Sequence[str]) -> Iterator[list[str]]: ...

    def append(
        self, entries: Sequence[Entry], after: int | None = None, conflicts_with: EventTypes = ()
    ) -> None: ...

    def adoption_of(self, rules: Ruleset) -> list[Entry]: ...


@dataclass
class Counts:
    """How many of an import's items met each outcome."""

    recorded: int = 0
    duplicates: int = 0
    conflicts: int = 0
    rejected: int = 0
    skipped: int = 0

    def add(self, other: "Counts") -> None:
        for name, count in vars(other).items():
            setattr(self, name, getattr(self, name) + count)


@dataclass
class Plan:
    """The entries that a batch of an import would record, and what to report if they commit."""

    entries: list[Entry] = field(default_factory=list)
    # Where the journal ended, if a retraction since then could have ended a round that gets a part.
    planned_at: int | None = None
    counts: Counts = field(default_factory=Counts)
    rejections: list[Rejection] = field(default_factory=list)
    # The rounds to report on: each one's number in the file, source and id.
    rounds_to_report: list[tuple[int, str, str]] = field(default_factory=list)
    # The source and id of each conflicting wallet row that names no round.
    contested_cashier_rows: list[tuple[str, str]] = field(default_factory=list)
    rows: list[Transaction] = field(default_factory=list)  # Of a statement, duplicates too.
    revealed_commitments: list[str] = field(default_factory=list)  # Of the new seeds.
    duplicates_under_other_rules: int = 0  # Rounds that were first recorded under another ruleset.
    duplicates_without_seeds: int = 0  # Duplicates of rounds that were recorded without seeds.
    duplicates_with_other_tags: int = 0  # Records whose players were recorded with other tags.
    conflicts_with_other_tags: int = 0
    restated_totals: int = 0  # Control totals that take the place of others.
    outdated_totals: int = 0  # Those that came again after others took their place.
    first_repeated_row: Place | None = None  # The first wallet row that its own file has twice.
    rests_on: set[str] = field(default_factory=set)  # The imports that first recorded its rows.


def origin_at(place: Place, import_id: str) -> Origin:
    """Return the stored form of a place in an import's file."""
    return Origin(import_id, place.line, place.sheet, place.item)
