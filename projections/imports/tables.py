"""The table of imports."""

from sqlalchemy import BigInteger, Column, MetaData, Table

from projections.db.columns import Position, Text
from projections.db.tables import key_column

METADATA = MetaData()

COUNTS = ("recorded", "duplicates", "conflicts", "rejected", "skipped")

IMPORTS = Table(
    "imports",
    METADATA,
    key_column("position", Position),
    Column("id", Text, nullable=False, index=True),
    Column("file", Text, nullable=False),
    Column("sha256", Text, nullable=False),
    Column("holds", Text, nullable=False),
    Column("at_us", BigInteger, nullable=False),
    *(Column(name, BigInteger) for name in COUNTS),
    Column("retracted_us", BigInteger),
    Column("reason", Text),
    Column("by", Text),
    Column("retracted_by", Text),
)
