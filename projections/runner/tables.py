"""The table that says how far each projection has read."""

from sqlalchemy import Column, Integer, MetaData, Table

from projections.db.columns import Position, Text
from projections.db.tables import key_column

METADATA = MetaData()

PROGRESS = Table(
    "progress",
    METADATA,
    key_column("version", Integer),
    Column("position", Position, nullable=False),
    Column("fingerprint", Text, nullable=False),
)
