"""The types that all readers share: the user's options, the items read, and a file's progress."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from decimal import Decimal
from typing import TYPE_CHECKING, Literal, NamedTuple

from msgspec import Struct

from domain.events import ImportContent, RowType
from domain.feeds.events import BalanceRow, OwnTotals
from domain.feeds.totals import ControlTotals
from domain.rounds.record import RoundRecord
from domain.rules import Ruleset
from domain.tags import Tags, tag_text
from domain.wallet import Transaction
from importers.files.place import Place
from importers.parsing.amounts import Mark
from importers.parsing.times import Order
from importers.rulesets.schedule import Schedule

if TYPE_CHECKING:  # Options only carries a mapping, for the readers in the layer above.
    from importers.mappings.mapping import Mapping

MAX_WARNINGS = 100
_SMALLEST_ROW_SIZE = 200  # Cells take room even when they hold little text.

Cell = str | Decimal | datetime


@dataclass(frozen=True)
class Options:
    """The user's options for reading a file. They override what the file itself says."""

    rules: Ruleset | Schedule | None = None
    source: str | None = None
    mapping: "Mapping | None" = field(default=None, hash=False)
    zone: tzinfo | None = None
    mark: Mark | None = None
    order: Order | None = None
    encoding: str | None = None
    currency: str | None = None  # For a file that names none. It overrides nothing.
    games: Sequence[str] = ()
    extract: bool = False  # The statement covers only some players or rounds.
    tags: Tags = field(default_factory=dict, hash=False)  # For every round.
    saved_source: str | None = None  # The name of the saved source that completed these.

    def in_words(self) -> dict[str, str]:
        """Return the options that were given, by their names on the command line."""
        given = {
            "saved source": self.saved_source,
            "ruleset": self.rules and self.rules.name,
            "source": self.source,
            "mapping": self.mapping and self.mapping.in_words(),
            "timezone": self.zone,
            "decimal-mark": self.mark,
            "date-order": self.order,
            "currency": self.currency,
            "game": ", ".join(self.games),
            "extract": self.extract and "yes",
            "tag": tag_text(self.tags),
        }
        return {option: str(value) for option, value in given.items() if value}

    def rules_for(self, record: RoundRecord) -> Ruleset | None:
        """Return the rules that the user chose for this round, if any. Raises ValidationError."""
        return self.rules.rules_for(record) if isinstance(self.rules, Schedule) else self.rules


class Rows(NamedTuple):
    """Rows of a sheet as the file had them, with what it takes to save them for --rejects."""

    header: Sequence[Cell]
    rows: Sequence[Sequence[Cell]]
    delimiter: str
    mark: Mark | None


def characters_in(cells: Sequence[Cell]) -> int:
    return sum(len(cell) for cell in cells if type(cell) is str)


def _size_of(as_sent: str | Rows) -> int:
    """Return roughly how much memory the text or rows take, in characters."""
    if isinstance(as_sent, str):
        return len(as_sent)
    return sum(max(characters_in(row), _SMALLEST_ROW_SIZE) for row in as_sent.rows)


class UnreadRow(NamedTuple):
    """What is known of a wallet row that was rejected, or whose amounts are not final yet."""

    source: str
    round: str
    transactions: tuple[str, ...]
    type: RowType | None
    at: datetime | None


class ReadRound(Struct):
    """A round that was read, with its rules and its place in the file."""

    number: int  # Its order in the file.
    place: Place
    as_sent: str | Rows  # Kept for --rejects, in case it is rejected later.
    record: RoundRecord
    rules: Ruleset
    own_rules: bool  # The rules came from the file, and not from the user or Cutcard.
    server_seed: str | None = None  # Where the round's own record reveals it.

    @property
    def size(self) -> int:
        return _size_of(self.as_sent)


class ReadSeed(Struct, frozen=True):
    """A server's seed, and the commitment that it is said to open."""

    place: Place
    commitment: str
    seed: str
    source: str | None  # The supplier that paired them. None if Cutcard worked out the commitment.


class ReadTransaction(Struct):
    """A row of a wallet statement that was read."""

    place: Place
    as_sent: str | Rows
    transaction: Transaction
    game: str | None

    @property
    def size(self) -> int:
        return _size_of(self.as_sent)


class ReadTotals(Struct):
    """A row of a sheet of control totals that was read."""

    place: Place
    as_sent: Rows
    totals: ControlTotals


class OpenRow(Struct):
    """A statement's row for a round in progress. The round lacks it until it comes settled."""

    place: Place
    unread: Sequence[UnreadRow]


class Identity(NamedTuple):
    """What a round or row is known by, so that a rejected one is recognised once it is mended."""

    kind: Literal["round", "transaction"]
    id: str
    source: str | None = None
    player: str | None = None  # The first, if it is only a part of its round.


class Rejection(Struct):
    """A round or a row that cannot be recorded, and why."""

    place: Place
    as_sent: str | Rows
    problems: Sequence[tuple[str, str]]  # Each has the field, if one is to blame, and the cause.
    unread: Sequence[UnreadRow] = ()
    round: str = ""
    identity: Identity | None = None  # None if its id could not be read.

    @property
    def causes(self) -> str:
        return "; ".join(f"{name}: {cause}" if name else cause for name, cause in self.problems)

    def __str__(self) -> str:
        rows = 1 if isinstance(self.as_sent, str) else len(self.as_sent.rows)
        its_round = f"round {self.round[:50]}" if self.round else "its round"
        whole = f" (with all {rows} rows of {its_round})" if rows > 1 else ""
        return f"{self.place}: {self.causes}{whole}"


Item = ReadRound | ReadSeed | ReadTransaction | ReadTotals | BalanceRow | OpenRow | Rejection


@dataclass
class Reading:
    """One file as it is being read. Its notes and counts are complete once `items` has ended."""

    name: str
    sha256: str
    on_warning: Callable[[str], None]
    holds: ImportContent = "rounds"
    options: Options = field(default_factory=Options)
    items: Iterator[Item] = field(default_factory=lambda: iter(()))
    read_as: dict[str, str] = field(default_factory=dict)  # Its form and options, in words.
    notes: dict[str, None] = field(default_factory=dict)  # What was assumed, in sentences.
    place: Place | None = None  # Of the row or round that is being read.
    share: float = 0  # Of the file that has been read, from 0 to 1.
    skipped: int = 0  # Rows that were left out on purpose, such as those of other games.
    # For each source, the period of which a statement has every transaction.
    covers: dict[str, tuple[datetime, datetime]] = field(default_factory=dict)
    own_totals: OwnTotals | None = None  # If it is a sheet with a row of totals.
    _warned: set[str] = field(default_factory=set)

    def warn(self, message: str) -> None:
        """Give a warning with the current place, unless the same one was given before."""
        if message not in self._warned and len(self._warned) < MAX_WARNINGS:
            self._warned.add(message)
            self.on_warning(f"{self.name}{f', {self.place}' if self.place else ''}: {message}.")

    def leave_out_mapping(self) -> None:
        """Say that the file is read without the mapping, which is for another kind of file."""
        self.read_as["mapping"] = "not used, since it describes another kind of file"
        self.note("A file that the mapping does not describe was read without it.")

    def note(self, sentence: str) -> None:
        """Record an assumption, for the summary to state once."""
        self.notes[sentence] = None
