"""The tables of disputes, and of the rounds in each."""

from sqlalchemy import BigInteger, Column, Index, Integer, MetaData, Table

from projections.db.columns import Position, Text
from projections.db.tables import key_column

METADATA = MetaData()

DISPUTES = Table(
    "disputes",
    METADATA,
    key_column("position", Position),
    Column("id", Text, nullable=False, unique=True),
    Column("player", Text, nullable=False, index=True),
    Column("owner", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("rounds", Integer, nullable=False),
    Column("received_us", BigInteger, nullable=False, index=True),
    Column("acknowledge_by_us", BigInteger, nullable=False),
    Column("decide_by_us", BigInteger, nullable=False),
    Column("acknowledged_us", BigInteger),
    Column("decided_us", BigInteger),
    Column("next_us", BigInteger, index=True),  # The next deadline, until it is decided.
)

DISPUTED = Table(
    "disputed",
    METADATA,
    key_column("position", Position),  # The dispute's.
    key_column("source", Text),
    key_column("round", Text),
    Index("ix_disputed_round", "round"),
)
