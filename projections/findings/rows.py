"""Turn a stored row back into a finding."""

from domain.money import Currency
from projections.db.columns import AnyRow
from replay.verdict import Finding


def finding_of(row: AnyRow) -> Finding:
    return Finding(
        kind=row.kind,
        rule=row.rule,
        message=row.message,
        player=row.player,
        box=row.box,
        hand=row.hand,
        bet=row.bet,
        currency=Currency(row.currency, row.digits) if row.currency else None,
        due=row.due,
        paid=row.paid,
        id=row.id,
        clause=row.clause,
        name=row.name,
    )
