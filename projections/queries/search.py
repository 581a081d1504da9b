"""Lists of rounds, the last played first, a page at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Table,
    and_,
    case,
    exists,
    false,
    func,
    select,
    true,
    tuple_,
)

from domain.money import MAX_DIGITS, Currency
from domain.postings import NOT_BETS
from domain.times import from_microseconds, to_microseconds
from projections.db.columns import unindexed
from projections.db.rollups import ALL_TIME, DAY, Period, totals
from projections.findings.resolution import UNRESOLVED
from projections.findings.tables import CLAIMS, FINDINGS
from projections.ledger.tables import LEDGER, PLAYER_TOTALS
from projections.queries.outstanding import Outstanding, outstanding_in
from projections.rounds.lookup import locate
from projections.rounds.tables import DEBTS, IS_UNSETTLED, PLACES, ROUND_COUNTS, ROUNDS
from replay.verdict import Debt

Cursor = tuple[int, int]  # A round's time and position.
Conditions = list[ColumnElement[bool]]

OWED = ("underpaid", "overpaid", "unknown")
# Past this many entries, a player is in so many rounds that the other filters find his faster.
_MANY_ENTRIES = 150_000
_ROUNDS_PER_READ = 500
_DIGITS = tuple(dict.fromkeys((2, 0, 8, 9, *range(MAX_DIGITS + 1))))  # The commonest first.
_ANY_STAKE = 2**62


@dataclass(frozen=True)
class Filters:
    q: str | None = None  # A whole round id, SOURCE/ID or player id.
    player: str | None = None
    start: datetime | None = None
    end: datetime | None = None  # Not included.
    table: str | None = None
    source: str | None = None
    ruleset: str | None = None
    verdict: str | None = None
    status: str | None = None
    book: str | None = None
    import_id: str | None = None
    unchecked: str | None = None
    currency: str | None = None
    min_stake: Decimal | None = None
    max_stake: Decimal | None = None
    kind: str | None = None
    incident: str | None = None
    state: str | None = None
    owed: str | None = None


@dataclass
class Listed:
    cursor: Cursor
    stream: str
    source: str
    round: str
    book: str
    table: str | None
    ruleset: str
    played_at: datetime | None
    recorded_at: datetime | None  # Only where the time played is not known.
    status: str
    verdict: str
    unchecked: list[str]
    # Staked and paid, by player and currency.
    money: dict[tuple[str, Currency], list[int]] = field(default_factory=dict)
    kinds: dict[str, None] = field(default_factory=dict)
    states: set[str] = field(default_factory=set)
    debts: list[Debt] = field(default_factory=list)  # This and the next are as found.
    wallet_debts: list[Debt] = field(default_factory=list)
    outstanding: list[Outstanding] = field(default_factory=list)

    @property
    def players(self) -> list[str]:
        return list(dict.fromkeys(player for player, _ in self.money))

    @property
    def is_resolved(self) -> bool:
        return bool(self.states) and self.states.isdisjoint(UNRESOLVED)

    def totals(self, player: str | None = None) -> dict[Currency, tuple[int, int]]:
        """Staked and paid: by that player if he was in it, or else by all."""
        found: dict[Currency, tuple[int, int]] = {}
        is_in_it = player in self.players
        for (whose, currency), (staked, paid) in self.money.items():
            if whose == player or not is_in_it:
                so_far = found.get(currency, (0, 0))
                found[currency] = so_far[0] + staked, so_far[1] + paid
        return found


def list_rounds(
    connection: Connection, filters: Filters, limit: int, before: Cursor | None = None
) -> list[Listed]:
    if filters.q is None:
        return _details(connection, _keys(connection, filters, limit, before))
    source, slash, round_id = filters.q.partition("/")
    named = locate(connection, filters.q) + (locate(connection, round_id, source) if slash else [])
    keys = _keys(connection, filters, limit, before, [x.position for x in named]) if named else []
    if filters.player in (None, filters.q):
        keys += _keys(connection, replace(filters, player=filters.q), limit, before)
    return _details(connection, sorted(set(keys), reverse=True)[:limit])


def every_round(connection: Connection, filters: Filters) -> Iterator[Listed]:
    before = None
    while page := list_rounds(connection, filters, _ROUNDS_PER_READ, before):
        yield from page
        before = page[-1].cursor


def _keys(
    connection: Connection,
    filters: Filters,
    limit: int,
    before: Cursor | None,
    positions: Sequence[int] = (),
) -> list[Cursor]:
    """One table's index gives the order, and the others are asked of each round that it yields."""
    if (days := _days_with_any(connection, filters)) is None:
        return []
    on = {
        ROUNDS: _on_rounds(filters) + ([ROUNDS.c.position.in_(positions)] if positions else []),
        FINDINGS: _on_findings(filters),
        LEDGER: _on_ledger(filters),
    }
    leader = ROUNDS if positions else _leader(connection, filters, on)
    key = leader.c.at_us, leader.c.position
    where = on.pop(leader)
    if leader is LEDGER:
        # Only a bet is of a round, and the opening bet has the round's own time.
        on[ROUNDS].append(unindexed(ROUNDS.c.at_us) == LEDGER.c.at_us)
    elif leader is FINDINGS:
        on[ROUNDS].append(ROUNDS.c.position.is_not(None))
    for table, conditions in on.items():
        if conditions:
            conditions = [_without_index(x) for x in conditions]
            where.append(exists().where(table.c.position == leader.c.position, *conditions))
    start = max(days[0], to_microseconds(filters.start)) if filters.start else days[0]
    end = min(days[1], to_microseconds(filters.end)) if filters.end else days[1]
    if start > ALL_TIME[0]:
        where.append(leader.c.at_us >= start)
    # One upper bound, or SQLite may start from the wrong one.
    where.append(tuple_(*key) < before if before and before[0] < end else leader.c.at_us < end)
    query = select(*key).distinct().where(*where).order_by(*(column.desc() for column in key))
    return [(row[0], row[1]) for row in connection.execute(query.limit(limit))]


