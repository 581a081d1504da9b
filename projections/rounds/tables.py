"""The tables of rounds. A round is keyed by the position of its first event."""

from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, MetaData, Table, literal_column

from projections.db.columns import Digits, Position, Text, Total
from projections.db.tables import index_unless_null, key_column, partial_index, rollup_table

METADATA = MetaData()

MAX_STAKED = 2**62  # `staked` stops here, within the database's integers.

# Only the versions that are in force, so that no query has to leave the retracted ones out.
ROUNDS = Table(
    "rounds",
    METADATA,
    key_column("position", Position),
    Column("stream", Text, nullable=False, unique=True),
    Column("round", Text, nullable=False, index=True),
    Column("source", Text, nullable=False),
    Column("book", Text, nullable=False),
    Column("import_id", Text),
    Column("ruleset", Text, nullable=False),  # Its name.
    Column("table_name", Text),
    Column("shoe", Text),
    Column("played_us", BigInteger),
    Column("status", Text, nullable=False),
    Column("verdict", Text, nullable=False),
    Column("unchecked", Text, nullable=False),
    Column("events", Integer, nullable=False),  # How many it was judged from, its shoe's included.
    Column("at_us", BigInteger, nullable=False),  # Played, or else recorded.
    Column("currency", Text),  # This and the next two are null if it has several currencies.
    Column("digits", Digits),
    Column("staked", BigInteger),
    Column("place_lent_by", Text),  # This and the next are of its `projections.results.RoundPlace`.
    Column("ended_at", Position),
    Column("reasons", Text),  # Why it is unverifiable, as JSON.
    Column("stakes", Text),  # Each currency's stake as JSON, unless `staked` says it all.
    # Set on a partial round with a finding that further players could change.
    Column("is_judged_whole", Boolean, nullable=False),
    # What was paid in each currency, in the order of `stakes`, with spaces between.
    Column("paid", Text, nullable=False),
    Column("tags", Text, nullable=False),  # As `projections.db.tags.key_of_tags` gives them.
    # If its players' tags differ: each set of them with its stake in each currency, as JSON.
    Column("tagged_stakes", Text),
    # Holds all that a list is filtered by, so that any mix of filters is one pass over it.
    Index(
        "ix_rounds_time",
        "at_us",
        "position",
        "table_name",
        "source",
        "ruleset",
        "verdict",
        "status",
        "book",
        "import_id",
        "currency",
        "digits",
        "staked",
        "unchecked",
        "tags",
    ),
    partial_index("ix_rounds_doubtful", "verdict", "position", where="verdict != 'verified'"),
    partial_index("ix_rounds_unsettled", "at_us", "status", where="status != 'settled'"),
    index_unless_null("rounds", "import_id"),
    index_unless_null("rounds", "place_lent_by"),
)

# Spelt out, since a partial index is not used for a bound value.
IS_NOT_VERIFIED = ROUNDS.c.verdict != literal_column("'verified'")

IS_UNSETTLED = ROUNDS.c.status != literal_column("'settled'")

RETRACTED = Table(
    "retracted",
    METADATA,
    key_column("position", Position),
    Column("stream", Text, nullable=False),
    Column("round", Text, nullable=False, index=True),
    Column("source", Text, nullable=False),
)

DEBTS = Table(
    "debts",
    METADATA,
    key_column("position", Position),
    key_column("number", Integer),
    Column("player", Text, nullable=False),
    Column("currency", Text, nullable=False),
    Column("digits", Digits, nullable=False),
    Column("amount", Total),
)

ROUND_COUNTS = rollup_table(
    "round_counts",
    METADATA,
    keys=["span", "start_us", "book", "source", "verdict", "status", "reconciled", "tags"],
)

# In this table and the next two, a round has an entry for each of its currencies. `rounds` counts
# only the first of those, and `alone` does the same for a round that has no other reason.
# Where its players' tags differ, the round is counted once, and each set has its own stakes.
STAKE_TOTALS = rollup_table(
    "stake_totals",
    METADATA,
    keys=["span", "start_us", "book", "verdict", "unchecked", "currency", "digits", "tags"],
    sums=["rounds", "staked"],
)

# Why each round is not verified.
ROUND_REASONS = Table(
    "round_reasons",
    METADATA,
    key_column("position", Position),
    key_column("reason", Text),
    key_column("currency", Text),
    key_column("digits", Digits),
    Column("at_us", BigInteger, nullable=False),
    Column("book", Text, nullable=False),
    *(
        Column(name, BigInteger, nullable=False)
        for name in ("rounds", "alone", "staked_high", "staked_low")
    ),
    Index("ix_round_reasons_time", "reason", "at_us", "position"),
    sqlite_with_rowid=False,
)

REASON_TOTALS = rollup_table(
    "reason_totals",
    METADATA,
    keys=["span", "start_us", "book", "reason", "currency", "digits", "tags"],
    sums=["rounds", "alone", "staked"],
)

# For each value that `tags` has in `ROUNDS`, the different tags of those rounds' players.
TAG_SETS = rollup_table("tag_sets", METADATA, keys=["round_tags", "tags"])

# The sources, tables and rulesets that the filters can offer.
FILTER_CHOICES = rollup_table("places", METADATA, keys=["source", "table_name", "ruleset"])

# The real rounds, as a supplier's control totals count them: once in each of their currencies.
# Those that have no time are at time 0, with the status "untimed".
PLAYED = rollup_table(
    "played",
    METADATA,
    keys=["span", "start_us", "source", "table_name", "currency", "digits", "status"],
    sums=["staked", "paid"],
)

# Which numbers the real rounds' ids end in. `projections.rounds.numbers` explains the bits.
ROUND_NUMBERS = rollup_table(
    "round_numbers", METADATA, keys=["source", "stem", "block", "width"], sums=["bits"]
)

# The nonce of each round that was dealt from a supplier's seeds.
NONCES = Table(
    "nonces",
    METADATA,
    key_column("position", Position),
    Column("source", Text, nullable=False),
    Column("scheme", Text, nullable=False),
    Column("commitment", Text, nullable=False),
    Column("client_seed", Text, nullable=False),  # As `key_of` gives it.
    Column("nonce", BigInteger, nullable=False),
    Index("ix_nonces_seed", "source", "scheme", "commitment", "client_seed", "nonce"),
)
