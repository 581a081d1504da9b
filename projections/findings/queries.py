"""Findings as they stand: what is still owed on each, and who has accepted it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from heapq import merge
from itertools import islice
from operator import attrgetter
from typing import Any, NamedTuple

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Select,
    Table,
    exists,
    func,
    literal,
    select,
    tuple_,
)

from domain.money import Currency
from domain.times import from_microseconds
from projections.db.bulk import rows_where
from projections.db.columns import AnyRow
from projections.db.rollups import Period
from projections.findings.resolution import UNRESOLVED
from projections.findings.rows import finding_of
from projections.findings.tables import ACCEPTED, CLAIMS, CLEARED, FINDINGS, INCIDENT_COUNTS
from projections.rounds.tables import ROUNDS
from replay.findings.claims import facts_of
from replay.verdict import Finding

Cursor = tuple[int, int, int]  # A finding's time, position and number.

_c = FINDINGS.c
_FINDINGS_PER_READ = 200


class Share(NamedTuple):
    player: str
    currency: Currency
    owed: int | None
    remaining: int | None
    wallet_net: int | None


class Accepted(NamedTuple):
    acceptance: str
    by: str
    at: datetime
    reason: str  # Its hash.


@dataclass
class Standing:
    cursor: Cursor
    source: str
    round: str | None
    book: str
    table: str | None
    at: datetime
    is_timed: bool
    is_open: bool  # Its round, which can then not be adjusted yet.
    cards: str
    incident: str
    state: str
    finding: Finding
    shares: list[Share] = field(default_factory=list)
    accepted: Accepted | None = None

    @property
    def position(self) -> int:
        return self.cursor[1]

    @property
    def is_resolved(self) -> bool:
        return self.state not in UNRESOLVED

    @property
    def facts(self) -> str:
        return facts_of(
            self.cards, ((x.player, x.currency, x.remaining, x.wallet_net) for x in self.shares)
        )

    @property
    def may_be_owed(self) -> bool:
        return any(share.remaining is None or share.remaining > 0 for share in self.shares)


def of_round(connection: Connection, source: str, round_id: str) -> list[Standing]:
    """Whether it is recorded, or only named by wallet rows."""
    recorded = select(ROUNDS.c.position).filter_by(source=source, round=round_id)
    loose = select(_c.position).where(_c.is_unmatched).filter_by(source=source, round=round_id)
    return list(_read(connection, _query(_c.position.in_(recorded.union(loose)))))


def named(connection: Connection, ids: Sequence[str]) -> dict[str, Standing]:
    rows = rows_where(connection, select(FINDINGS), _c.id, ids)
    return {x.finding.id: x for x in _in_full(connection, iter(list(rows)))}


def of_player(connection: Connection, player: str, period: Period, limit: int) -> list[Standing]:
    """The latest first."""
    c = CLAIMS.c
    has_not_cleared = exists().where(_c.position == c.position, _c.number == c.number)
    his = select(c.position, c.number).where(
        has_not_cleared, c.player == player, c.at_us.between(period[0], period[1] - 1)
    )
    latest = his.order_by(c.at_us.desc(), c.position.desc(), c.number.desc()).limit(limit)
    return list(_read(connection, _query(tuple_(_c.position, _c.number).in_(latest))))[::-1]


def listed(
    connection: Connection,
    incident: str | None = None,
    kind: str | None = None,
    state: str | None = None,
    after: Cursor | None = None,
) -> Iterator[Standing]:
    """By the time played."""
    where = [_c[name] == value for name, value in (("incident", incident), ("kind", kind)) if value]
    if state:
        where.append(_c.state.in_(UNRESOLVED if state == "unresolved" else [state]))
    return _read(connection, _query(*where, *_later_than(FINDINGS, after)))


def of_incident(
    connection: Connection, incident: str, after: Cursor | None = None
) -> Iterator[Standing]:
    """Return its findings by the time played, with those that the wallet has put right."""
    return _with_the_cleared(
        connection, lambda table: [table.c.incident == incident, *_later_than(table, after)]
    )


def count_open(connection: Connection, incident: str) -> int:
    c = INCIDENT_COUNTS.c
    query = select(func.sum(c.entries)).where(c.incident == incident, c.state == "open")
    return connection.scalar(query) or 0


def played_in(connection: Connection, period: Period, book: str) -> Iterator[Standing]:
    """Return a period's findings, with those that the wallet has put right."""
    return _with_the_cleared(
        connection,
        lambda table: [table.c.at_us.between(period[0], period[1] - 1), table.c.book == book],
    )


def _with_the_cleared(
    connection: Connection, where: Callable[[Table], list[ColumnElement[bool]]]
) -> Iterator[Standing]:
    queries = (_query(*where(table), table=table) for table in (FINDINGS, CLEARED))
    return merge(*(_read(connection, query) for query in queries), key=attrgetter("cursor"))


def _later_than(table: Table, cursor: Cursor | None) -> list[ColumnElement[bool]]:
    if cursor is None:
        return []
    bound = tuple_(*(literal(part, BigInteger) for part in cursor))
    return [table.c.at_us >= cursor[0], tuple_(*_key_of(table)) > bound]


def _key_of(table: Table) -> list[ColumnElement[int]]:
    return [table.c.at_us, table.c.position, table.c.number]


def _query(*where: ColumnElement[bool], table: Table = FINDINGS) -> Select[*tuple[Any, ...]]:
    return select(table).where(*where).order_by(*_key_of(table))


def _read(connection: Connection, query: Select[*tuple[Any, ...]]) -> Iterator[Standing]:
    yield from _in_full(connection, iter(connection.execute(query)))


def _in_full(connection: Connection, rows: Iterator[AnyRow]) -> Iterator[Standing]:
    while chunk := list(islice(rows, _FINDINGS_PER_READ)):
        found = {
            (x.position, x.number): Standing(
                *((x.at_us, x.position, x.number), x.source, x.round, x.book, x.table_name),
                from_microseconds(x.at_us),
                *(x.is_timed, x.is_open, x.cards, x.incident, x.state),
                finding_of(x),
            )
            for x in chunk
        }
        claims = select(CLAIMS).order_by(*CLAIMS.primary_key)
        for x in rows_where(connection, claims, CLAIMS.c.position, {key[0] for key in found}):
            if standing := found.get((x.position, x.number)):
                currency = Currency(x.currency, x.digits)
                standing.shares.append(Share(x.player, currency, x.owed, x.remaining, x.wallet_net))
        accepted = {x.finding.id: x for x in found.values() if x.state == "accepted"}
        in_order = select(ACCEPTED).order_by(ACCEPTED.c.position)
        for x in rows_where(connection, in_order, ACCEPTED.c.finding, accepted):
            if x.facts == accepted[x.finding].facts:
                at = from_microseconds(x.at_us)
                accepted[x.finding].accepted = Accepted(x.acceptance, x.by, at, x.reason)
        yield from found.values()
