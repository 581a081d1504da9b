"""Find rounds, and list them a page at a time."""

from datetime import datetime
from typing import Any

from msgspec import Struct, field
from sqlalchemy import Connection, Select, Table, func, select, union

from domain.errors import BrokenSealError
from domain.money import Currency
from domain.times import from_microseconds
from projections import tables as t
from projections.shoes import read_excess
from replay.card_count import Excess
from replay.verdict import Debt


class Located(Struct):
    stream: str
    source: str
    round: str
    in_shoe: list[Excess] | None
    events: int

    def require_all(self, events: int) -> None:
        """A proof cannot show that a stream's last event is gone, but the views once saw it."""
        if events < self.events:
            raise BrokenSealError(
                f"Round {self.round} was judged from {self.events} events, and the journal now "
                f"gives {events}."
            )


class Listed(Struct):
    position: int
    source: str
    round: str
    book: str
    ruleset: str
    played_at: datetime | None
    status: str
    verdict: str
    kinds: list[str] = field(default_factory=list)
    players: list[str] = field(default_factory=list)
    debts: list[Debt] = field(default_factory=list)
    wallet_debts: list[Debt] = field(default_factory=list)


def locate(connection: Connection, round_id: str, source: str | None = None) -> list[Located]:
    return [
        Located(
            row.stream, row.source, row.round, read_excess(row.shoe, row.shoe_excess), row.events
        )
        for row in connection.execute(_named(t.rounds, round_id, source))
    ]


def locate_retracted(
    connection: Connection, round_id: str, source: str | None = None
) -> list[Located]:
    """The last telling from each source."""
    rows = connection.execute(_named(t.retracted, round_id, source))
    return list({x.source: Located(x.stream, x.source, x.round, None, 0) for x in rows}.values())


def _named(table: Table, round_id: str, source: str | None) -> Select[Any]:
    query = select(table).filter_by(round=round_id).order_by(table.c.source, table.c.position)
    return query if source is None else query.filter_by(source=source)


def count_by_verdict(connection: Connection) -> dict[str, int]:
    query = select(t.rounds.c.verdict, func.count()).group_by(t.rounds.c.verdict)
    return {row[0]: row[1] for row in connection.execute(query)}


def list_rounds(
    connection: Connection,
    limit: int,
    before: int | None = None,
    verdict: str | None = None,
    search: str | None = None,
) -> list[Listed]:
    """The last recorded come first. `search` is a whole round id, SOURCE/ID or player id."""
    query = select(t.rounds).order_by(t.rounds.c.position.desc()).limit(limit)
    if before is not None:
        query = query.where(t.rounds.c.position < before)
    if verdict:
        query = query.where(t.rounds.c.verdict == verdict)
    if search:
        source, _, round_id = search.partition("/")
        matches = union(
            select(t.rounds.c.position).filter_by(source=source, round=round_id),
            select(t.rounds.c.position).where(t.rounds.c.round == search),
            select(t.ledger.c.position).where(t.ledger.c.player == search),
        )
        query = query.where(t.rounds.c.position.in_(matches))
    page = {
        row.position: Listed(
            *(row.position, row.source, row.round, row.book, row.ruleset),
            None if row.played_us is None else from_microseconds(row.played_us),
            *(row.status, row.verdict),
        )
        for row in connection.execute(query)
    }
    ledger, findings, debts = (
        connection.execute(
            select(table).where(table.c.position.in_(page)).order_by(*table.primary_key)
        ).all()
        for table in (t.ledger, t.findings, t.debts)
    )
    for row in ledger:
        _add_once(page[row.position].players, row.player)
    for row in findings:
        _add_once(page[row.position].kinds, row.kind)
        if row.kind == "wallet" and row.due is not None:
            owed = Debt(row.player, Currency(row.currency, row.digits), row.due - row.paid)
            page[row.position].wallet_debts.append(owed)
    for row in debts:
        debt = Debt(row.player, Currency(row.currency, row.digits), row.amount)
        page[row.position].debts.append(debt)
    return list(page.values())


def _add_once(items: list[str], item: str) -> None:
    if item not in items:
        items.append(item)
