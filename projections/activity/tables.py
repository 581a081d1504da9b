"""The table of the audit log."""

from sqlalchemy import BigInteger, Column, MetaData, Table

from projections.db.columns import Position, Text
from projections.db.tables import key_column, partial_index

METADATA = MetaData()

ACTIVITY = Table(
    "activity",
    METADATA,
    key_column("position", Position),
    Column("by", Text, nullable=False, index=True),
    Column("at_us", BigInteger, nullable=False),
    Column("action", Text, nullable=False),
    Column("subject", Text),
    Column("detail", Text),
    partial_index("ix_activity_erased", "subject", where="action = 'texts-erased'"),
)
