"""The tables of bonuses."""

from sqlalchemy import BigInteger, Column, Index, MetaData, Table

from projections.db.columns import Digits, Position, Text
from projections.db.tables import key_column, rollup_table

METADATA = MetaData()

# The bonus rows that stand. One that contests another is only among the wallet's rows.
BONUSES = Table(
    "bonuses",
    METADATA,
    key_column("position", Position),
    Column("import_id", Text, nullable=False, index=True),
    Column("id", Text, nullable=False),
    Column("round", Text),
    Column("player", Text, nullable=False),
    Column("currency", Text, nullable=False),
    Column("digits", Digits, nullable=False),
    Column("at_us", BigInteger, nullable=False),
    Column("granted", BigInteger, nullable=False),  # This or the next is 0.
    Column("taken_back", BigInteger, nullable=False),
    Index("ix_bonuses_player", "player", "currency", "digits", "at_us", "granted", "taken_back"),
)

BONUS_TOTALS = rollup_table(
    "bonus_totals",
    METADATA,
    keys=["span", "start_us", "currency", "digits"],
    sums=["granted", "taken_back"],
)
