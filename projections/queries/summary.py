"""How a set of rounds came out: verdicts, findings by kind, and who is owed what."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from msgspec import Struct
from sqlalchemy import Connection, Select, Table, distinct, func, literal, select

from domain.money import Currency
from projections.findings.resolution import UNRESOLVED
from projections.findings.tables import FINDINGS
from projections.queries.reconciliation import without_a_round
from projections.queries.selection import findings_in_scope, in_scope
from projections.rounds.tables import DEBTS, ROUNDS


class Summary(Struct):
    verdicts: Counter[str]
    rulesets: Counter[str]
    unchecked: Counter[str]
    kinds: dict[str, tuple[int, int]]  # Rounds, and findings in them.
    without_a_round: int = 0  # Findings on wallet rows alone.
    unresolved: int = 0  # Findings that are neither adjusted nor accepted.

    @property
    def rounds(self) -> int:
        return self.verdicts.total()


class Owed(Struct):
    """One player's rounds in one book and currency. Under- and overpayments are not netted."""

    book: str
    currency: Currency
    player: str
    underpaid: int = 0
    overpaid: int = 0
    unknown_rounds: int = 0


def summarise(connection: Connection, selected: bool = False) -> Summary:
    summary = Summary(Counter(), Counter(), Counter(), {})
    groups = ROUNDS.c.verdict, ROUNDS.c.ruleset, ROUNDS.c.unchecked
    query = select(*groups, func.count()).where(in_scope(selected)).group_by(*groups)
    for verdict, ruleset, unchecked, rounds in connection.execute(query.order_by(*groups)):
        summary.verdicts[verdict] += rounds
        summary.rulesets[ruleset] += rounds
        summary.unchecked.update(dict.fromkeys(unchecked.split(), rounds))
    kinds = (
        select(FINDINGS.c.kind, func.count(distinct(FINDINGS.c.position)), func.count())
        .join(ROUNDS, ROUNDS.c.position == FINDINGS.c.position)
        .where(in_scope(selected))
        .group_by(FINDINGS.c.kind)
        .order_by(FINDINGS.c.kind)
    )
    summary.kinds = {kind: (rounds, found) for kind, rounds, found in connection.execute(kinds)}
    for _, group in groupby(without_a_round(connection, selected), lambda found: found[:2]):
        for kind, found in Counter(x.finding.kind for x in group).items():
            rounds, findings = summary.kinds.get(kind, (0, 0))
            summary.kinds[kind] = rounds + 1, findings + found
            summary.without_a_round += found
    unresolved = FINDINGS.c.state.in_(UNRESOLVED), findings_in_scope(selected)
    summary.unresolved = connection.scalar(select(func.count()).where(*unresolved)) or 0
    return summary


def money_owed(connection: Connection, selected: bool = False) -> Iterator[Owed]:
    """What the referee finds, by book, currency and player."""
    return _owed(connection, selected, DEBTS, select(DEBTS.c.amount, literal(0)))


def wallet_owes(connection: Connection, selected: bool = False) -> Iterator[Owed]:
    """What the wallet should have moved and did not, which comes on top of that."""
    c = FINDINGS.c
    amounts = select(c.due, c.paid).where(c.kind == "wallet", c.currency.is_not(None))
    return _owed(connection, selected, FINDINGS, amounts)


def _owed(
    connection: Connection, selected: bool, table: Table, due_and_paid: Select[Any, Any]
) -> Iterator[Owed]:
    whose = ROUNDS.c.book, table.c.currency, table.c.digits, table.c.player
    query = (
        due_and_paid.add_columns(*whose)
        .join_from(table, ROUNDS, ROUNDS.c.position == table.c.position)
        .where(in_scope(selected))
        .order_by(*whose)
    )
    for (book, code, digits, player), rows in groupby(connection.execute(query), lambda r: r[2:]):
        owed = Owed(book, Currency(code, digits), player)
        for due, paid, *_ in rows:
            if due is None:
                owed.unknown_rounds += 1
            elif due > paid:
                owed.underpaid += due - paid
            else:
                owed.overpaid += paid - due
        yield owed
