"""The report of rounds that were voided, or are still open."""

from collections.abc import Iterator
from functools import lru_cache, partial

from domain.events import RoundVoided, sealed_reason
from journal.reader import Reader
from projections.ledger.cuts import Cut
from projections.queries import unsettled
from service.reports.cuts import with_test_accounts_apart
from service.reports.definition import Body, ReportKind, ReportScope, Section
from service.reports.downloads import Row, money_cells

_COLUMNS = "Status", "Currency", "Staked", "Paid", "On game"
_NOTE = (
    "These are the rounds of the period that were voided, and all up to its end that are "
    "still open. What is on game is in neither the player's balance nor the house's."
)


def _build(scope: ReportScope) -> Body:
    entries = unsettled.entries_in(scope.days.period, scope.book)
    return with_test_accounts_apart(scope, _build_cut, "Rounds of test accounts", entries)


def _build_cut(scope: ReportScope, cut: Cut) -> Body:
    totals = unsettled.totals_by_status(scope.connection, scope.days.period, scope.book, cut)
    section = Section(
        title="Rounds",
        columns=("Played", "Source", "Round", "Table", "Verdict", "Player", *_COLUMNS, "Reason"),
        rows=_rows(scope, cut),
        total_columns=_COLUMNS,
        totals=[(status, *_cells(money)) for status, money in totals],
    )
    return Body([section], has_activity=bool(section.totals), notes=[_NOTE])


def _rows(scope: ReportScope, cut: Cut) -> Iterator[Row]:
    # A round has a row for each player, and its events are read once for them all.
    void_reason = lru_cache(maxsize=1)(partial(_void_reason, scope.journal))
    for round_ in unsettled.played_in(scope.connection, scope.days.period, scope.book, cut):
        yield (
            scope.days.clock(round_.at),
            round_.source,
            round_.round,
            round_.table or "",
            round_.verdict,
            round_.player,
            round_.status,
            *_cells(round_.money),
            void_reason(round_.stream) if round_.status == "void" else "",
        )


def _cells(money: unsettled.Money) -> Row:
    return money_cells(money.currency, money.staked, money.paid, money.on_game)


def _void_reason(journal: Reader, stream: str) -> str:
    """Return the reason from the journal alone, so that no erasure can change a filed report."""
    latest_first = reversed(journal.read(stream))
    return next(
        (sealed_reason(event) for event in latest_first if isinstance(event, RoundVoided)), ""
    )


REPORT = ReportKind(name="unsettled", title="Void and open rounds", build=_build)
