"""The first tables. Releases 0.1 and 0.2 made the same without Alembic, and theirs are kept."""

from alembic import op
from sqlalchemy import BigInteger, Column, Integer, LargeBinary, Text

revision = "1"
down_revision = None

TEXT = Text().with_variant(Text(collation="C"), "postgresql")
INTEGER = Integer().with_variant(BigInteger(), "postgresql")


def upgrade() -> None:
    op.create_table(
        "seeds",
        Column("commitment", TEXT, primary_key=True),
        Column("seed", LargeBinary, nullable=False),
        if_not_exists=True,
    )
    op.create_table(
        "settings",
        Column("name", TEXT, primary_key=True),
        Column("value", TEXT, nullable=False),
        if_not_exists=True,
    )
    op.create_table(
        "texts",
        Column("hash", TEXT, primary_key=True),
        Column("player", TEXT, primary_key=True),
        Column("salt", LargeBinary, nullable=False),
        Column("text", TEXT, nullable=False),
        if_not_exists=True,
    )
    op.create_table(
        "users",
        Column("name", TEXT, primary_key=True),
        Column("role", TEXT, nullable=False),
        Column("zone", TEXT, nullable=False),
        Column("is_disabled", INTEGER, nullable=False),
        Column("password", TEXT),
        if_not_exists=True,
    )
    op.create_table(
        "passes",
        Column("hash", TEXT, primary_key=True),
        Column("kind", TEXT, nullable=False),
        Column("user", TEXT, nullable=False),
        Column("expires_us", INTEGER, nullable=False),
        if_not_exists=True,
    )
    op.create_table(
        "tokens",
        Column("name", TEXT, primary_key=True),
        Column("scope", TEXT, nullable=False),
        Column("source", TEXT),
        Column("rules", TEXT),
        Column("is_revoked", INTEGER, nullable=False),
        Column("hash", TEXT, nullable=False, unique=True),
        if_not_exists=True,
    )
