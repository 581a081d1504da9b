"""The tables of the views. A round is known in them by the position of its first event."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Index,
    Integer,
    MetaData,
    Table,
    literal_column,
)

from projections.db.columns import Digits, Position, Text, Total

# Raise this with any change to the tables, or to what the referee or the ledger puts in them.
# Views of another version rebuild themselves.
VIEWS_VERSION = 12


def _key(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


def _only(condition: str, on_postgresql: str = "") -> dict[str, Any]:
    """For an index of some rows. `postgresql_where` would load that dialect for every command."""
    return {"info": {"sqlite": condition, "postgresql": on_postgresql or condition}}


def _index_unless_null(table: str, column: str, *more: str) -> Index:
    name = f"ix_{table}_{column}"
    return Index(name, column, *more, **_only(f"{column} IS NOT NULL"))


metadata = MetaData()


def _tally(name: str, keys: str, sums: str = "") -> Table:
    """Running totals (projections/db/rollups.py). `entries` counts the rows behind each."""
    kinds = {"span": BigInteger, "start_us": BigInteger, "digits": Digits, "held": Integer}
    parts = [f"{total}_{part}" for total in sums.split() for part in ("high", "low")]
    return Table(
        name,
        metadata,
        *(_key(key, kinds.get(key, Text)) for key in keys.split()),
        *(Column(column, BigInteger, nullable=False) for column in ("entries", *parts)),
        sqlite_with_rowid=False,
    )


progress = Table(
    "progress",
    metadata,
    _key("version", Integer),
    Column("position", Position, nullable=False),
    Column("fingerprint", Text, nullable=False),
)

# The tellings that stand. So no query has to remember to leave the retracted out.
rounds = Table(
    "rounds",
    metadata,
    _key("position", Position),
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
    Column("at_us", BigInteger, nullable=False),  # Played, or else recorded.
    Column("currency", Text),  # This and the next two are null if it has several currencies.
    Column("digits", Digits),
    Column("staked", BigInteger),
    # The positions at which it counts as begun and as ended (projections/judging/places.py).
    Column("place", Position, nullable=False),
    Column("place_lent_by", Text),
    Column("ended_at", Position),
    # Holds all that a list is filtered by, so that any mix of filters is one pass over it.
    Index(
        *("ix_rounds_time", "at_us", "position", "table_name", "source", "ruleset", "verdict"),
        *("status", "book", "import_id", "currency", "digits", "staked", "unchecked"),
    ),
    Index("ix_rounds_doubtful", "verdict", "position", **_only("verdict != 'verified'")),
    Index("ix_rounds_unsettled", "at_us", "status", **_only("status != 'settled'")),
    *(_index_unless_null("rounds", x) for x in ("import_id", "tally", "committed_shoe")),
    _index_unless_null("rounds", "place_lent_by"),
    Index("ix_rounds_table", "table_name", **_only("committed_shoe IS NOT NULL")),
)

retracted = Table(
    "retracted",
    metadata,
    _key("position", Position),
    Column("stream", Text, nullable=False),
    Column("round", Text, nullable=False, index=True),
    Column("source", Text, nullable=False),
)

# The imports that added to a telling after its opening, whether or not it stands.
touched = Table(
    "touched",
    metadata,
    _key("position", Position),
    _key("import_id", Text),
    Column("stream", Text, nullable=False),
    Index("ix_touched_import", "import_id"),
)

# Where the continuations of a round that stands begin.
continued = Table(
    "continued",
    metadata,
    _key("position", Position),
    _key("continued_at", Position),
)

# The rounds that stand and were dealt from a supplier's seeds.
seeded = Table(
    "seeded",
    metadata,
    _key("position", Position),
    Column("stream", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("round", Text, nullable=False),
    Column("commitment", Text, nullable=False, index=True),
    Column("nonce_key", Text),  # Null unless it used its nonce up.
    Index("ix_seeded_nonce", "nonce_key", "position"),
)

# Which import revealed a seed under which commitment.
reveals = Table(
    "reveals",
    metadata,
    _key("position", Position),
    Column("import_id", Text, nullable=False, index=True),
    Column("commitment", Text, nullable=False),
)

# Spelt out, since a partial index is not used for a bound value.
IS_DOUBTFUL = rounds.c.verdict != literal_column("'verified'")
IS_UNSETTLED = rounds.c.status != literal_column("'settled'")

# A loose finding is on wallet rows with no recorded round, and has the first row's position.
findings = Table(
    "findings",
    metadata,
    _key("position", Position),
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
    Column("name", Text),
    Column("currency", Text),
    Column("digits", Digits),
    Column("due", Total),
    Column("paid", Total),
    Column("source", Text, nullable=False),
    Column("round", Text),
    Column("book", Text, nullable=False),
    Column("table_name", Text),
    Column("at_us", BigInteger, nullable=False),
    Column("is_loose", Boolean, nullable=False),
    Column("is_timed", Boolean, nullable=False),  # Or `at_us` is only when it was recorded.
    Column("is_open", Boolean, nullable=False),  # Its round.
    Column("incident", Text, nullable=False),
    Column("title", Text, nullable=False),  # This and the next two are the incident's.
    Column("setting", Text),
    Column("ruleset", Text),
    Column("cards", Text, nullable=False),  # A digest.
    Column("state", Text, nullable=False),
    Index("ix_findings_id", "id"),
    Index("ix_findings_time", "at_us", "position", "state"),
    Index("ix_findings_kind", "kind", "at_us", "position", "state"),
    Index("ix_findings_incident", "incident", "at_us", "position", "state"),
    Index("ix_findings_loose", "round", **_only("is_loose = 1", "is_loose")),
    Index("ix_findings_loose_incident", "incident", **_only("is_loose = 1", "is_loose")),
)

# Wallet findings that an adjustment has put right. They are in no verdict any more, and stay in
# their incidents and in reports. Their numbers go on from those of their round's other findings.
cleared = Table(
    "cleared",
    metadata,
    *(Column(c.name, c.type, primary_key=c.primary_key, nullable=c.nullable) for c in findings.c),
    Index("ix_cleared_time", "at_us", "position"),
    Index("ix_cleared_incident", "incident", "at_us", "position"),
)

# One for each finding and player that it concerns. An amount that cannot be known is null.
claims = Table(
    "claims",
    metadata,
    _key("position", Position),
    _key("number", Integer),
    _key("player", Text),
    _key("currency", Text),
    _key("digits", Digits),
    Column("at_us", BigInteger, nullable=False),
    Column("owed", BigInteger),
    Column("wallet_net", Total),
    Column("remaining", BigInteger),  # After the adjustments approved.
    Index("ix_claims_player", "player", "at_us"),
    sqlite_with_rowid=False,
)

debts = Table(
    "debts",
    metadata,
    _key("position", Position),
    _key("number", Integer),
    Column("player", Text, nullable=False),
    Column("currency", Text, nullable=False),
    Column("digits", Digits, nullable=False),
    Column("amount", Total),
)

ACCOUNTS = ("to_player", "on_game", "house", "cashier")

# What one kind of bet in a round, a cashier event or an adjustment did to one player's four
# accounts at one time.
ledger = Table(
    "ledger",
    metadata,
    _key("position", Position),
    _key("number", Integer),
    Column("at_us", BigInteger, nullable=False),
    Column("book", Text, nullable=False),
    Column("player", Text, nullable=False),
    Column("currency", Text, nullable=False),
    Column("digits", Digits, nullable=False),
    Column("kind", Text, nullable=False),
    Column("source", Text, nullable=False),  # This and the table are empty where there is none.
    Column("table_name", Text, nullable=False),
    *(Column(account, BigInteger, nullable=False) for account in (*ACCOUNTS, "paid")),
    Index("ix_ledger_player", "player", "at_us", "position"),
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
    _key("position", Position),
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

# The wallet rows that are in force. One that contests another is under that one's round.
transactions = Table(
    "transactions",
    metadata,
    _key("position", Position),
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
    _index_unless_null("transactions", "contests"),
    Index("ix_transactions_cashier", "id", "round", **_only("round IS NULL")),
)

# Wallet rows that could not be read.
rejected = Table(
    "rejected",
    metadata,
    _key("position", Position),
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
    _key("position", Position),
    Column("imports", Text, nullable=False),  # All that it rests on, each between spaces.
    Column("source", Text, nullable=False),
    Column("start_us", BigInteger, nullable=False),
    Column("end_us", BigInteger, nullable=False),
)

adjustments = Table(
    "adjustments",
    metadata,
    _key("position", Position),
    Column("id", Text, nullable=False, unique=True),
    Column("state", Text, nullable=False, index=True),
    Column("incident", Text, index=True),
    Column("reverses", Text, index=True),
    Column("lines", Integer, nullable=False),
    Column("totals", Text, nullable=False),  # As JSON.
    Column("proposed_by", Text, nullable=False),
    Column("proposed_us", BigInteger, nullable=False),
    Column("answered_by", Text),
    Column("answered_us", BigInteger),
)

lines = Table(
    "lines",
    metadata,
    _key("position", Position),
    Column("id", Text, nullable=False),
    Column("adjustment", Text, nullable=False, index=True),
    Column("incident", Text),
    Column("reverses", Position),  # Another line.
    Column("state", Text, nullable=False),  # The adjustment's.
    Column("source", Text, nullable=False),
    Column("round", Text, nullable=False, index=True),
    Column("finding", Text, nullable=False),
    Column("corrects", Text, nullable=False),
    Column("player", Text, nullable=False),
    Column("currency", Text, nullable=False),
    Column("digits", Digits, nullable=False),
    Column("amount", BigInteger, nullable=False),
    Column("by_hand", Boolean, nullable=False),
    Column("earlier_rows", Text, nullable=False),  # As JSON.
    # By the wallet. All three are 0 until it is approved.
    *(Column(name, BigInteger, nullable=False) for name in ("moved", "unpaid", "ids_used")),
    Index(
        "ix_lines_unpaid",
        "adjustment",
        "incident",
        "currency",
        "digits",
        "unpaid",
        **_only("unpaid != 0"),
    ),
)

IS_UNPAID = lines.c.unpaid != literal_column("0")

accepted = Table(
    "accepted",
    metadata,
    _key("position", Position),
    Column("finding", Text, nullable=False, index=True),
    Column("facts", Text, nullable=False),
    Column("acceptance", Text, nullable=False),
    Column("by", Text, nullable=False),
    Column("at_us", BigInteger, nullable=False),
    Column("reason", Text, nullable=False),  # Its hash.
)

disputes = Table(
    "disputes",
    metadata,
    _key("position", Position),
    Column("id", Text, nullable=False, unique=True),
    Column("player", Text, nullable=False, index=True),
    Column("owner", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("rounds", Integer, nullable=False),
    Column("received_us", BigInteger, nullable=False, index=True),
    Column("acknowledge_by_us", BigInteger, nullable=False),
    Column("decide_by_us", BigInteger, nullable=False),
    Column("acknowledged_us", BigInteger),
    Column("decided_us", BigInteger),
    Column("next_us", BigInteger, index=True),  # The next deadline, until it is decided.
)

disputed = Table(
    "disputed",
    metadata,
    _key("position", Position),  # The dispute's.
    _key("source", Text),
    _key("round", Text),
    Index("ix_disputed_round", "round"),
)

activity = Table(
    "activity",
    metadata,
    _key("position", Position),
    Column("by", Text, nullable=False, index=True),
    Column("at_us", BigInteger, nullable=False),
    Column("action", Text, nullable=False),
    Column("subject", Text),
    Column("detail", Text),
    Index("ix_activity_erased", "subject", **_only("action = 'texts-erased'")),
)

# The fairness watches (projections/fairness/projection.py). What they hold is in JSON.
watches = Table(
    "watches",
    metadata,
    _key("id", Integer),
    Column("key", Text, nullable=False, unique=True),
    Column("book", Text, nullable=False),
    # Where its first round ended, and its rank in its book by that. Null while it has no round.
    Column("began_at", Position),
    Column("number", Integer),
    Column("source", Text, nullable=False),
    Column("table_name", Text),
    Column("ruleset", Text, nullable=False),  # Its digest.
    Column("alarms", Integer, nullable=False, index=True),
    *(Column(name, Text, nullable=False) for name in ("record", "block", "workings")),
    Index("ix_watches_table", "source", "table_name"),
    Index("ix_watches_rank", "book", "number", "began_at"),
)

# What corrections have left to do: watches to wind back to a position, and rounds to feed them
# again. Both are empty once the views have caught up.
stale_watches = Table(
    "stale_watches", metadata, _key("key", Text), Column("since", Position, nullable=False)
)
to_watch = Table("to_watch", metadata, _key("position", Position))

watch_blocks = Table(
    "watch_blocks",
    metadata,
    _key("watch", Integer),
    _key("block", Integer),
    Column("reach", Position, nullable=False),  # Where its last round ended.
    # The money and the totals are since the watch began.
    *(Column(x, Text, nullable=False) for x in ("first", "last", "money", "totals", "positions")),
    *(Column(name, Text) for name in ("record", "workings")),  # A snapshot, now and then.
)

watch_shoes = Table(
    "watch_shoes",
    metadata,
    *(_key("watch", Integer), _key("shoe", Text), _key("block", Integer)),
    Column("cards", Text, nullable=False),
    sqlite_with_rowid=False,
)

watch_days = Table(
    "watch_days",
    metadata,
    *(_key("watch", Integer), _key("block", Integer), _key("day_us", BigInteger)),
    Column("money", Text, nullable=False),
    sqlite_with_rowid=False,
)

_OWED = "underpaid overpaid open_underpaid open_overpaid unknown"

takings = _tally(
    "takings", "span start_us book currency digits source table_name kind", "to_player house paid"
)
player_totals = _tally(
    "player_totals", "player span start_us book currency digits kind", "to_player paid"
)
round_counts = _tally("round_counts", "span start_us book source verdict status held")
# Of findings, and of their claims.
finding_counts = _tally("finding_counts", "span start_us book state")
owings = _tally("owings", "span start_us book currency digits", _OWED)
incident_counts = _tally("incident_counts", "incident table_name state", "rounds")
incident_owings = _tally("incident_owings", "incident currency digits", _OWED)
incident_players = _tally("incident_players", "incident player currency digits", _OWED)
# What the filters can offer.
places = _tally("places", "source table_name ruleset")

DERIVED = (balances, *(x for x in metadata.tables.values() if x not in (progress, balances)))
