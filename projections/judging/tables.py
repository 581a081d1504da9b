"""The tables that the planner keeps, to find the rounds that an event bears on."""

from sqlalchemy import Column, Index, MetaData, Table

from projections.db.columns import Position, Text
from projections.db.tables import key_column

METADATA = MetaData()

SHOES = Table(
    "shoes",
    METADATA,
    key_column("shoe", Text),
    Column("tally", Text, nullable=False),
)

# The rounds that stand and were dealt from a supplier's seeds.
SEEDED = Table(
    "seeded",
    METADATA,
    key_column("position", Position),
    Column("stream", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("round", Text, nullable=False),
    Column("commitment", Text, nullable=False, index=True),
    Column("nonce_key", Text),  # Null unless it used its nonce up.
    Index("ix_seeded_nonce", "nonce_key", "position"),
)

# Which import revealed a seed under which commitment.
REVEALS = Table(
    "reveals",
    METADATA,
    key_column("position", Position),
    Column("import_id", Text, nullable=False, index=True),
    Column("commitment", Text, nullable=False),
)

# The imports that added to a telling after its opening, whether or not it stands.
TOUCHED = Table(
    "touched",
    METADATA,
    key_column("position", Position),
    key_column("import_id", Text),
    Column("stream", Text, nullable=False),
    Index("ix_touched_import", "import_id"),
)

# Where the continuations of a round that stands begin.
CONTINUED = Table(
    "continued",
    METADATA,
    key_column("position", Position),
    key_column("continued_at", Position),
)
