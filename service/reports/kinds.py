"""The five reports. Each is made once, for the page, the CSV and the workbook alike."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from sqlalchemy import Connection

from domain.events import RoundVoided
from domain.money import Currency
from journal.reader import Reader
from projections.adjustments import queries as adjustment_queries
from projections.db.rollups import Totals, add_to
from projections.disputes import queries as dispute_queries
from projections.findings import queries as finding_queries
from projections.findings.incidents import owings_in
from projections.ledger import revenue
from projections.queries import accounts, unsettled
from projections.rounds.counts import findings_by_state
from service.core.periods import Days
from service.reports.downloads import FINDING_COLUMNS, Row, finding_rows

_BETS = {"main": "main bet", "pairs": "Perfect Pairs", "other": "other bets"}


@dataclass
class Section:
    title: str
    columns: Sequence[str]
    rows: Iterator[Row]
    total_columns: Sequence[str]
    totals: Sequence[Row]


@dataclass
class Body:
    sections: list[Section]
    has_activity: bool
    notes: list[str] = field(default_factory=list)


class Scope(NamedTuple):
    connection: Connection
    journal: Reader
    days: Days
    book: str
    made_at: datetime


def _revenue(scope: Scope) -> Body:
    connection, days = scope.connection, scope.days

    def money(x: revenue.Takings) -> Row:
        return x.currency.code, *map(x.currency.to_major, (x.staked, x.paid, x.revenue))

    def rows() -> Iterator[Row]:
        for day in revenue.days_with_money(
            connection, days.first, days.last, days.zone, scope.book
        ):
            period, by = Days(day, day, days.zone).period, "source table_name kind"
            for (source, table, kind), x in revenue.takings_by(connection, by, period, scope.book):
                yield str(day), source, table, _BETS.get(kind, kind), *money(x)

    by_bet = sorted(
        revenue.takings_by(connection, "kind", days.period, scope.book), key=lambda x: x[1][0]
    )
    in_all: Totals = {}
    for _, x in by_bet:
        add_to(in_all, x.currency, (x.staked, x.paid))
    totals: list[Row] = [(_BETS.get(kind, kind), *money(x)) for (kind,), x in by_bet]
    totals += [("all", *money(revenue.Takings(Currency(*c), *x))) for c, x in in_all.items()]
    columns = "Bet", "Currency", "Staked", "Paid", "Revenue"
    section = Section("By day", ("Day", "Source", "Table", *columns), rows(), columns, totals)
    note = (
        "Revenue is settled stakes less what was paid, and less adjustments on the day that they "
        "were approved: the change in the house's balance. A stake that a void round returned is "
        "in both. Insurance that a source paid with its box counts as main bet."
    )
    return Body([section], bool(by_bet), [note])


def _balances(scope: Scope) -> Body:
    def money(currency: Currency, moved: accounts.Movements) -> Row:
        return currency.code, *map(currency.to_major, moved.in_order)

    in_all = revenue.all_accounts(scope.connection, scope.days.period, scope.book)
    each = accounts.every_account(scope.connection, scope.book, scope.days.period) if in_all else ()
    rows = ((account.player, *money(account.currency, moved)) for account, moved in each)
    columns = (
        "Currency",
        "Opening",
        "Deposits",
        "Withdrawals",
        "Staked",
        "Paid",
        "Adjustments",
        "Closing",
    )
    totals = [money(currency, moved) for currency, moved in in_all.items()]
    note = (
        "A real balance holds blackjack, adjustments, and the deposits and withdrawals of the "
        "statements imported. It is not the wallet's. Staked includes what is still in open rounds."
    )
    section = Section("By player", ("Player", *columns), rows, columns, totals)
    return Body([section], any(moved.entries for moved in in_all.values()), [note])


def _findings(scope: Scope) -> Body:
    connection, days = scope.connection, scope.days

    def approved() -> Iterator[Row]:
        for x in (
            adjustment_queries.approved_in(connection, days.period) if scope.book == "real" else ()
        ):
            what = days.clock(x.answered_at), x.adjustment, x.source, x.round, x.player, x.corrects
            people = x.proposed_by, x.answered_by or ""
            amount, moved = x.currency.to_major(x.amount), x.currency.to_major(x.moved)
            yield *what, x.currency.code, amount, x.status, *people, moved

    owed: list[Row] = [
        (x.currency.code, *map(x.currency.to_major, x[1:-1]), Decimal(x.unknown))
        for x in owings_in(connection, days.period, scope.book)
    ]
    adjusted = [
        (corrects, currency.code, Decimal(lines), currency.to_major(amount))
        for corrects, currency, lines, amount in adjustment_queries.totals_approved_in(
            connection, days.period
        )
        if scope.book == "real"
    ]
    states = findings_by_state(connection, days.period, scope.book)
    sections = [
        Section(
            "Findings",
            [name.capitalize() for name in FINDING_COLUMNS],
            finding_rows(finding_queries.played_in(connection, days.period, scope.book), days.zone),
            ("Currency", "Underpaid", "Overpaid", "Open underpaid", "Open overpaid", "Not known"),
            owed,
        ),
        Section(
            "Adjustments",
            (*("Approved", "Adjustment", "Source", "Round", "Player", "Corrects", "Currency"),
             *("Amount", "Status", "Proposed by", "Approved by", "Moved")),
            approved(),
            ("Corrects", "Currency", "Lines", "Amount"),
            adjusted,
        ),
    ]  # fmt: skip
    note = (
        f"Findings are of rounds played in the period, as they stand now{_listed(states)}. Below "
        "zero is overpaid, and open is neither adjusted nor accepted. A wallet finding that an "
        "adjustment has put right stays, as adjusted. Adjustments are those approved in the "
        "period; the ones that correct a settlement are the adjustments in the balances."
    )
    return Body(sections, bool(states or adjusted), [note])


def _unsettled(scope: Scope) -> Body:
    days = scope.days

    def rows() -> Iterator[Row]:
        for x in unsettled.played_in(scope.connection, days.period, scope.book):
            events = scope.journal.read(x.stream) if x.status == "void" else []
            reason = next((y.reason for y in events[::-1] if isinstance(y, RoundVoided)), "")
            what = days.clock(x.at), x.source, x.round, x.table or "", x.verdict, x.player, x.status
            yield *what, x.currency.code, *map(x.currency.to_major, x[-3:]), reason

    totals: list[Row] = [
        (status, currency.code, *map(currency.to_major, amounts))
        for status, currency, amounts in unsettled.totals_in(
            scope.connection, days.period, scope.book
        )
    ]
    columns = "Status", "Currency", "Staked", "Paid", "On game"
    of_round = "Played", "Source", "Round", "Table", "Verdict", "Player"
    note = (
        "These are the rounds of the period that were voided, and all up to its end that are "
        "still open. What is on game is in neither the player's balance nor the house's."
    )
    return Body(
        [Section("Rounds", (*of_round, *columns, "Reason"), rows(), columns, totals)],
        bool(totals),
        [note],
    )


def _disputes(scope: Scope) -> Body:
    days = scope.days

    def in_time(done: datetime | None, deadline: datetime) -> str:
        if (done or scope.made_at) > deadline:
            return "late" if done else "overdue"
        return "in time" if done else "not yet due"

    def rows() -> Iterator[Row]:
        for x in dispute_queries.received_in(scope.connection, days.period):
            yield (
                *(days.clock(x.received_at), x.id, x.player, x.owner, Decimal(x.rounds), x.status),
                *(days.clock(x.acknowledged_at), in_time(x.acknowledged_at, x.acknowledge_by)),
                *(days.clock(x.decided_at), in_time(x.decided_at, x.decide_by)),
            )

    counts = dispute_queries.count_by_status(scope.connection, days.period)
    totals = [(status, Decimal(count)) for status, count in sorted(counts.items())]
    columns = (
        *("Received", "Dispute", "Player", "Owner", "Rounds", "Status"),
        *("Acknowledged", "Acknowledgement", "Decided", "Decision"),
    )
    note = "Those received in the period, as they stand now. What people wrote is left out."
    return Body(
        [Section("Disputes", columns, rows(), ("Status", "Disputes"), totals)], bool(totals), [note]
    )


def _listed(counts: dict[str, int]) -> str:
    words = ", ".join(f"{count:,} {state}" for state, count in counts.items())
    return words and f": {words}"


class Kind(NamedTuple):
    title: str
    make: Callable[[Scope], Body]


KINDS = {
    "revenue": Kind("Daily gaming revenue", _revenue),
    "balances": Kind("Player balances", _balances),
    "findings": Kind("Findings and adjustments", _findings),
    "unsettled": Kind("Void and open rounds", _unsettled),
    "disputes": Kind("Disputes", _disputes),
}
