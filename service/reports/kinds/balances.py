"""The report of each player's opening balance, movements and closing balance."""

from collections.abc import Iterator

from projections.ledger.accounts import every_account, movements_of_all_players
from service.reports.bonuses import with_bonuses
from service.reports.definition import Body, ReportKind, ReportScope, Section
from service.reports.downloads import Row, money_cells

_COLUMNS = (
    "Currency",
    "Opening",
    "Deposits",
    "Withdrawals",
    "Staked",
    "Paid",
    "Adjustments",
    "Closing",
)
_NOTE = (
    "A real balance holds blackjack, adjustments, and the deposits and withdrawals of the "
    "statements imported. It is not the wallet's. Staked includes what is still in open rounds."
)


def _build(scope: ReportScope) -> Body:
    totals = movements_of_all_players(scope.connection, scope.days.period, scope.book)
    section = Section(
        title="By player",
        columns=("Player", *_COLUMNS),
        # Without totals no account was open yet, and looking for one would read every player.
        rows=_rows(scope) if totals else iter(()),
        total_columns=_COLUMNS,
        totals=[money_cells(currency, *moved.in_order) for currency, moved in totals.items()],
    )
    has_activity = any(moved.entries for moved in totals.values())
    return with_bonuses(Body([section], has_activity=has_activity, notes=[_NOTE]), scope)


def _rows(scope: ReportScope) -> Iterator[Row]:
    for account, moved in every_account(scope.connection, scope.book, scope.days.period):
        yield account.player, *money_cells(account.currency, *moved.in_order)


REPORT = ReportKind(name="balances", title="Player balances", build=_build)
