"""The tables that the planner keeps, to find the rounds that an event bears on."""

from sqlalchemy import Boolean, Column, Index, Integer, MetaData, Table

from projections.db.columns import Position, Text
from projections.db.tables import key_column, partial_index

METADATA = MetaData()

# How many of each card every shoe has dealt. A small shoe has only its parts.
SHOES = Table(
    "shoes",
    METADATA,
    key_column("shoe", Text),
    Column("counts", Text, nullable=False),  # As JSON.
)

# The cards that a round's opening, and each of its continuations, took from its shoe. With these a
# shoe can be counted again without reading the journal.
SHOE_PARTS = Table(
    "shoe_parts",
    METADATA,
    key_column("position", Position),  # The round's.
    key_column("place", Position),  # The parts of a shoe are counted in this order.
    Column("shoe", Text, nullable=False, index=True),
    Column("decks", Integer, nullable=False),
    Column("cards", Text, nullable=False),
    Column("excess", Text),  # The cards that were one too many, as JSON, if there were any.
    partial_index("ix_shoe_parts_excess", "position", where="excess IS NOT NULL"),
    sqlite_with_rowid=False,
)

# The rounds that the built-in table dealt from a committed shoe.
DEALT = Table(
    "dealt",
    METADATA,
    key_column("position", Position),
    Column("stream", Text, nullable=False),
    Column("table_name", Text),
    Column("shoe", Text, nullable=False, index=True),
    Index("ix_dealt_table", "table_name", "position"),
)

# The rounds in force that were dealt from a supplier's seeds.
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

# The imports that added to a version of a round after its opening, whether or not it is in force.
TOUCHED = Table(
    "touched",
    METADATA,
    key_column("position", Position),
    key_column("import_id", Text),
    Column("stream", Text, nullable=False),
    Column("is_in_parts", Boolean, nullable=False),
    Column("is_independent", Boolean, nullable=False),  # No import of the round rests on another.
    Index("ix_touched_import", "import_id"),
)
