"""The tables of adjustments and their lines."""

from sqlalchemy import BigInteger, Boolean, Column, Integer, MetaData, Table, literal_column

from projections.db.columns import Digits, Position, Text
from projections.db.tables import key_column, partial_index

METADATA = MetaData()

ADJUSTMENTS = Table(
    "adjustments",
    METADATA,
    key_column("position", Position),
    Column("id", Text, nullable=False, unique=True),
    Column("state", Text, nullable=False, index=True),
    Column("incident", Text, index=True),
    Column("reverses", Text, index=True),
    Column("lines", Integer, nullable=False),
    Column("totals", Text, nullable=False),  # As JSON.
    Column("proposed_by", Text, nullable=False),
    Column("proposed_us", BigInteger, nullable=False),
    Column("answered_by", Text),
    Column("answered_us", BigInteger),
)

LINES = Table(
    "lines",
    METADATA,
    key_column("position", Position),
    Column("id", Text, nullable=False),
    Column("adjustment", Text, nullable=False, index=True),
    Column("reverses", Position),  # Another line.
    Column("state", Text, nullable=False),  # The adjustment's.
    Column("source", Text, nullable=False),
    Column("round", Text, nullable=False, index=True),
    Column("finding", Text, nullable=False),
    Column("corrects", Text, nullable=False),
    Column("player", Text, nullable=False),
    Column("currency", Text, nullable=False),
    Column("digits", Digits, nullable=False),
    Column("amount", BigInteger, nullable=False),
    Column("by_hand", Boolean, nullable=False),
    Column("earlier_rows", Text, nullable=False),  # As JSON.
    # The line's `replay.wallet.payments.Payment`. All three are 0 until it is approved.
    *(Column(name, BigInteger, nullable=False) for name in ("moved", "unpaid", "ids_used")),
    partial_index(
        "ix_lines_unpaid", "adjustment", "currency", "digits", "unpaid", where="unpaid != 0"
    ),
)

IS_UNPAID = LINES.c.unpaid != literal_column("0")