def _leader(connection: Connection, filters: Filters, on: dict[Table, Conditions]) -> Table:
    if filters.player:
        c = PLAYER_TOTALS.c
        his = totals(connection, PLAYER_TOTALS, "", c.player == filters.player, c.span == DAY)
        if his.get((), [0])[0] < _MANY_ENTRIES:
            return LEDGER
    return FINDINGS if on[FINDINGS] else ROUNDS


def _without_index(condition: ColumnElement[bool]) -> ColumnElement[bool]:
    """A row is quickest found by its position."""
    return case((condition, True), else_=False) == True  # noqa: E712


def _on_rounds(filters: Filters) -> Conditions:
    c = ROUNDS.c
    same = {
        **{name: getattr(filters, name) for name in ("source", "ruleset", "verdict", "status")},
        **{"table_name": filters.table, "book": filters.book, "import_id": filters.import_id},
    }
    where = [unindexed(c[name]) == value for name, value in same.items() if value is not None]
    if filters.unchecked:
        where.append(c.unchecked.contains(filters.unchecked, autoescape=True))
    if filters.status not in (None, "settled"):
        where.append(IS_UNSETTLED)
    if filters.currency or (filters.min_stake, filters.max_stake) != (None, None):
        rows = LEDGER.alias()
        in_detail = (
            select(rows.c.currency)
            .where(rows.c.position == c.position)
            .where(*([unindexed(rows.c.player) == filters.player] if filters.player else []))
            .group_by(rows.c.currency, rows.c.digits)
            .having(_fits(filters, rows.c, func.sum(rows.c.paid - rows.c.to_player), false()))
            .exists()
        )
        if filters.player:
            # A player's own stake is never more than the round's.
            where += [_fits(replace(filters, max_stake=None), c, c.staked, true()), in_detail]
        else:
            where.append(_fits(filters, c, c.staked, in_detail))
    return where


