"""What needs a look today."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice

from sqlalchemy import Connection

from domain.money import Currency
from domain.times import to_microseconds
from projections.adjustments import queries as adjustment_queries
from projections.db.rollups import ALL_TIME
from projections.disputes import queries as disputes
from projections.fairness import queries as fairness_queries
from projections.findings import incidents
from projections.ledger import revenue
from projections.queries import unsettled
from projections.queries.accounts import Movements
from projections.rounds import counts
from projections.runner.views import position_of
from service.core.home import Home, now
from service.integrity.verify import Check, last_check

OPEN_TOO_LONG = timedelta(hours=1)
CHECK_GOES_STALE = timedelta(hours=36)  # A nightly job has missed a night.
NEAR_ACKNOWLEDGEMENT = timedelta(hours=12)
NEAR_DECISION = timedelta(days=7)
LISTED = 5

_BARS = 75


@dataclass
class Overview:
    events: int
    check: Check | None
    check_is_stale: bool
    books: Counter[str]  # How many rounds each has.
    book: str
    verdicts: Counter[str]
    not_held: int  # Rounds that no wallet statement has been held against.
    bars: list[counts.Bar]
    money: list[
        tuple[Currency, Movements, incidents.Owing, int]
    ]  # Then what is approved and unpaid.
    incidents: list[incidents.Incident]
    open_incidents: int
    proposed: int
    unpaid: int
    disputes: list[disputes.Listed]
    undecided: int
    open_since: datetime
    left_open: int
    silences: list[counts.Silence]
    alarms: list[list[fairness_queries.Result]]  # By table.


def overview(home: Home, connection: Connection, book: str | None) -> Overview:
    at, check, books = now(), last_check(home), counts.rounds_by(connection, "book")
    book = book or ("play" if books["play"] and not books["real"] else "real")
    moved = revenue.all_accounts(connection, ALL_TIME, book)
    owings = {x.currency: x for x in incidents.owings_in(connection, ALL_TIME, book)}
    unpaid = adjustment_queries.unpaid_totals(connection) if book == "real" else {}
    money = [
        (
            x,
            moved.get(x, Movements()),
            owings.get(x, incidents.Owing(x, 0, 0, 0, 0, 0)),
            unpaid.get(x, (0, 0))[0],
        )
        for x in sorted(moved.keys() | owings.keys() | unpaid.keys())
    ]
    open_incidents = incidents.incident_ids(connection, only_open=True)
    near = disputes.near_their_deadline(connection, at + NEAR_ACKNOWLEDGEMENT, at + NEAR_DECISION)
    open_since = (at - OPEN_TOO_LONG).replace(second=0, microsecond=0)
    silences = counts.silences(connection, to_microseconds(at))
    alarming = islice(
        fairness_queries.scopes(connection, home.journal, only_alarms=True, book=book), LISTED + 1
    )
    return Overview(
        events=position_of(connection),
        check=check,
        check_is_stale=check is not None and at - check.at > CHECK_GOES_STALE,
        books=books,
        book=book,
        verdicts=counts.rounds_by(connection, "verdict", book=book),
        not_held=counts.rounds_by(connection, "reconciled", book=book)[0] if book == "real" else 0,
        bars=counts.bars(connection, book, _BARS),
        money=money,
        incidents=[incidents.incident(connection, id_) for id_ in open_incidents[:LISTED]],
        open_incidents=len(open_incidents),
        proposed=adjustment_queries.count_proposed(connection),
        unpaid=adjustment_queries.count_unpaid(connection),
        disputes=list(islice(near, LISTED + 1)),
        undecided=disputes.count_undecided(connection),
        open_since=open_since,
        left_open=unsettled.count_open_before(connection, open_since, book),
        silences=sorted(silences, key=lambda x: x.period[1], reverse=True),
        alarms=[fairness_queries.alarms(connection, scope) for scope in alarming],
    )
