"""The tables of the ledger."""

from sqlalchemy import BigInteger, Column, Index, Integer, MetaData, Table

from projections.db.columns import Digits, Position, Text
from projections.db.rollups import DAY, MINUTE
from projections.db.tables import RUNNING, key_column, rollup_table

METADATA = MetaData()

ACCOUNTS = ("to_player", "on_game", "house", "cashier")

# What one kind of bet in a round, a cashier event or an adjustment did to one player's four
# accounts at one time.
LEDGER = Table(
    "ledger",
    METADATA,
    key_column("position", Position),
    key_column("number", Integer),
    Column("at_us", BigInteger, nullable=False),
    Column("book", Text, nullable=False),
    key_column("player", Text),
    Column("currency", Text, nullable=False),
    Column("digits", Digits, nullable=False),
    Column("kind", Text, nullable=False),
    Column("source", Text, nullable=False),  # This and the table are empty where there is none.
    Column("table_name", Text, nullable=False),
    Column("tags", Text, nullable=False),  # The player's in the round. Other entries have none.
    *(Column(account, BigInteger, nullable=False) for account in (*ACCOUNTS, "paid")),
    Index("ix_ledger_player", "player", "at_us", "position"),
    sqlite_with_rowid=False,
)

BALANCES = rollup_table(
    "balances", METADATA, keys=["book", "player", "currency", "digits"], sums=ACCOUNTS
)
Index("ix_balances_player", BALANCES.c.player)

REVENUE = rollup_table(
    "revenue",
    METADATA,
    keys=["span", "start_us", "book", "currency", "digits", "source", "table_name", "kind", "tags"],
    sums=["to_player", "house", "paid"],
)

# Minutes too, since a history without times puts all of a player's rounds in one day.
PLAYER_SPANS = DAY, MINUTE

PLAYER_TOTALS = rollup_table(
    "player_totals",
    METADATA,
    keys=["player", "span", "start_us", "book", "currency", "digits", "kind", "tags"],
    sums=["to_player", "paid"],
)

# The players who are marked as test accounts now.
TEST_ACCOUNTS = Table(
    "test_accounts",
    METADATA,
    key_column("player", Text),
    Column("by", Text, nullable=False),
    Column("at_us", BigInteger, nullable=False),
    Column("reason", Text, nullable=False),  # Its hash.
    info=RUNNING,
)
