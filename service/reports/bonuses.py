"""The section on bonuses, in the report of balances."""

from dataclasses import replace

from projections.bonuses.queries import by_currency, by_player
from projections.ledger.cuts import marks
from service.reports.definition import Body, ReportScope, Section
from service.reports.downloads import money_cells

_COLUMNS = ("Currency", "Granted", "Taken back", "Net")
_NOTE = (
    "Bonuses are the statements' bonus rows, each counted by its sign. They are in no balance, "
    "and their net is not what a player has left."
)


def with_bonuses(body: Body, scope: ReportScope) -> Body:
    """Add the section if the period has bonuses. They are never play money, and have no tags."""
    connection, period = scope.connection, scope.days.period
    may_have_any = scope.book == "real" and not any(scope.tags.values())
    totals = by_currency(connection, period) if may_have_any else []
    if not totals:
        return body
    section = Section(
        title="Bonuses",
        columns=("Player", *_COLUMNS),
        rows=(
            (player, *money_cells(sums.currency, *sums.in_order))
            for player, sums in by_player(connection, period)
        ),
        total_columns=_COLUMNS,
        totals=[money_cells(sums.currency, *sums.in_order) for sums in totals],
    )
    note = f"{_NOTE} Those of test accounts are among them." if marks(connection) else _NOTE
    sections, notes = [*body.sections, section], [*body.notes, note]
    return replace(body, sections=sections, has_activity=True, notes=notes)
