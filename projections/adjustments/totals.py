"""Add up the lines of adjustments. Money to players is never netted against money from them."""

from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, select

from domain.money import Currency
from projections.adjustments.tables import IS_UNPAID, LINES
from projections.db.reading import join_parts, sum_in_parts


class Flows(NamedTuple):
    """Money in each direction. Neither amount is below zero."""

    to_players: int = 0
    from_players: int = 0


def unpaid_totals(connection: Connection, *where: ColumnElement[bool]) -> dict[Currency, Flows]:
    """Return what is approved and in no wallet statement yet, of some lines or of all."""
    return _flows(connection, LINES.c.unpaid, IS_UNPAID, *where)


def moved_totals(connection: Connection, adjustment: str) -> dict[Currency, Flows]:
    """Return what the wallet has moved so far for an adjustment."""
    return _flows(connection, LINES.c.moved, LINES.c.adjustment == adjustment, LINES.c.moved != 0)


def _flows(
    connection: Connection, amount: ColumnElement[int], *where: ColumnElement[bool]
) -> dict[Currency, Flows]:
    keys = LINES.c.currency, LINES.c.digits, amount > 0
    query = select(*keys, *sum_in_parts(amount)).where(*where).group_by(*keys).order_by(*keys)
    flows: dict[Currency, Flows] = {}
    for code, digits, is_to_players, *parts in connection.execute(query):
        currency = Currency(code, digits)
        (total,) = join_parts(parts)
        change = {"to_players": total} if is_to_players else {"from_players": -total}
        flows[currency] = flows.get(currency, Flows())._replace(**change)
    return flows
