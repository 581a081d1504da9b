"""The findings on wallet rows that have no recorded round to be listed under."""

from collections.abc import Sequence

from sqlalchemy import Connection, select

from domain.streams import RoundKey
from projections.db.bulk import rows_where
from projections.db.columns import AnyRow, unindexed
from projections.findings.projection import Findings, Scene
from projections.findings.tables import FINDINGS
from projections.wallet import queries as wallet_queries
from projections.wallet.tables import TRANSACTIONS
from replay.findings.causes import Cause, title_of
from replay.findings.claims import claims_of
from replay.referee.citing import cite
from replay.wallet.payments import Payment
from replay.wallet.reconcile import hold


def find_loose(
    connection: Connection, findings: Findings, keys: set[RoundKey]
) -> dict[int, Payment]:
    """Afresh for these rounds, as they now stand. Returns the payments of their adjustments."""
    c = FINDINGS.c
    loose = select(c.source, c.round, c.position).where(c.is_unmatched)
    before = rows_where(connection, loose, c.round, {round_id for _, round_id in keys})
    findings.take_out([row.position for row in before if row[:2] in keys])
    unrecorded = keys - wallet_queries.streams_of(connection, keys).keys()
    statements, payments = wallet_queries.Statements(connection, unrecorded), dict[int, Payment]()
    for key in statements.named:
        payments |= _hold(findings, statements.rows.get(key, []), statements.lines.get(key, []))
    return payments


def find_cashier_conflicts(connection: Connection, first: int, last: int) -> None:
    """Write a finding for each deposit or withdrawal in these positions that contests another."""
    findings, rows = Findings(connection), TRANSACTIONS.c
    query = select(TRANSACTIONS).where(
        rows.position.between(first, last),
        unindexed(rows.contests).is_not(None),
        unindexed(rows.round).is_(None),
    )
    for row in connection.execute(query).all():
        _hold(findings, [row], [])
    findings.write()


def _hold(
    findings: Findings, rows: Sequence[AnyRow], lines: Sequence[AnyRow]
) -> dict[int, Payment]:
    found, _, payments = hold(None, wallet_queries.wallet_of(rows, lines))
    if found:
        x = rows[0]
        cite(found, x.source, x.round)
        scene = Scene(
            x.position,
            x.source,
            x.round,
            "real",
            None,
            x.at_us,
            is_unmatched=True,
            is_timed=True,
            is_open=False,
        )
        causes = [Cause(title_of(finding)) for finding in found]
        findings.add(scene, found, causes, claims_of(found, [], None))
    return payments
