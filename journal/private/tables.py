"""The private store's tables. Every change to them needs a migration: see `migrations`."""

import sqlalchemy
from sqlalchemy import BigInteger, Column, LargeBinary, MetaData, Table

REVISION = 2  # The number of the newest migration.

# The collation "C" orders by bytes, as SQLite does.
Text = sqlalchemy.Text().with_variant(sqlalchemy.Text(collation="C"), "postgresql")
Integer = sqlalchemy.Integer().with_variant(BigInteger(), "postgresql")

metadata = MetaData()

# The seeds of live shoes, until they are revealed.
seeds = Table(
    "seeds",
    metadata,
    Column("commitment", Text, primary_key=True),
    Column("seed", LargeBinary, nullable=False),
)

settings = Table(
    "settings",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

# Free text, with a row for each player whom it is about.
texts = Table(
    "texts",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("player", Text, primary_key=True),
    Column("salt", LargeBinary, nullable=False),
    Column("text", Text, nullable=False),
)

users = Table(
    "users",
    metadata,
    Column("name", Text, primary_key=True),
    Column("role", Text, nullable=False),
    Column("zone", Text, nullable=False),
    Column("is_disabled", Integer, nullable=False),
    Column("password", Text),  # Its hash.
)

# Who a user of single sign-on is at their provider.
sso_users = Table(
    "sso_users",
    metadata,
    Column("name", Text, primary_key=True),
    Column("issuer", Text, nullable=False),
    Column("subject", Text, nullable=False),
    sqlalchemy.UniqueConstraint("issuer", "subject"),
)

# Each user name and e-mail address that such a user has ever come with, by its hash.
sso_aliases = Table(
    "sso_aliases",
    metadata,
    Column("user", Text, primary_key=True),
    Column("hash", Text, primary_key=True),
)

# Sign-in links and sessions, by the hash of their secret.
passes = Table(
    "passes",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("user", Text, nullable=False),
    Column("expires_us", Integer, nullable=False),
)

tokens = Table(
    "tokens",
    metadata,
    Column("name", Text, primary_key=True),
    Column("scope", Text, nullable=False),
    Column("source", Text),
    Column("rules", Text),  # A ruleset, as JSON.
    Column("is_revoked", Integer, nullable=False),
    Column("hash", Text, nullable=False, unique=True),
)

# Recent attempts to give a password that were wrong, or are still being checked.
wrong_passwords = Table(
    "wrong_passwords",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name_hash", Text, nullable=False),
    Column("address", Text, nullable=False),
    Column("expires_us", Integer, nullable=False),
)

# Alembic's own table, declared here so that a store can be checked or made without loading Alembic.
alembic_version = Table(
    "alembic_version",
    MetaData(),
    Column("version_num", sqlalchemy.String(32)),
    sqlalchemy.PrimaryKeyConstraint("version_num", name="alembic_version_pkc"),
)
