"""Verdicts as the views hold them."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection, Row, select

from domain.money import Currency
from projections import tables as t
from projections.queries.selection import in_scope, selection
from replay.verdict import Debt, Finding, Outcome, Verdict


def selected_verdicts(connection: Connection) -> Iterator[Verdict]:
    """One for each line of the selection."""
    is_named = (selection.c.round == t.rounds.c.round) & (selection.c.source == t.rounds.c.source)
    query = select(t.rounds).join(selection, is_named)
    for row in connection.execute(query.order_by(selection.c.number)):
        yield _verdict(connection, row)


def verdicts(connection: Connection, outcome: Outcome, selected: bool = False) -> Iterator[Verdict]:
    """Every round with this outcome, which is not `verified`, once, in the order recorded."""
    query = select(t.rounds).where(t.IS_DOUBTFUL, t.rounds.c.verdict == outcome, in_scope(selected))
    for row in connection.execute(query.order_by(t.rounds.c.position)):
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
            for table in (t.findings, t.debts)
        )
        verdict.findings = [finding_of(finding) for finding in findings]
        verdict.debts = [Debt(d.player, Currency(d.currency, d.digits), d.amount) for d in debts]
    return verdict


def finding_of(row: Row[*tuple[Any, ...]]) -> Finding:
    currency = Currency(row.currency, row.digits) if row.currency else None
    return Finding(
        *(row.kind, row.rule, row.message, row.player, row.box, row.hand, row.bet),
        currency,
        *(row.due, row.paid, row.id, row.clause),
        name=row.name,
    )
