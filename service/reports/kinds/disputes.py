"""The report of disputes received, and whether each met its deadlines."""

from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal

from projections.disputes.queries import count_by_status, disputes_received_in
from projections.queries.tagged import dispute_has_tags
from service.reports.cuts import notes_on_what_is_included
from service.reports.definition import Body, ReportKind, ReportScope, Section
from service.reports.downloads import Row

_COLUMNS = (
    "Received",
    "Dispute",
    "Player",
    "Owner",
    "Rounds",
    "Status",
    "Acknowledged",
    "Acknowledgement",
    "Decided",
    "Decision",
)
_NOTE = "Those received in the period, as they stand now. What people wrote is left out."
_ON_TAGS = (
    "A dispute is here if its player has these tags in any of its rounds, so it can be in several "
    "filtered reports. One with no recorded round has no tags."
)


def _build(scope: ReportScope) -> Body:
    counts = count_by_status(scope.connection, scope.days.period, dispute_has_tags(scope.tags))
    section = Section(
        title="Disputes",
        columns=_COLUMNS,
        rows=_rows(scope),
        total_columns=("Status", "Disputes"),
        totals=[(status, Decimal(count)) for status, count in sorted(counts.items())],
    )
    return Body(
        [section],
        has_activity=bool(counts),
        notes=[_NOTE, *notes_on_what_is_included(scope, _ON_TAGS)],
    )


def _rows(scope: ReportScope) -> Iterator[Row]:
    clock = scope.days.clock
    for dispute in disputes_received_in(
        scope.connection, scope.days.period, dispute_has_tags(scope.tags)
    ):
        yield (
            clock(dispute.received_at),
            dispute.id,
            dispute.player,
            dispute.owner,
            Decimal(dispute.rounds),
            dispute.status,
            clock(dispute.acknowledged_at),
            _timeliness(dispute.acknowledged_at, dispute.acknowledge_by, scope.made_at),
            clock(dispute.decided_at),
            _timeliness(dispute.decided_at, dispute.decide_by, scope.made_at),
        )


def _timeliness(done_at: datetime | None, deadline: datetime, now: datetime) -> str:
    if done_at:
        return "late" if done_at > deadline else "in time"
    return "overdue" if now > deadline else "not yet due"


REPORT = ReportKind(name="disputes", title="Disputes", build=_build)
