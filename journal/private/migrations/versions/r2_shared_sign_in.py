"""What release 0.6 adds for signing in: the count of wrong passwords that servers share."""

from alembic import op
from sqlalchemy import Column

from journal.private.migrations.versions.r1_first_tables import INTEGER, TEXT

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.create_table(
        "wrong_passwords",
        Column("id", TEXT, primary_key=True),
        Column("name_hash", TEXT),
        Column("address", TEXT, nullable=False),
        Column("expires_us", INTEGER, nullable=False),
        if_not_exists=True,
    )
