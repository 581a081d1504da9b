"""What release 0.6 adds for signing in: a shared count of wrong passwords, and single sign-on."""

from alembic import op
from sqlalchemy import Column, UniqueConstraint

from journal.private.migrations.versions.r1_first_tables import INTEGER, TEXT

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.create_table(
        "wrong_passwords",
        Column("id", TEXT, primary_key=True),
        Column("name_hash", TEXT, nullable=False),
        Column("address", TEXT, nullable=False),
        Column("expires_us", INTEGER, nullable=False),
        if_not_exists=True,
    )
    op.create_table(
        "sso_users",
        Column("name", TEXT, primary_key=True),
        Column("issuer", TEXT, nullable=False),
        Column("subject", TEXT, nullable=False),
        UniqueConstraint("issuer", "subject"),
        if_not_exists=True,
    )
    op.create_table(
        "sso_aliases",
        Column("user", TEXT, primary_key=True),
        Column("hash", TEXT, primary_key=True),
        if_not_exists=True,
    )
