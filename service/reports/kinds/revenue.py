"""The report of stakes, payouts and revenue by day, table and bet."""

from collections.abc import Iterator

from domain.money import Currency
from projections.ledger.cuts import Cut
from projections.ledger.revenue import Revenue, days_with_money, revenue_by, revenue_entries
from service.core.periods import Days
from service.reports.cuts import with_test_accounts_apart
from service.reports.definition import Body, ReportKind, ReportScope, Section
from service.reports.downloads import Row, money_cells

_BET_NAMES = {"main": "main bet", "pairs": "Perfect Pairs", "other": "other bets"}
_COLUMNS = "Bet", "Currency", "Staked", "Paid", "Revenue"
_NOTE = (
    "Revenue is settled stakes less what was paid, and less adjustments on the day that they "
    "were approved: the change in the house's balance. A stake that a void round returned is "
    "in both. Insurance that a source paid with its box counts as main bet."
)
_ON_TAGS = (
    "Each player's money counts under that player's tags in the round, and so does an adjustment "
    "to it."
)


def _build(scope: ReportScope) -> Body:
    entries = revenue_entries(scope.days.period)
    return with_test_accounts_apart(scope, _build_cut, "Test accounts by day", entries)


def _build_cut(scope: ReportScope, cut: Cut) -> Body:
    totals = _totals(scope, cut)
    section = Section(
        title="By day",
        columns=("Day", "Source", "Table", *_COLUMNS),
        rows=_rows(scope, cut),
        total_columns=_COLUMNS,
        totals=totals,
    )
    return Body([section], has_activity=bool(totals), notes=[_NOTE] + [_ON_TAGS] * bool(cut.tags))


def _rows(scope: ReportScope, cut: Cut) -> Iterator[Row]:
    connection, days = scope.connection, scope.days
    for day in days_with_money(connection, days.first, days.last, days.zone, scope.book):
        period = Days(day, day, days.zone).period
        of_day = revenue_by(connection, "source table_name kind", period, scope.book, cut)
        for (source, table, bet), revenue in of_day:
            yield str(day), source, table, *_cells(bet, revenue)


def _totals(scope: ReportScope, cut: Cut) -> list[Row]:
    """Return a row for each currency and kind of bet, then one for all bets in each currency."""
    by_bet = revenue_by(scope.connection, "kind", scope.days.period, scope.book, cut)
    rows = []
    all_bets: dict[Currency, Revenue] = {}
    for (bet,), revenue in sorted(by_bet, key=lambda pair: pair[1].currency):
        rows.append(_cells(bet, revenue))
        currency = revenue.currency
        so_far = all_bets.get(currency, Revenue(currency, staked=0, paid=0))
        all_bets[currency] = Revenue(
            currency, staked=so_far.staked + revenue.staked, paid=so_far.paid + revenue.paid
        )
    return rows + [_cells("all", revenue) for revenue in all_bets.values()]


def _cells(bet: str, revenue: Revenue) -> Row:
    money = money_cells(revenue.currency, revenue.staked, revenue.paid, revenue.net)
    return _BET_NAMES.get(bet, bet), *money


REPORT = ReportKind(name="revenue", title="Daily gaming revenue", build=_build)
