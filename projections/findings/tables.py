"""The tables of findings, their claims and their totals."""

from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, MetaData, Table

from projections.db.columns import Digits, Position, Text, Total
from projections.db.tables import key_column, partial_index, rollup_table

METADATA = MetaData()

# An unmatched finding is on wallet rows with no recorded round, and has the first row's position.
FINDINGS = Table(
    "findings",
    METADATA,
    key_column("position", Position),
    key_column("number", Integer),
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
    Column("is_unmatched", Boolean, nullable=False),
    Column("is_timed", Boolean, nullable=False),  # Or `at_us` is only when it was recorded.
    Column("is_open", Boolean, nullable=False),  # Its round.
    Column("incident", Text, nullable=False),
    Column("title", Text, nullable=False),  # This and the next two are the incident's.
    Column("setting", Text),
    Column("ruleset", Text),
    Column("cards", Text, nullable=False),  # A digest.
    Column("state", Text, nullable=False),
    Column("tags", Text, nullable=False),  # Its players' if they agree, and otherwise its round's.
    Column("detected_us", BigInteger, nullable=False),
    Index("ix_findings_id", "id"),
    Index("ix_findings_time", "at_us", "position", "state"),
    Index("ix_findings_kind", "kind", "at_us", "position", "state"),
    Index("ix_findings_incident", "incident", "at_us", "position", "state"),
    Index("ix_findings_detected", "incident", "detected_us"),
    partial_index(
        "ix_findings_unmatched", "round", where="is_unmatched = 1", on_postgresql="is_unmatched"
    ),
    partial_index(
        "ix_findings_unmatched_incident",
        "incident",
        where="is_unmatched = 1",
        on_postgresql="is_unmatched",
    ),
)

# Wallet findings that an adjustment has put right. They are in no verdict any more, and stay in
# their incidents and in reports. Their numbers go on from those of their round's other findings.
CLEARED = Table(
    "cleared",
    METADATA,
    *(
        Column(column.name, column.type, primary_key=column.primary_key, nullable=column.nullable)
        for column in FINDINGS.c
    ),
    Index("ix_cleared_time", "at_us", "position"),
    Index("ix_cleared_incident", "incident", "at_us", "position"),
    Index("ix_cleared_detected", "incident", "detected_us"),
)

# One for each finding and player that it concerns. An amount that cannot be known is null.
CLAIMS = Table(
    "claims",
    METADATA,
    key_column("position", Position),
    key_column("number", Integer),
    key_column("player", Text),
    key_column("currency", Text),
    key_column("digits", Digits),
    Column("at_us", BigInteger, nullable=False),
    Column("owed", BigInteger),
    Column("wallet_net", Total),
    Column("remaining", BigInteger),  # After the adjustments approved.
    Column("least_owed", BigInteger),  # This and the next: bounds of an amount that is not known.
    Column("most_owed", BigInteger),
    Column("tags", Text, nullable=False),
    Index("ix_claims_player", "player", "at_us"),
    sqlite_with_rowid=False,
)

# The incident that each approved line of an adjustment is for.
LINE_INCIDENTS = Table(
    "line_incidents",
    METADATA,
    key_column("line", Position),
    Column("incident", Text, nullable=False, index=True),
    # A line that corrects the wallet goes with the finding that it cleared, or else with its
    # round's wallet finding, while there is one.
    Column("follows_wallet", Boolean, nullable=False),
)

ACCEPTED = Table(
    "accepted",
    METADATA,
    key_column("position", Position),
    Column("finding", Text, nullable=False, index=True),
    Column("facts", Text, nullable=False),
    Column("acceptance", Text, nullable=False),
    Column("by", Text, nullable=False),
    Column("at_us", BigInteger, nullable=False),
    Column("reason", Text, nullable=False),  # Its hash.
)

_OWED = ["underpaid", "overpaid", "open_underpaid", "open_overpaid", "unknown", "unknown_overpaid"]

# The counts are of findings, and the amounts owed are of their claims.
FINDING_COUNTS = rollup_table(
    "finding_counts", METADATA, keys=["span", "start_us", "book", "state", "tags"]
)

OWED_TOTALS = rollup_table(
    "owed_totals",
    METADATA,
    keys=["span", "start_us", "book", "currency", "digits", "tags"],
    sums=_OWED,
)

INCIDENT_COUNTS = rollup_table(
    "incident_counts", METADATA, keys=["incident", "table_name", "state"], sums=["rounds"]
)

INCIDENT_OWED_TOTALS = rollup_table(
    "incident_owed_totals", METADATA, keys=["incident", "currency", "digits"], sums=_OWED
)

INCIDENT_PLAYERS = rollup_table(
    "incident_players", METADATA, keys=["incident", "player", "currency", "digits"], sums=_OWED
)
