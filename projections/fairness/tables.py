"""The tables of the fairness monitors, and the values that they store as JSON."""

from msgspec import Struct
from sqlalchemy import BigInteger, Column, Index, Integer, MetaData, Table

from projections.db.columns import Position, Text
from projections.db.tables import key_column


class Moment(Struct, array_like=True):
    """A round, and when it was played."""

    round: str
    at_us: int
    is_timed: bool  # If not, `at_us` is when it was recorded.


class Block(Struct):
    """The rounds since the monitor last looked at its tests."""

    positions: list[int] = []
    first: Moment | None = None  # The first since any restart.
    keeps_digests: bool = False  # Of any of them. If so, it ends with a snapshot.


class Closing(Struct, array_like=True):
    """The closing of an alarm, as far as it bears on its monitor."""

    position: int
    tested_to: int  # The monitor restarts at the first round that ended after this position.
    number: int  # The monitor's until then.
    at_us: int


METADATA = MetaData()

# One for each table and ruleset, in each source and book.
MONITORS = Table(
    "monitors",
    METADATA,
    key_column("id", Integer),
    Column("key", Text, nullable=False, unique=True),
    Column("book", Text, nullable=False),
    # Where its last alarm was closed, or else where its first round ended, and its number in its
    # book by that. Null while there is neither.
    Column("began_at", Position),
    Column("number", Integer),
    Column("source", Text, nullable=False),
    Column("table_name", Text),
    Column("ruleset", Text, nullable=False),  # Its digest.
    Column("alarms", Integer, nullable=False, index=True),
    Column("closings", Text, index=True),  # Each `Closing`, in order. Null if there is none.
    *(Column(name, Text, nullable=False) for name in ("results", "block", "state")),
    Index("ix_monitors_table", "source", "table_name"),
    Index("ix_monitors_rank", "book", "number", "began_at"),
)

MONITOR_BLOCKS = Table(
    "monitor_blocks",
    METADATA,
    key_column("monitor", Integer),
    key_column("block", Integer),
    Column("reach", Position, nullable=False),  # Where its last round ended.
    Column("first", Text, nullable=False),
    Column("last", Text, nullable=False),
    # The money is since the monitor began, and the totals are since its last restart.
    *(Column(name, Text, nullable=False) for name in ("money", "totals", "positions")),
    *(Column(name, Text) for name in ("results", "state")),  # A snapshot, now and then.
)

MONITOR_SHOES = Table(
    "monitor_shoes",
    METADATA,
    key_column("monitor", Integer),
    key_column("shoe", Text),
    key_column("block", Integer),
    Column("cards", Text, nullable=False),
    sqlite_with_rowid=False,
)

MONITOR_DAYS = Table(
    "monitor_days",
    METADATA,
    key_column("monitor", Integer),
    key_column("block", Integer),
    key_column("day_us", BigInteger),
    Column("money", Text, nullable=False),
    sqlite_with_rowid=False,
)

# Of the rounds that came in parts or have many players, so that they need not be read again.
ROUND_DIGESTS = Table(
    "round_digests",
    METADATA,
    key_column("position", Position),
    Column("digest", Text, nullable=False),
)

# The backlog of corrections: monitors to rewind to a position, and rounds to feed them
# again. Both are empty once the views are current.
STALE_MONITORS = Table(
    "stale_monitors",
    METADATA,
    key_column("key", Text),
    Column("since", Position, nullable=False),
    Column("is_due", Integer, nullable=False),  # 1 once its table has gone on to another round.
)

ROUNDS_TO_RETEST = Table(
    "rounds_to_retest",
    METADATA,
    key_column("position", Position),
    Column("key", Text, nullable=False),  # Its monitor's.
)
