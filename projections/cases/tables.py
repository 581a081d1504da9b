"""The tables of incidents' cases and of write-offs."""

from sqlalchemy import BigInteger, Column, Integer, MetaData, Table

from projections.db.columns import Position, Text
from projections.db.tables import key_column

METADATA = MetaData()

# The events of each incident's case, so that a list of thousands takes one query.
CASE_EVENTS = Table(
    "case_events",
    METADATA,
    key_column("position", Position),
    Column("incident", Text, nullable=False, index=True),
    Column("topic", Text, nullable=False),
    Column("body", Text, nullable=False),
)

WRITE_OFFS = Table(
    "write_offs",
    METADATA,
    key_column("position", Position),
    Column("id", Text, nullable=False, unique=True),
    Column("state", Text, nullable=False, index=True),  # Proposed, approved or declined.
    Column("incident", Text, nullable=False, index=True),
    Column("findings", Integer, nullable=False),
    Column("proposed_by", Text, nullable=False),
    Column("proposed_us", BigInteger, nullable=False),
    Column("answered_by", Text),
    Column("answered_us", BigInteger),
)

WRITE_OFF_LINES = Table(
    "write_off_lines",
    METADATA,
    key_column("position", Position),
    Column("write_off", Text, nullable=False),
    Column("finding", Text, nullable=False, index=True),
)
