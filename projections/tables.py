"""The tables of `views.db`. A round is known in them by the position of its first event."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Dialect,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    text,
)

from domain.errors import DamagedViewsError

# Raise this with any change to the tables, or to what the referee or the ledger puts in them.
# Views of another version rebuild themselves.
VIEWS_VERSION = 4

_Position = BigInteger().with_variant(Integer, "sqlite")


class Total(TypeDecorator[int]):
    """Minor units of any size, kept as text because SQLite turns an overflow into a float."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: int | None, dialect: Dialect) -> str | None:
        return None if value is None else str(value)

    def process_result_value(self, value: Any, dialect: Dialect) -> int | None:
        try:
            return None if value is None else int(value)
        except ValueError:
            raise DamagedViewsError(f"{value!r:.40} is not an amount") from None


class Digits(TypeDecorator[int]):
    impl = Integer
    cache_ok = True

    def process_result_value(self, value: Any, dialect: Dialect) -> int | None:
        if value is not None and value not in range(19):
            raise DamagedViewsError(f"{value!r:.40} is not a currency's digits")
        return None if value is None else int(value)


def _key(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


def _index_unless_null(table: str, column: str, *more: str) -> Index:
    name = f"ix_{table}_{column}"
    return Index(name, column, *more, sqlite_where=text(f"{column} IS NOT NULL"))


metadata = MetaData()

progress = Table(
    "progress",
    metadata,
    _key("version", Integer),
    Column("position", _Position, nullable=False),
    Column("fingerprint", Text, nullable=False),
)

# The tellings that stand. So no query has to remember to leave the retracted out.
rounds = Table(
    "rounds",
    metadata,
    _key("position", _Position),
    Column("stream", Text, nullable=False, unique=True),
    Column("round", Text, nullable=False, index=True),
    Column("source", Text, nullable=False),
    Column("book", Text, nullable=False),
    Column("import_id", Text),
    Column("ruleset", Text, nullable=False),  # Its name.
    Column("table_name", Text),
    Column("shoe", Text),
    Column("tally", Text),  # Its shoe's key in `shoes`.
    Column("committed_shoe", Text),
    Column("played_us", BigInteger),
    Column("status", Text, nullable=False),
    Column("verdict", Text, nullable=False),
    Column("unchecked", Text, nullable=False),
    Column("shoe_excess", Text),
    Column("events", Integer, nullable=False),  # How many it was judged from, its shoe's included.
    Index("ix_rounds_verdict", "verdict", "position"),
    *(
        _index_unless_null("rounds", x)
        for x in ("import_id", "tally", "committed_shoe", "played_us")
    ),
    Index("ix_rounds_table", "table_name", sqlite_where=text("committed_shoe IS NOT NULL")),
)

retracted = Table(
    "retracted",
    metadata,
    _key("position", _Position),
    Column("stream", Text, nullable=False),
    Column("round", Text, nullable=False, index=True),
    Column("source", Text, nullable=False),
)

# The imports that added to a telling after its opening, whether or not it stands.
touched = Table(
    "touched",
    metadata,
    _key("position", _Position),
    _key("import_id", Text),
    Column("stream", Text, nullable=False),
    Index("ix_touched_import", "import_id"),
)

findings = Table(
    "findings",
    metadata,
    _key("position", _Position),
    _key("number", Integer),
    Column("id", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("rule", Text, nullable=False),
    Column("message", Text, nullable=False),
    Column("clause", Text, nullable=False),
    Column("player", Text),
    Column("box", Integer),
    Column("hand", Integer),
    Column("bet", Text),
    Column("currency", Text),
    Column("digits", Digits),
    Column("due", Total),
    Column("paid", Total),
)

debts = Table(
    "debts",
    metadata,
    _key("position", _Position),
    _key("number", Integer),
    Column("player", Text, nullable=False),
    Column("currency", Text, nullable=False),
    Column("digits", Digits, nullable=False),
    Column("amount", Total),
)

ACCOUNTS = ("to_player", "on_game", "house", "cashier")

# What one round or cashier event did to one player's four accounts at one time.
ledger = Table(
    "ledger",
    metadata,
    _key("position", _Position),
    _key("number", Integer),
    Column("at_us", BigInteger, nullable=False),
    Column("book", Text, nullable=False),
    Column("player", Text, nullable=False),
    Column("currency", Text, nullable=False),
    Column("digits", Digits, nullable=False),
    *(Column(account, BigInteger, nullable=False) for account in ACCOUNTS),
    Index("ix_ledger_player", "player", "position"),
    sqlite_with_rowid=False,
)

balances = Table(
    "balances",
    metadata,
    _key("book", Text),
    _key("player", Text),
    _key("currency", Text),
    _key("digits", Digits),
    *(Column(account, Total, nullable=False) for account in ACCOUNTS),
    Index("ix_balances_player", "player"),
)

shoes = Table(
    "shoes",
    metadata,
    _key("shoe", Text),
    Column("tally", Text, nullable=False),
)

COUNTS = ("recorded", "duplicates", "conflicts", "rejected", "skipped")

imports = Table(
    "imports",
    metadata,
    _key("position", _Position),
    Column("id", Text, nullable=False, index=True),
    Column("file", Text, nullable=False),
    Column("sha256", Text, nullable=False),
    Column("holds", Text, nullable=False),
    Column("at_us", BigInteger, nullable=False),
    *(Column(name, BigInteger) for name in COUNTS),
    Column("retracted_us", BigInteger),
    Column("reason", Text),
)

# The wallet rows that are in force. One that contests another is under that one's round.
transactions = Table(
    "transactions",
    metadata,
    _key("position", _Position),
    Column("import_id", Text, nullable=False, index=True),
    Column("source", Text, nullable=False),
    Column("round", Text, index=True),
    Column("id", Text, nullable=False),
    Column("type", Text, nullable=False),
    Column("player", Text, nullable=False),
    Column("currency", Text, nullable=False),
    Column("digits", Digits, nullable=False),
    Column("amount", BigInteger, nullable=False),
    Column("at_us", BigInteger, nullable=False),
    Column("contests", Text),  # The import of the row that stands.
    Column("differs", Text),
    Column("unmatched", Boolean, nullable=False),  # It names a round that is not recorded.
    _index_unless_null("transactions", "contests"),
    Index("ix_transactions_cashier", "id", "round", sqlite_where=text("round IS NULL")),
    Index("ix_transactions_unmatched", "source", "round", sqlite_where=text("unmatched = 1")),
)

# Wallet rows that could not be read.
rejected = Table(
    "rejected",
    metadata,
    _key("position", _Position),
    Column("import_id", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("round", Text, nullable=False, index=True),
    Column("ids", Text, nullable=False),  # As JSON.
    Column("type", Text),
    Column("at_us", BigInteger),
)

# The time that statements cover.
periods = Table(
    "periods",
    metadata,
    _key("position", _Position),
    Column("imports", Text, nullable=False),  # All that it rests on, each between spaces.
    Column("source", Text, nullable=False),
    Column("start_us", BigInteger, nullable=False),
    Column("end_us", BigInteger, nullable=False),
)

DERIVED = (
    *(balances, rounds, findings, debts, ledger, shoes),
    *(retracted, touched, imports, transactions, rejected, periods),
)
