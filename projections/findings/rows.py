"""Turn a stored row back into a finding."""

from typing import Any

from sqlalchemy import Row

from domain.money import Currency
from replay.verdict import Finding


def finding_of(row: Row[*tuple[Any, ...]]) -> Finding:
    currency = Currency(row.currency, row.digits) if row.currency else None
    return Finding(
        *(row.kind, row.rule, row.message, row.player, row.box, row.hand, row.bet),
        currency,
        *(row.due, row.paid, row.id, row.clause),
        name=row.name,
    )
