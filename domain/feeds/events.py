"""The events of saved sources, and those that show whether a source's files are complete.

Their fields are the stored format (docs/journal.md).
"""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from domain.casework.events import StaffEvent
from domain.events import (
    Digits,
    Event,
    ImportContent,
    Origin,
    Time,
    TimeCovered,
    TransactionRejected,
    WalletRowRecorded,
)
from domain.tags import tags_from

FeedCheckName = Literal["totals", "sequence", "balance", "arrival", "rejected"]
RoundNumbers = Literal["count-up", "unordered"]
Nonces = Literal["own", "shared"]  # Whether other games use a seed's nonces too.
Figure = Annotated[str, Meta(pattern=r"\A-?[0-9]{1,40}(\.[0-9]{1,40})?\Z")]  # In major units.


class _Part(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """A value within an event. Fields that have their default are not stored."""


# A source's stream


class RulesEntry(_Part, frozen=True):
    """A ruleset, and in a schedule the table and the time from which it applies."""

    ruleset: str  # The digest.
    table: str | None = None
    start: Time | None = None


class SavedRules(_Part, frozen=True):
    """A ruleset, which has one entry, or a schedule of rulesets."""

    name: str
    entries: Annotated[tuple[RulesEntry, ...], Meta(min_length=1)]
    is_schedule: bool = False


class SavedMapping(_Part, frozen=True):
    name: str  # Of its file.
    toml: str


class SourceSettings(_Part, frozen=True):
    """How a source's files are read, and what is expected of them. Each is named as its option."""

    source: str | None = None  # To record them under, if that is not the saved source's own name.
    ruleset: SavedRules | None = None
    mapping: SavedMapping | None = None
    timezone: str | None = None
    decimal_mark: Literal["point", "comma"] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    encoding: str | None = None
    currency: str | None = None
    game: tuple[str, ...] = ()
    extract: bool = False
    due: tuple[str, ...] = ()  # As `domain.feeds.due_times` reads them.
    round_numbers: RoundNumbers | None = None
    nonces: Nonces | None = None


class SourceSaved(StaffEvent, frozen=True):
    """All of a source's settings from now on."""

    settings: SourceSettings


class TaggedSourceSettings(SourceSettings, frozen=True):
    tag: str = ""  # For all of its rounds, as `domain.tags.tag_text` writes them.


def tags_in(settings: SourceSettings) -> dict[str, str]:
    return tags_from(settings.tag) if isinstance(settings, TaggedSourceSettings) else {}


class TaggedSourceSaved(SourceSaved, frozen=True):
    """All the settings from now on of a source that has tags."""

    settings: TaggedSourceSettings


class SourceRemoved(StaffEvent, frozen=True):
    """The source has no settings from now on, and no more of its files are due."""


# The stream of one period's control totals


class TotalsStated(Event, frozen=True):
    """What a supplier says was played in one currency, from `start` until just before `end`."""

    source: str
    start: Time
    end: Time
    currency: str
    digits: Digits
    rounds: int
    staked: int
    paid: int
    origin: Origin
    table: str | None = None  # None for all tables together.

    @property
    def imports(self) -> tuple[str, ...]:
        return (self.origin.import_id,)


# The stream of one row's balance


class BalanceRow(_Part, frozen=True):
    """A statement's row with the balance after it. It may be of a game that was not imported."""

    source: str
    player: str
    currency: str
    digits: Digits
    at: Time
    id: str  # Its type and its transaction's id.
    change: int | None = None  # To the balance. None if the row does not show it.
    balance: int | None = None
    bet: int = 0  # How much of the change is a bet.


class BalanceStated(Event, frozen=True):
    """A row of a statement with a running balance. Each account's are recorded oldest first."""

    import_id: str
    row: BalanceRow
    is_extract: bool = False  # Rows around it were left out on purpose.

    @property
    def imports(self) -> tuple[str, ...]:
        return (self.import_id,)


# A file's stream


class RejectedRow(_Part, frozen=True):
    """A round or row that could not be read. It quotes nothing of the file but its ids."""

    place: str
    field: str = ""  # The first that was wrong.
    id: str = ""  # Such as "round r-1". Empty if it could not be read.
    source: str | None = None  # If the row names another than its file's.
    player: str | None = None  # The first, in a round that comes in parts.
    reason: str = ""  # Without an id, a digest of its `rejected_because`.


class OwnTotals(_Part, frozen=True):
    """A sheet's own row of totals, compared with its rows. Of several, the last that differs."""

    place: str
    stated: dict[str, Figure]  # By column.
    found: dict[str, Figure]
    others_differ: int = 0  # How many more of its rows of totals differ.


class FileReceived(Event, frozen=True):
    """What a file or a posted batch shows of its feed, apart from the rounds and rows it brought.

    It is recorded at the end of the file, and only if one of the feed checks needs it.
    """

    source: str
    file: str
    sha256: str
    at: Time
    by: str | None = None
    import_id: str | None = None  # None if it added nothing.
    unreadable: str | None = None  # Why none of it could be read.
    holds: ImportContent | None = None
    items: int = 0  # Its rounds or rows, rejected ones included.
    period: tuple[Time, Time] | None = None  # The earliest and latest times in it.
    due_from: str | None = None  # The saved source whose due times it may meet.
    rejected: int = 0
    rejected_rows: tuple[RejectedRow, ...] = ()  # The first of those.
    # The earlier rejections that it closes: the position of each one's event, and its number there.
    mends: tuple[tuple[int, int], ...] = ()
    own_totals: OwnTotals | None = None

    @property
    def imports(self) -> tuple[str, ...]:
        return (self.import_id,) if self.import_id else ()


# The events that name in `imports` all that they rest on.
Retractable = (
    WalletRowRecorded
    | TransactionRejected
    | TimeCovered
    | TotalsStated
    | BalanceStated
    | FileReceived
)


# The stream of one check of one source


class FeedProblemsAccepted(StaffEvent, frozen=True):
    """Someone has looked into these problems, and they no longer fail their check."""

    source: str
    check: FeedCheckName
    reason: str
    problems: tuple[str, ...]  # Their ids, which change with their figures.
