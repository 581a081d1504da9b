"""The table that says how far each projection has read."""

from sqlalchemy import Column, MetaData, Table

from projections.db.columns import Position, Text
from projections.db.tables import key_column

# Release 0.2 has a table of this name too, and starts its views afresh unless `version` is its own
# number. As text it never is, so neither release can take the other's views for its own.
PROGRESS = Table(
    "progress",
    MetaData(),
    key_column("projection", Text),
    Column("version", Text, nullable=False),
    Column("position", Position, nullable=False),
    Column("fingerprint", Text, nullable=False),  # Of the event at that position.
)
