"""Gather the figures for the dashboard's first page: what needs attention today."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice
from typing import NamedTuple

from sqlalchemy import Connection

from domain.money import Currency
from domain.times import to_microseconds
from projections.adjustments import queries as adjustment_queries
from projections.adjustments.totals import unpaid_totals
from projections.cases.queries import count_waiting_write_offs
from projections.db.rollups import ALL_TIME
from projections.disputes import queries as dispute_queries
from projections.fairness import queries as fairness_queries
from projections.findings import incidents
from projections.ledger.accounts import Movements, movements_of_all_players
from projections.queries import unsettled
from projections.rounds import counts
from projections.rounds.coverage import Coverage, coverage_in
from projections.runner.views import position_of
from service.casework.incident_cases import IncidentCase, cases_of, waiting_cases
from service.core.home import Home, now
from service.feeds.checks import FeedCheck, feed_checks
from service.integrity.last_check import Checks, last_checks

OPEN_TOO_LONG = timedelta(hours=1)
CHECK_GOES_STALE = timedelta(hours=36)  # A nightly job has missed a night.
WHOLE_CHECK_GOES_STALE = timedelta(days=8)  # It has missed its weekly whole check.
NEAR_ACKNOWLEDGEMENT = timedelta(hours=12)
NEAR_DECISION = timedelta(days=7)
LISTED = 5  # Items shown in each list. One more is read, to tell whether there are others.

_MAX_BARS = 75


class CurrencySummary(NamedTuple):
    """All the money ever recorded in one book and currency."""

    currency: Currency
    moved: Movements
    owing: incidents.Owing
    unpaid: int  # Approved for players, and in no wallet statement yet.


@dataclass
class Overview:
    events: int
    checks: Checks
    check_is_stale: bool
    whole_check_is_due: bool
    books: Counter[str]  # How many rounds each has.
    book: str  # The one shown.
    verdicts: Counter[str]
    coverage: Coverage
    unreconciled: int  # Rounds that were not compared with a wallet statement.
    bars: list[counts.Bar]
    money: list[CurrencySummary]
    to_tell: list[incidents.Incident]  # The first of those whose deadline is near or past.
    near_deadline: int
    incidents: list[incidents.Incident]  # The first of the open ones.
    open_incidents: int
    cases: dict[str, IncidentCase]  # Of the incidents in both lists.
    write_offs: int  # Those that wait for approval.
    proposed: int  # Adjustments that wait for approval.
    unpaid: int  # Lines of adjustments that wait for the wallet.
    disputes: list[dispute_queries.ListedDispute]  # Those near a deadline.
    undecided: int  # Disputes.
    open_since: datetime
    left_open: int  # Rounds from before `open_since` that are still open.
    silences: list[counts.Silence]  # The latest first.
    alarms: list[list[fairness_queries.Result]]  # By table.
    failing_feeds: list[FeedCheck]
    uncounted_sources: list[str]  # Nothing would show that they had left rounds out.


def overview(home: Home, connection: Connection, book: str | None) -> Overview:
    """Return the overview of a book. By default real money, unless only play has rounds."""
    at = now()
    checks = last_checks(home)
    books = counts.rounds_by(connection, "book")
    book = book or ("play" if books["play"] and not books["real"] else "real")
    money = _money(connection, book)
    open_incidents = incidents.incident_ids(connection, only_open=True)
    urgent = [case.id for case, _ in waiting_cases(home.journal, connection, at, only_near=True)]
    urgent_disputes = dispute_queries.near_their_deadline(
        connection, at + NEAR_ACKNOWLEDGEMENT, at + NEAR_DECISION
    )
    open_since = (at - OPEN_TOO_LONG).replace(second=0, microsecond=0)
    silences = counts.silences(connection, to_microseconds(at))
    alarmed = fairness_queries.scopes(connection, home.journal, only_alarms=True, book=book)
    feeds = feed_checks(home, connection, at)
    counted = {check.source for check in feeds if check.check in ("totals", "sequence")}
    return Overview(
        events=position_of(connection),
        checks=checks,
        check_is_stale=checks.last is not None and at - checks.last.at > CHECK_GOES_STALE,
        whole_check_is_due=checks.whole is None or at - checks.whole.at > WHOLE_CHECK_GOES_STALE,
        books=books,
        book=book,
        verdicts=counts.rounds_by(connection, "verdict", book=book),
        coverage=coverage_in(connection, book, most=LISTED),
        unreconciled=_count_unreconciled(connection) if book == "real" else 0,
        bars=counts.bars(connection, book, _MAX_BARS),
        money=money,
        incidents=[incidents.incident(connection, id_) for id_ in open_incidents[:LISTED]],
        open_incidents=len(open_incidents),
        to_tell=[incidents.incident(connection, id_) for id_ in urgent[:LISTED]],
        near_deadline=len(urgent),
        cases=cases_of(home.journal, connection, {*open_incidents[:LISTED], *urgent[:LISTED]}, at),
        write_offs=count_waiting_write_offs(connection),
        proposed=adjustment_queries.count_proposed(connection),
        unpaid=adjustment_queries.count_unpaid(connection),
        disputes=list(islice(urgent_disputes, LISTED + 1)),
        undecided=dispute_queries.count_undecided(connection),
        open_since=open_since,
        left_open=unsettled.count_open_before(connection, open_since, book),
        silences=sorted(silences, key=lambda silence: silence.period[1], reverse=True),
        alarms=[
            fairness_queries.alarms(connection, scope) for scope in islice(alarmed, LISTED + 1)
        ],
        failing_feeds=[check for check in feeds if check.fails],
        uncounted_sources=sorted(
            counts.rounds_by(connection, "source", book="real").keys() - counted
        ),
    )


def _count_unreconciled(connection: Connection) -> int:
    return counts.rounds_by(connection, "reconciled", book="real")[False]


def _money(connection: Connection, book: str) -> list[CurrencySummary]:
    moved = movements_of_all_players(connection, ALL_TIME, book)
    owings = {owing.currency: owing for owing in incidents.owings_in(connection, ALL_TIME, book)}
    unpaid = unpaid_totals(connection) if book == "real" else {}
    return [
        CurrencySummary(
            currency,
            moved=moved.get(currency, Movements()),
            owing=owings.get(currency, incidents.Owing(currency)),
            unpaid=unpaid[currency].to_players if currency in unpaid else 0,
        )
        for currency in sorted(moved.keys() | owings.keys() | unpaid.keys())
    ]
