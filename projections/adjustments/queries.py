"""Adjustments and their lines, as proposed, approved and paid."""

import json
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cache
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, case, exists, func, or_, select

from domain.errors import UnknownError
from domain.money import Currency
from domain.streams import RoundKey
from domain.times import format_time, from_microseconds
from projections.adjustments.tables import ADJUSTMENTS, IS_UNPAID, LINES
from projections.db.bulk import rows_where
from projections.db.columns import SPLIT, AnyRow, unindexed
from projections.db.rollups import Period
from projections.findings.tables import FINDINGS
from projections.imports.queries import Import
from projections.judging.tables import TOUCHED
from projections.rounds.tables import ROUNDS
from projections.wallet.queries import COVERS_THE_ROUND, names_the_round
from projections.wallet.tables import PERIODS, TRANSACTIONS

_a, _l = ADJUSTMENTS.c, LINES.c
_reversal = ADJUSTMENTS.alias()

_IS_REVERSED = exists().where(_reversal.c.reverses == _a.id, _reversal.c.state == "approved")
_HAS_LOST_A_FINDING = exists().where(
    _l.adjustment == _a.id, ~exists().where(FINDINGS.c.id == _l.finding)
)
# An adjustment's state, with what has happened to it since. A proposal is outdated only while a
# finding of it is gone: an import that brings the same finding back makes it wait again.
_STAGE = case(
    (_IS_REVERSED, "reversed"),
    ((_a.state != "proposed") | _a.reverses.is_not(None), _a.state),
    (_HAS_LOST_A_FINDING, "outdated"),
    else_=_a.state,
)


class Listed(NamedTuple):
    position: int
    id: str
    state: str
    incident: str | None
    reverses: str | None
    lines: int
    totals: list[tuple[Currency, int, int]]  # To players, and from them.
    proposed_by: str
    proposed_at: datetime
    answered_by: str | None
    answered_at: datetime | None
    unpaid: int  # Lines.
    status: str
    moved: dict[Currency, tuple[int, int]]  # By the wallet, to players and from them.


class Line(NamedTuple):
    position: int
    adjustment: str
    state: str
    source: str
    round: str
    finding: str
    corrects: str
    player: str
    currency: Currency
    amount: int
    by_hand: bool
    id: str
    moved: int
    unpaid: int
    ids_used: int
    proposed_by: str
    answered_by: str | None
    answered_at: datetime | None
    status: str

    @property
    def transaction(self) -> str:
        """An id for the wallet to move what is unpaid under, which no row has yet."""
        return f"{self.id}.{self.ids_used + 1}" if self.ids_used else self.id


def _status(stage: str, is_waiting: bool, has_moved: bool) -> str:
    """Return the status of an adjustment or a line. Only a row of the wallet's makes it "paid"."""
    if stage != "approved" or is_waiting:
        return stage
    return "paid" if has_moved else "not needed"


def adjustment(connection: Connection, id_: str) -> Listed:
    if found := _list(connection, 1, _a.id == id_):
        return found[0]
    raise UnknownError(f"Unknown adjustment {id_!r:.40}.")


def latest(
    connection: Connection, limit: int, before: int | None = None, **same: str | None
) -> list[Listed]:
    where = [_a[name] == value for name, value in same.items() if value]
    return _list(connection, limit, *where, *([_a.position < before] if before else []))


def unanswered(
    connection: Connection, status: Literal["proposed", "outdated"], limit: int
) -> list[Listed]:
    """Return the latest proposals that wait for approval, or those that cannot be approved."""
    return _list(connection, limit, _a.state == "proposed", _STAGE.in_([status]))


def count_proposed(connection: Connection) -> int:
    """Count the proposals that wait for approval."""
    query = select(func.count()).where(_a.state == "proposed", _STAGE == "proposed")
    return connection.scalar(query) or 0


def count_unpaid(connection: Connection) -> int:
    return connection.scalar(select(func.count()).select_from(LINES).where(IS_UNPAID)) or 0


