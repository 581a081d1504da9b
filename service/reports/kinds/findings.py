"""The report of findings on a period's rounds, and of the adjustments approved in it."""

from collections.abc import Iterator
from decimal import Decimal

from projections.adjustments.queries import lines_approved_in, totals_approved_in
from projections.findings.incidents import owings_in
from projections.findings.queries import count_by_state, findings_played_in
from projections.queries.tagged import line_has_tags
from service.reports.cuts import notes_on_what_is_included
from service.reports.definition import Body, ReportKind, ReportScope, Section
from service.reports.downloads import FINDING_COLUMNS, Row, finding_rows, money_cells, owing_cells

_OWING_COLUMNS = "Currency", "Underpaid", "Overpaid", "Open underpaid", "Open overpaid", "Not known"
_ADJUSTMENT_COLUMNS = (
    "Approved",
    "Adjustment",
    "Source",
    "Round",
    "Player",
    "Corrects",
    "Currency",
    "Amount",
    "Status",
    "Proposed by",
    "Approved by",
    "Moved",
)
_NOTE = (
    "Findings are of rounds played in the period, as they stand now{counts}. Below "
    "zero is overpaid, and open is neither adjusted nor accepted. A wallet finding that an "
    "adjustment has put right stays, as adjusted. Adjustments are those approved in the "
    "period; the ones that correct a settlement are the adjustments in the balances."
)
_ON_TAGS = (
    "Amounts count under their player's tags in the round. Wallet rows with no recorded round "
    "have no tags."
)


def _build(scope: ReportScope) -> Body:
    findings, adjustments = _findings_section(scope), _adjustments_section(scope)
    states = count_by_state(scope.connection, scope.days.period, scope.book, scope.tags)
    counts = ", ".join(f"{count:,} {state}" for state, count in states.items())
    return Body(
        [findings, adjustments],
        has_activity=bool(states or adjustments.totals),
        notes=[
            _NOTE.format(counts=f": {counts}" if counts else ""),
            *notes_on_what_is_included(scope, _ON_TAGS),
        ],
    )


def _findings_section(scope: ReportScope) -> Section:
    connection, period = scope.connection, scope.days.period
    findings = findings_played_in(connection, period, scope.book, scope.tags)
    return Section(
        title="Findings",
        columns=[name.capitalize() for name in FINDING_COLUMNS],
        rows=finding_rows(findings, scope.days.zone),
        total_columns=_OWING_COLUMNS,
        totals=[
            owing_cells(owing) for owing in owings_in(connection, period, scope.book, scope.tags)
        ],
    )


def _adjustments_section(scope: ReportScope) -> Section:
    is_real = scope.book == "real"  # Play money is never adjusted.
    return Section(
        title="Adjustments",
        columns=_ADJUSTMENT_COLUMNS,
        rows=_adjustment_rows(scope) if is_real else iter(()),
        total_columns=("Corrects", "Currency", "Lines", "Amount"),
        totals=list(_adjustment_totals(scope)) if is_real else [],
    )


def _adjustment_rows(scope: ReportScope) -> Iterator[Row]:
    for line in lines_approved_in(scope.connection, scope.days.period, line_has_tags(scope.tags)):
        yield (
            scope.days.clock(line.answered_at),
            line.adjustment,
            line.source,
            line.round,
            line.player,
            line.corrects,
            *money_cells(line.currency, line.amount),
            line.status,
            line.proposed_by,
            line.answered_by or "",
            line.currency.to_major(line.moved),
        )


def _adjustment_totals(scope: ReportScope) -> Iterator[Row]:
    for total in totals_approved_in(scope.connection, scope.days.period, line_has_tags(scope.tags)):
        amount = total.currency.to_major(total.amount)
        yield total.corrects, total.currency.code, Decimal(total.lines), amount


REPORT = ReportKind(name="findings", title="Findings and adjustments", build=_build)
