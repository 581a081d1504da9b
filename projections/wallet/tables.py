"""The tables of wallet statements."""

from sqlalchemy import BigInteger, Column, MetaData, Table

from projections.db.columns import Digits, Position, Text
from projections.db.tables import index_unless_null, key_column, partial_index

METADATA = MetaData()

# The wallet rows that are in force. One that contests another is under that one's round.
TRANSACTIONS = Table(
    "transactions",
    METADATA,
    key_column("position", Position),
    Column("import_id", Text, nullable=False, index=True),
    Column("source", Text, nullable=False),
    Column("round", Text, index=True),
    Column("id", Text, nullable=False),
    Column("type", Text, nullable=False),
    Column("player", Text, nullable=False),
    Column("currency", Text, nullable=False),
    Column("digits", Digits, nullable=False),
    Column("amount", BigInteger, nullable=False),
    Column("at_us", BigInteger, nullable=False),
    Column("contests", Text),  # The import of the row that it contests, which stays in force.
    Column("differs", Text),
    # If the row names a player's round id: that id, and the shared round's. `round` is one of them.
    Column("player_round", Text),
    Column("shared_round", Text),
    index_unless_null("transactions", "shared_round"),
    index_unless_null("transactions", "contests"),
    partial_index("ix_transactions_cashier", "id", "round", where="round IS NULL"),
)

# Wallet rows that could not be read, or were still open.
REJECTED = Table(
    "rejected",
    METADATA,
    key_column("position", Position),
    Column("import_id", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("round", Text, nullable=False, index=True),
    Column("ids", Text, nullable=False),  # As JSON.
    Column("type", Text),
    Column("at_us", BigInteger),
    Column("player_round", Text),
    Column("shared_round", Text),
    index_unless_null("rejected", "shared_round"),
)

# The shared rounds' ids and players' round ids that a round was recorded under, and the players'
# round ids that an approved adjustment corrects.
KNOWN_IDS = Table(
    "known_round_ids",
    METADATA,
    key_column("position", Position),
    Column("source", Text, nullable=False),
    Column("round", Text, nullable=False, index=True),
    Column("import_id", Text),  # Of the round. Null for an adjustment.
)

# The time that statements cover.
PERIODS = Table(
    "periods",
    METADATA,
    key_column("position", Position),
    Column("imports", Text, nullable=False),  # All that it rests on, each between spaces.
    Column("source", Text, nullable=False),
    Column("start_us", BigInteger, nullable=False),
    Column("end_us", BigInteger, nullable=False),
)