def count_paid_elsewhere(connection: Connection, id_: str | None = None) -> int:
    """Count the unpaid lines whose round and player have an `adjustment` row of another source."""
    rows = TRANSACTIONS.c
    is_elsewhere = exists().where(
        rows.round == _l.round,
        rows.player == _l.player,
        rows.type == "adjustment",
        rows.source != _l.source,
    )
    query = select(func.count()).select_from(LINES).where(IS_UNPAID, is_elsewhere)
    return connection.scalar(query.filter_by(adjustment=id_) if id_ else query) or 0


def unpaid_totals(
    connection: Connection, incident: str | None = None
) -> dict[Currency, tuple[int, int]]:
    """What the wallet has still to move, to players and from them."""
    of_incident = [_l.incident == incident] if incident else []
    return _totals(connection, _l.unpaid, IS_UNPAID, *of_incident)


def _totals(
    connection: Connection, amount: ColumnElement[int], *where: ColumnElement[bool]
) -> dict[Currency, tuple[int, int]]:
    """Add up a column of the lines, to players and from them."""
    keys = _l.currency, _l.digits, amount > 0
    query = select(*keys, func.sum(amount // SPLIT), func.sum(amount % SPLIT)).where(*where)
    found: dict[Currency, tuple[int, int]] = {}
    for code, digits, is_to_players, high, low in connection.execute(
        query.group_by(*keys).order_by(*keys)
    ):
        to, back = found.get(currency := Currency(code, digits), (0, 0))
        found[currency] = (high * SPLIT + low, back) if is_to_players else (to, -high * SPLIT - low)
    return found


def lines_of(connection: Connection, id_: str, after: int = 0) -> Iterator[Line]:
    return _lines(connection, _l.adjustment == id_, unindexed(_l.position) > after)


def lines_on_round(connection: Connection, source: str, round_id: str) -> list[Line]:
    return list(_lines(connection, _l.round == round_id, _l.source == source))


def unpaid_lines(connection: Connection, id_: str | None = None) -> Iterator[Line]:
    return _lines(connection, IS_UNPAID, *([_l.adjustment == id_] if id_ else []))


def approved_in(connection: Connection, period: Period) -> Iterator[Line]:
    for id_ in connection.scalars(_approved_in(period).order_by(_a.answered_us, _a.position)).all():
        yield from lines_of(connection, id_)


def totals_approved_in(
    connection: Connection, period: Period
) -> Iterator[tuple[str, Currency, int, int]]:
    """What each corrects, its currency, how many lines, and their sum."""
    keys = _l.corrects, _l.currency, _l.digits
    sums = func.count(), func.sum(_l.amount // SPLIT), func.sum(_l.amount % SPLIT)
    query = select(*keys, *sums).where(_l.adjustment.in_(_approved_in(period)))
    for x in connection.execute(query.group_by(*keys).order_by(*keys)):
        yield x[0], Currency(x[1], x[2]), x[3], x[4] * SPLIT + x[5]


def wallet_adjustments(
    connection: Connection, keys: Iterable[RoundKey]
) -> dict[tuple[str, str, str], list[str]]:
    """The ids of the wallet's `adjustment` rows so far, by source, round and player."""
    c, found = TRANSACTIONS.c, dict[tuple[str, str, str], list[str]]()
    query = select(c.source, c.round, c.player, c.id).where(
        c.type == "adjustment", c.contests.is_(None)
    )
    for x in rows_where(
        connection, query.order_by(c.position), c.round, {round_id for _, round_id in keys}
    ):
        found.setdefault((x.source, x.round, x.player), []).append(x.id)
    return found


def resting_on_round(connection: Connection, source: str, round_id: str) -> list[str]:
    return _in_force(connection, _l.round == round_id, _l.source == source)


def resting_on_import(connection: Connection, imported: Import) -> list[str]:
    """A statement that only came later, such as the one that paid it, is no ground of it."""
    id_, its_round, rows = imported.id, names_the_round(LINES), TRANSACTIONS.c
    touched = (TOUCHED.c.position == ROUNDS.c.position) & (TOUCHED.c.import_id == id_)
    has_rows = exists().where(
        rows.round == _l.round, rows.source == _l.source, unindexed(rows.import_id) == id_
    )
    covers = PERIODS.c.imports.contains(f" {id_} ", autoescape=True)
    by_statement = has_rows | exists().where(its_round, COVERS_THE_ROUND, covers)
    rests = or_(
        exists().where(its_round, unindexed(ROUNDS.c.import_id) == id_),
        exists().where(its_round, touched),
        (_l.corrects == "wallet") & (_l.position > imported.position) & by_statement,
    )
    return _in_force(connection, rests)


def line_json(line: Line) -> dict[str, Any]:
    names = "adjustment", "status", "source", "round", "finding", "corrects", "player"
    return {name: getattr(line, name) for name in names} | {
        "currency": line.currency.code,
        "amount": line.currency.format(line.amount),
        "moved": line.currency.format(line.moved),
        "unpaid": line.currency.format(line.unpaid),
        "proposed_by": line.proposed_by,
        "answered_by": line.answered_by,
        "answered_at": line.answered_at and format_time(line.answered_at),
    }


def _in_force(connection: Connection, *where: ColumnElement[bool]) -> list[str]:
    """Approved, and neither a reversal nor reversed."""
    query = select(_a.id).where(_a.state == "approved", _a.reverses.is_(None), ~_IS_REVERSED)
    query = query.where(exists().where(unindexed(_l.adjustment) == _a.id, *where))
    return list(connection.scalars(query.order_by(_a.position)))


def _approved_in(period: Period) -> Select[str]:
    return select(_a.id).where(
        _a.state == "approved", _a.answered_us.between(period[0], period[1] - 1)
    )


def _list(connection: Connection, limit: int, *where: ColumnElement[bool]) -> list[Listed]:
    unpaid = select(func.count()).where(_l.adjustment == _a.id, IS_UNPAID).scalar_subquery()
    query = select(ADJUSTMENTS, unpaid.label("unpaid"), _STAGE.label("stage")).where(*where)
    rows = connection.execute(query.order_by(_a.position.desc()).limit(limit)).all()
    return [_listed(connection, row) for row in rows]


def _listed(connection: Connection, row: AnyRow) -> Listed:
    totals = json.loads(row.totals)
    moved = _totals(connection, _l.moved, _l.adjustment == row.id, _l.moved != 0)
    answered_by, answered_at = _answer(row)
    return Listed(
        position=row.position,
        id=row.id,
        state=row.state,
        incident=row.incident,
        reverses=row.reverses,
        lines=row.lines,
        totals=[(Currency(code, digits), to, back) for code, digits, to, back in totals],
        proposed_by=row.proposed_by,
        proposed_at=from_microseconds(row.proposed_us),
        answered_by=answered_by,
        answered_at=answered_at,
        unpaid=row.unpaid,
        status=_status(row.stage, row.unpaid > 0, bool(moved)),
        moved=moved,
    )


def _lines(connection: Connection, *where: ColumnElement[bool]) -> Iterator[Line]:
    @cache  # It looks at every line of the adjustment, so it is asked once for each.
    def stage_of(id_: str) -> str:
        return str(connection.scalar(select(_STAGE).where(_a.id == id_)))

    of = _a.proposed_by, _a.answered_by, _a.answered_us
    query = select(LINES, *of).join(ADJUSTMENTS, _a.id == _l.adjustment).where(*where)
    for x in connection.execute(query.order_by(_l.position)):
        yield Line(
            *(x.position, x.adjustment, x.state, x.source, x.round, x.finding, x.corrects),
            x.player,
            Currency(x.currency, x.digits),
            *(x.amount, x.by_hand, x.id, x.moved, x.unpaid, x.ids_used, x.proposed_by),
            *_answer(x),
            _status(stage_of(x.adjustment), x.unpaid != 0, x.moved != 0),
        )


def _answer(row: AnyRow) -> tuple[str | None, datetime | None]:
    return row.answered_by, from_microseconds(row.answered_us) if row.answered_by else None
