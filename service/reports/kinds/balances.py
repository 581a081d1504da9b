"""The report of each player's opening balance, movements and closing balance."""

from collections.abc import Iterator

from projections.ledger.accounts import entries_until, every_account, movements_of_all_players
from projections.ledger.cuts import Cut
from service.reports.bonuses import with_bonuses
from service.reports.cuts import with_test_accounts_apart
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
_ON_TAGS = (
    "With a filter, these are not the players' whole balances, but only the part that came from "
    "the matching rounds and their adjustments. Deposits, withdrawals and bonuses have no tags, "
    "so they are in only if the filter asks for nothing but missing tags."
)


def _build(scope: ReportScope) -> Body:
    entries = entries_until(scope.days.period)
    body = with_test_accounts_apart(scope, _build_cut, "Test accounts by player", entries)
    return with_bonuses(body, scope)


def _build_cut(scope: ReportScope, cut: Cut) -> Body:
    totals = movements_of_all_players(scope.connection, scope.days.period, scope.book, cut)
    section = Section(
        title="By player",
        columns=("Player", *_COLUMNS),
        # Without totals no account was open yet, and looking for one would read every player.
        rows=_rows(scope, cut) if totals else iter(()),
        total_columns=_COLUMNS,
        totals=[money_cells(currency, *moved.in_order) for currency, moved in totals.items()],
    )
    has_activity = any(moved.entries for moved in totals.values())
    return Body([section], has_activity=has_activity, notes=[_NOTE] + [_ON_TAGS] * bool(cut.tags))


def _rows(scope: ReportScope, cut: Cut) -> Iterator[Row]:
    for account, moved in every_account(scope.connection, scope.book, scope.days.period, cut):
        yield account.player, *money_cells(account.currency, *moved.in_order)


REPORT = ReportKind(name="balances", title="Player balances", build=_build)
