"""The report of how much of a period was verified, with every reason for the rest."""

from collections.abc import Iterator
from decimal import Decimal

from projections.rounds.coverage import OVERLAP_NOTE, Coverage, coverage_in, every_reason
from service.reports.cuts import notes_on_what_is_included
from service.reports.definition import Body, ReportKind, ReportScope, Section
from service.reports.downloads import Row, money_cells

_NOTE = (
    "These are the rounds played in the period, as they stand now. A round is verified when every "
    "bet was paid what was due, and every check that its record allows has passed. Stakes are "
    "those of whole rounds, void and open ones included. Shares are rounded down."
)
_ON_TAGS = (
    "Where a round's players have different tags, it counts with its one verdict if any of them "
    "match, and only their stakes are taken."
)


def _build(scope: ReportScope) -> Body:
    coverage = coverage_in(scope.connection, scope.book, scope.days.period, most=0, tags=scope.tags)
    rounds, verified = coverage.rounds, coverage.verified
    counts = map(Decimal, (rounds, verified, rounds - verified))
    by_rounds = Section(
        title="Rounds by reason",
        columns=("Reason", "Rounds", "Share", "With no other reason", "What would clear it"),
        rows=_round_rows(scope, coverage),
        total_columns=("Rounds", "Verified", "Not verified", "Share verified"),
        totals=[(*counts, coverage.percent(verified))] if rounds else [],
    )
    by_stakes = Section(
        title="Stakes by reason",
        columns=("Reason", "Currency", "Staked", "Share"),
        rows=_stake_rows(scope, coverage),
        total_columns=("Currency", "Staked", "Verified", "Not verified", "Share verified"),
        totals=[
            (*money_cells(part.currency, part.staked, part.amount, part.rest), part.percent)
            for part in coverage.stakes
        ],
    )
    notes = [_NOTE, OVERLAP_NOTE, *notes_on_what_is_included(scope, _ON_TAGS)]
    return Body([by_rounds, by_stakes], has_activity=bool(rounds), notes=notes)


def _round_rows(scope: ReportScope, coverage: Coverage) -> Iterator[Row]:
    for reason in every_reason(scope.connection, coverage, scope.days.period, scope.tags):
        share = coverage.percent(reason.rounds)
        yield reason.in_words, Decimal(reason.rounds), share, Decimal(reason.alone), reason.remedy


def _stake_rows(scope: ReportScope, coverage: Coverage) -> Iterator[Row]:
    for reason in every_reason(scope.connection, coverage, scope.days.period, scope.tags):
        for part in reason.stakes:
            yield reason.in_words, *money_cells(part.currency, part.amount), part.percent


REPORT = ReportKind(name="verified", title="Share verified", build=_build)