def _fits(
    filters: Filters, columns: Any, staked: ColumnElement[int], if_several: ColumnElement[bool]
) -> ColumnElement[bool]:
    """One CASE, since it may be asked of every round. `if_several` is for several currencies."""

    def minor(amount: Decimal, digits: int, rounding: str) -> int:
        return min(int(amount.scaleb(digits).to_integral(rounding)), _ANY_STAKE)

    def with_(digits: int) -> ColumnElement[bool]:
        where = [columns.currency == filters.currency] if filters.currency else []
        if filters.max_stake is not None:
            where.append(staked <= minor(filters.max_stake, digits, ROUND_FLOOR))
        if filters.min_stake is not None:
            where.append(staked >= minor(filters.min_stake, digits, ROUND_CEILING))
        return case((and_(True, *where), true()), else_=false())

    return case({n: with_(n) for n in _DIGITS}, value=columns.digits, else_=if_several)


def _days_with_any(connection: Connection, filters: Filters) -> Period | None:
    """The counts tell where not to look, which saves a pass over every round. None is nowhere."""
    c, places = ROUND_COUNTS.c, PLACES.c
    place = {"source": filters.source, "table_name": filters.table, "ruleset": filters.ruleset}
    of_place = [places[name] == value for name, value in place.items() if value is not None]
    if of_place and not connection.scalar(select(exists().where(*of_place, places.entries > 0))):
        return None
    counted = "book", "source", "verdict", "status"
    if not (of_day := [c[x] == value for x in counted if (value := getattr(filters, x))]):
        return ALL_TIME
    days = totals(connection, ROUND_COUNTS, "start_us", c.span == DAY, *of_day)
    return (min(days)[0], max(days)[0] + DAY) if days else None


def _on_findings(filters: Filters) -> Conditions:
    c, claims = FINDINGS.c, CLAIMS.c
    where = [c[x] == value for x in ("kind", "incident") if (value := getattr(filters, x))]
    if filters.state:
        where.append(c.state.in_(UNRESOLVED if filters.state == "unresolved" else [filters.state]))
    if filters.owed:
        left = claims.remaining
        its = [claims.position == c.position, claims.number == c.number]
        its += [dict(zip(OWED, (left > 0, left < 0, left.is_(None)), strict=True))[filters.owed]]
        its += [claims.currency == filters.currency] if filters.currency else []
        its += [unindexed(claims.player) == filters.player] if filters.player else []
        where += [c.state.in_(UNRESOLVED), exists().where(*its)]
    return where


def _on_ledger(filters: Filters) -> Conditions:
    return [LEDGER.c.player == filters.player] if filters.player else []


def _details(connection: Connection, keys: Sequence[Cursor]) -> list[Listed]:
    positions = [position for _, position in keys]
    rounds, ledger, findings, debts = (
        connection.execute(
            select(table).where(table.c.position.in_(positions)).order_by(*table.primary_key)
        ).all()
        for table in (ROUNDS, LEDGER, FINDINGS, DEBTS)
    )
    page = {}
    for x in rounds:
        at = from_microseconds(x.at_us)
        page[x.position] = Listed(
            *((x.at_us, x.position), x.stream, x.source, x.round, x.book, x.table_name),
            x.ruleset,
            None if x.played_us is None else at,
            at if x.played_us is None else None,
            *(x.status, x.verdict, x.unchecked.split()),
        )
    for x in (row for row in ledger if row.kind not in NOT_BETS):
        money = page[x.position].money.setdefault(
            (x.player, Currency(x.currency, x.digits)), [0, 0]
        )
        money[0] += x.paid - x.to_player
        money[1] += x.paid
    for x in findings:
        listed = page[x.position]
        listed.kinds[x.kind] = None
        listed.states.add(x.state)
        if x.kind == "wallet" and x.due is not None:
            currency = Currency(x.currency, x.digits)
            listed.wallet_debts.append(Debt(x.player, currency, x.due - x.paid))
    for x in debts:
        page[x.position].debts.append(Debt(x.player, Currency(x.currency, x.digits), x.amount))
    for position, outstanding in outstanding_in(connection, positions).items():
        page[position].outstanding = outstanding
    return [page[position] for position in positions]
