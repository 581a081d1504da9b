"""Summarise all rounds, or those selected: verdicts, findings by kind, and who is owed what."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

from msgspec import Struct
from sqlalchemy import Connection, Select, Table, distinct, func, literal, select

from domain.money import Currency
from projections.db.rollups import ALL_TIME, totals, totals_in
from projections.findings.resolution import UNRESOLVED
from projections.findings.tables import FINDING_COUNTS, FINDINGS
from projections.queries.findings import unmatched_findings
from projections.queries.selection import findings_in_scope, in_scope
from projections.rounds.counts import rounds_by
from projections.rounds.coverage import Coverage, coverage_in, coverage_where
from projections.rounds.tables import DEBTS, FILTER_CHOICES, ROUNDS, STAKE_TOTALS


class KindCount(NamedTuple):
    """How many findings of one kind there are, and on how many recorded rounds."""

    rounds: int = 0
    findings: int = 0
    unmatched: int = 0  # Those of the findings that are on wallet rows alone.


class Summary(Struct):
    """Counts of rounds by verdict, ruleset and check not made, and counts of their findings."""

    verdicts: Counter[str]
    rulesets: Counter[str]
    unchecked: Counter[str]
    kinds: dict[str, KindCount]
    unresolved: int = 0  # Findings that are neither adjusted nor accepted.

    @property
    def rounds(self) -> int:
        return self.verdicts.total()

    @property
    def unmatched(self) -> int:
        return sum(count.unmatched for count in self.kinds.values())

    @property
    def resolved(self) -> int:
        """How many findings are adjusted or accepted."""
        return sum(count.findings for count in self.kinds.values()) - self.unresolved


class Owed(Struct):
    """One player's rounds in one book and currency. Under- and overpayments are not netted."""

    book: str
    currency: Currency
    player: str
    underpaid: int = 0
    overpaid: int = 0
    unknown_rounds: int = 0

    def add(self, other: "Owed") -> None:
        self.underpaid += other.underpaid
        self.overpaid += other.overpaid
        self.unknown_rounds += other.unknown_rounds


def summarise(connection: Connection, selected: bool = False) -> Summary:
    summary = _count_selected(connection) if selected else _count_all(connection)
    # Each query passes over the whole selection, so those that can find nothing are left out.
    counts = select(func.count(), func.count().filter(FINDINGS.c.state.in_(UNRESOLVED)))
    in_all, summary.unresolved = connection.execute(counts.where(findings_in_scope(selected))).one()
    if not in_all:
        return summary
    kinds = (
        select(FINDINGS.c.kind, func.count(distinct(FINDINGS.c.position)), func.count())
        .join(ROUNDS, ROUNDS.c.position == FINDINGS.c.position)
        .where(in_scope(selected))
        .group_by(FINDINGS.c.kind)
        .order_by(FINDINGS.c.kind)
    )
    summary.kinds = {kind: KindCount(*counts) for kind, *counts in connection.execute(kinds)}
    if in_all == sum(count.findings for count in summary.kinds.values()):
        return summary
    unmatched = Counter(found.finding.kind for found in unmatched_findings(connection, selected))
    for kind, count in unmatched.items():
        rounds, findings, _ = summary.kinds.get(kind, KindCount())
        summary.kinds[kind] = KindCount(rounds, findings + count, count)
    return summary


def _count_selected(connection: Connection) -> Summary:
    summary = Summary(verdicts=Counter(), rulesets=Counter(), unchecked=Counter(), kinds={})
    groups = ROUNDS.c.verdict, ROUNDS.c.ruleset, ROUNDS.c.unchecked
    query = select(*groups, func.count()).where(in_scope(True)).group_by(*groups)
    for verdict, ruleset, unchecked, rounds in connection.execute(query.order_by(*groups)):
        summary.verdicts[verdict] += rounds
        summary.rulesets[ruleset] += rounds
        summary.unchecked.update(dict.fromkeys(unchecked.split(), rounds))
    return summary


def _count_all(connection: Connection) -> Summary:
    """Count from the running totals. `verify` keeps no row for a round that is verified."""
    summary = Summary(rounds_by(connection, "verdict"), Counter(), Counter(), kinds={})
    for (ruleset,), (rounds,) in totals(connection, FILTER_CHOICES, "ruleset").items():
        summary.rulesets[ruleset] = rounds
    by_checks = totals_in(connection, STAKE_TOTALS, ALL_TIME, "unchecked")
    for (unchecked,), (_, rounds, _) in by_checks.items():
        summary.unchecked.update(dict.fromkeys(unchecked.split(), rounds))
    return summary


def count_unresolved(connection: Connection) -> int:
    """Count all the findings that are neither adjusted nor accepted."""
    by_state = totals_in(connection, FINDING_COUNTS, ALL_TIME, "state")
    return sum(count for (state,), (count,) in by_state.items() if state in UNRESOLVED)


def coverage_by_book(connection: Connection, selected: bool = False) -> list[Coverage]:
    """Return how much was verified in each book that has rounds, with real money first."""
    if selected:
        return coverage_where(connection, in_scope(selected))
    books = sorted(rounds_by(connection, "book"), reverse=True)
    return [coverage_in(connection, book) for book in books]


def money_owed(connection: Connection, selected: bool = False) -> Iterator[Owed]:
    """Yield the debts that the referee found, by book, currency and player."""
    return _add_up(connection, selected, DEBTS, select(DEBTS.c.amount, literal(0)))


def wallet_owes(connection: Connection, selected: bool = False) -> Iterator[Owed]:
    """Yield what the wallet should have moved and did not. It is in addition to `money_owed`."""
    finding = FINDINGS.c
    is_of_wallet = finding.kind == "wallet", finding.currency.is_not(None)
    amounts = select(finding.due, finding.paid).where(*is_of_wallet)
    return _add_up(connection, selected, FINDINGS, amounts)


def _add_up(
    connection: Connection, selected: bool, table: Table, due_and_paid: Select[Any, Any]
) -> Iterator[Owed]:
    holder = ROUNDS.c.book, table.c.currency, table.c.digits, table.c.player
    query = (
        due_and_paid.add_columns(*holder)
        .join_from(table, ROUNDS, ROUNDS.c.position == table.c.position)
        .where(in_scope(selected))
        .order_by(*holder)
    )
    by_holder = groupby(connection.execute(query), lambda row: row[2:])
    for (book, code, digits, player), rows in by_holder:
        owed = Owed(book, Currency(code, digits), player)
        for due, paid, *_ in rows:
            if due is None:
                owed.unknown_rounds += 1
            elif due > paid:
                owed.underpaid += due - paid
            else:
                owed.overpaid += paid - due
        yield owed
