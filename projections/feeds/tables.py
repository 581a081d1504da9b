"""The tables of the feed checks. Each holds only what is in force."""

from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, MetaData, Table

from projections.db.columns import Digits, Position, Text, Total
from projections.db.tables import RUNNING, key_column, partial_index

METADATA = MetaData()

# A supplier's control totals. Of those in one stream, the last is the one that is compared.
CONTROL_TOTALS = Table(
    "control_totals",
    METADATA,
    key_column("position", Position),
    Column("import_id", Text, nullable=False, index=True),
    Column("stream", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("start_us", BigInteger, nullable=False),
    Column("end_us", BigInteger, nullable=False),
    Column("table_name", Text),
    Column("currency", Text, nullable=False),
    Column("digits", Digits, nullable=False),
    *(Column(name, BigInteger, nullable=False) for name in ("rounds", "staked", "paid")),
)

# The files that may meet a due time, or that have their own totals.
FILES = Table(
    "received_files",
    METADATA,
    key_column("position", Position),
    Column("import_id", Text, index=True),
    Column("source", Text, nullable=False),
    Column("file", Text, nullable=False),
    Column("sha256", Text, nullable=False),
    Column("holds", Text),
    Column("at_us", BigInteger, nullable=False),
    Column("first_us", BigInteger),  # The earliest and latest times in it.
    Column("last_us", BigInteger),
    Column("due_from", Text, index=True),
    Column("own_totals", Text),  # As JSON.
    partial_index("ix_received_files_totals", "position", where="own_totals IS NOT NULL"),
)

# Each rejected row. Number 0 is a file that could not be read, or rows that were only counted.
REJECTIONS = Table(
    "rejections",
    METADATA,
    key_column("position", Position),
    key_column("number", Integer),
    Column("import_id", Text, index=True),
    Column("source", Text, nullable=False),
    Column("file", Text, nullable=False),
    Column("sha256", Text, nullable=False),
    Column("at_us", BigInteger, nullable=False),
    Column("items", BigInteger, nullable=False),  # Of its file.
    Column("unreadable", Text),
    Column("count", BigInteger, nullable=False),
    Column("place", Text),
    Column("field", Text),
    Column("key", Text),  # What mends it: its id, or else the digest of its reason.
    Column("has_id", Boolean, nullable=False),
    Column("player", Text),
    Column("mended_by", Text),  # The import, or empty for a file that added nothing.
    *(
        partial_index(f"ix_rejections_open_{name}", name, where="mended_by IS NULL")
        for name in ("key", "file", "sha256")
    ),
    Index("ix_rejections_source", "source"),
    info=RUNNING,
)

ACCOUNT = ("source", "player", "currency", "digits")


def _account_columns() -> list[Column[object]]:
    return [key_column(name, Digits if name == "digits" else Text) for name in ACCOUNT]


# The rows of statements with a running balance. A row that came with other figures is here twice.
BALANCE_ROWS = Table(
    "balance_rows",
    METADATA,
    *_account_columns(),
    key_column("at_us", BigInteger),
    key_column("position", Position),
    Column("import_id", Text, nullable=False, index=True),
    Column("is_extract", Boolean, nullable=False),
    Column("id", Text, nullable=False),
    Column("change", BigInteger),
    Column("balance", BigInteger),
    Column("bet", BigInteger, nullable=False),
    Column("closing", Total),  # The account's balance after all its rows of this time, if known.
    Column("closing_in_cash", Total),  # The same, if bonus rows do not move it.
    sqlite_with_rowid=False,
    info=RUNNING,
)

BALANCE_FAULTS = Table(
    "balance_faults",
    METADATA,
    *_account_columns(),
    key_column("at_us", BigInteger),
    key_column("id", Text),  # Of the row.
    key_column("state", Text),
    key_column("basis", Text),  # A `replay.running_balance.Basis`.
    Column("stated", Total, nullable=False),
    Column("expected", Total, nullable=False),
    Index("ix_balance_faults_basis", "source", "basis"),
    sqlite_with_rowid=False,
    info=RUNNING,
)

ACCEPTED = Table(
    "accepted_feed_problems",
    METADATA,
    key_column("position", Position),
    Column("source", Text, nullable=False),
    Column("check_name", Text, nullable=False),
    Column("by", Text, nullable=False),
    Column("at_us", BigInteger, nullable=False),
    Column("reason", Text, nullable=False),
    Column("problems", Text, nullable=False),  # Their ids, between spaces.
)
