"""Verdicts as the views hold them."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection, Row, select

from domain.money import Currency
from projections.findings.rows import finding_of
from projections.findings.tables import FINDINGS
from projections.queries.selection import in_scope, selection
from projections.rounds.tables import DEBTS, IS_DOUBTFUL, ROUNDS
from replay.verdict import Debt, Outcome, Verdict


def selected_verdicts(connection: Connection) -> Iterator[Verdict]:
    """One for each line of the selection."""
    is_named = (selection.c.round == ROUNDS.c.round) & (selection.c.source == ROUNDS.c.source)
    query = select(ROUNDS).join(selection, is_named)
    for row in connection.execute(query.order_by(selection.c.number)):
        yield _verdict(connection, row)


def verdicts(connection: Connection, outcome: Outcome, selected: bool = False) -> Iterator[Verdict]:
    """Every round with this outcome, which is not `verified`, once, in the order recorded."""
    query = select(ROUNDS).where(IS_DOUBTFUL, ROUNDS.c.verdict == outcome, in_scope(selected))
    for row in connection.execute(query.order_by(ROUNDS.c.position)):
        yield _verdict(connection, row)


def _verdict(connection: Connection, row: Row[*tuple[Any, ...]]) -> Verdict:
    verdict = Verdict(
        row.round, row.source, row.ruleset, row.verdict, row.unchecked.split(), [], []
    )
    if verdict.outcome == "fault":
        findings, debts = (
            connection.execute(
                select(table).where(table.c.position == row.position).order_by(table.c.number)
            ).all()
            for table in (FINDINGS, DEBTS)
        )
        verdict.findings = [finding_of(finding) for finding in findings]
        verdict.debts = [Debt(d.player, Currency(d.currency, d.digits), d.amount) for d in debts]
    return verdict
