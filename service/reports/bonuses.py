"""The sections on bonuses, in the report of balances."""

from dataclasses import replace

from projections.bonuses.queries import BonusSums, by_currency, by_player
from projections.ledger.cuts import Cut
from service.reports.definition import Body, ReportScope, Section
from service.reports.downloads import money_cells

_COLUMNS = ("Currency", "Granted", "Taken back", "Net")
_NOTE = (
    "Bonuses are the statements' bonus rows, each counted by its sign. They are in no balance, "
    "and their net is not what a player has left."
)


def with_bonuses(body: Body, scope: ReportScope) -> Body:
    """Add the sections for the period's bonuses. They are never play money, and have no tags."""
    if scope.book != "real" or any(scope.tags.values()):
        return body
    others, marked = Cut(test_accounts="without"), Cut(test_accounts="only")
    main, apart = by_currency(scope.connection, scope.days.period, marked.takes_player)
    if not (main or apart):
        return body
    sections = [*body.sections, _section(scope, "Bonuses", others, main)]
    if apart:
        sections.append(_section(scope, "Bonuses of test accounts", marked, apart))
    return replace(body, sections=sections, has_activity=True, notes=[*body.notes, _NOTE])


def _section(scope: ReportScope, title: str, cut: Cut, totals: list[BonusSums]) -> Section:
    return Section(
        title=title,
        columns=("Player", *_COLUMNS),
        rows=(
            (player, *money_cells(sums.currency, *sums.in_order))
            for player, sums in by_player(scope.connection, scope.days.period, cut.takes_player)
        ),
        total_columns=_COLUMNS,
        totals=[money_cells(sums.currency, *sums.in_order) for sums in totals],
    )
