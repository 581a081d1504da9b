"""Read back the verdicts that were stored when rounds were judged."""

from collections.abc import Collection, Iterator

from sqlalchemy import Connection, select

from domain.streams import RoundKey
from projections.db.bulk import rows_where
from projections.db.columns import AnyRow
from projections.db.reading import currency_of, reasons_of
from projections.findings.queries import finding_of
from projections.findings.tables import FINDINGS
from projections.queries.selection import SELECTION, in_scope
from projections.rounds.tables import DEBTS, IS_NOT_VERIFIED, ROUNDS
from replay.verdict import Debt, Outcome, Verdict

_ROUNDS = select(ROUNDS)


def selected_verdicts(connection: Connection) -> Iterator[Verdict]:
    """Yield a verdict for each round of the selection, in the file's order and with its repeats."""
    is_named = (SELECTION.c.round == ROUNDS.c.round) & (SELECTION.c.source == ROUNDS.c.source)
    query = select(ROUNDS).join(SELECTION, is_named)
    for row in connection.execute(query.order_by(SELECTION.c.number)):
        yield _verdict(connection, row)


def verdicts_on(connection: Connection, rounds: Collection[RoundKey]) -> dict[RoundKey, Verdict]:
    """Return the verdict on each of these rounds that is recorded."""
    ids = {round_id for _, round_id in rounds}
    return {
        key: _verdict(connection, row)
        for row in list(rows_where(connection, _ROUNDS, ROUNDS.c.round, ids))
        if (key := (row.source, row.round)) in rounds
    }


def verdicts(connection: Connection, outcome: Outcome, selected: bool = False) -> Iterator[Verdict]:
    """Yield the verdicts with this outcome in the order recorded. It must not be `verified`."""
    query = select(ROUNDS).where(IS_NOT_VERIFIED, ROUNDS.c.verdict == outcome, in_scope(selected))
    for row in connection.execute(query.order_by(ROUNDS.c.position)):
        yield _verdict(connection, row)


def _verdict(connection: Connection, row: AnyRow) -> Verdict:
    verdict = Verdict(
        row.round,
        row.source,
        row.ruleset,
        row.verdict,
        row.unchecked.split(),
        findings=[],
        debts=[],
        reasons=reasons_of(row),
    )
    if verdict.outcome == "fault":
        findings, debts = (
            connection.execute(
                select(table).where(table.c.position == row.position).order_by(table.c.number)
            ).all()
            for table in (FINDINGS, DEBTS)
        )
        verdict.findings = [finding_of(finding) for finding in findings]
        verdict.debts = [Debt(debt.player, currency_of(debt), debt.amount) for debt in debts]
    return verdict
