"""Read adjustments and their lines, as proposed, approved and paid."""

import json
from collections.abc import Iterator
from datetime import datetime
from functools import cache
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, case, exists, func, or_, select

from domain.errors import UnknownError
from domain.money import Currency
from domain.times import format_time, from_microseconds, to_microseconds
from projections.adjustments.tables import ADJUSTMENTS, IS_UNPAID, LINES
from projections.adjustments.totals import Flows, moved_totals
from projections.db.columns import AnyRow, unindexed
from projections.db.reading import currency_of, join_parts, optional_time, sum_in_parts, within
from projections.db.rollups import Period
from projections.findings.tables import FINDINGS
from projections.imports.queries import Import
from projections.judging.tables import TOUCHED
from projections.rounds.tables import ROUNDS
from projections.wallet.queries import names_the_round, period_rests_on, played_between
from projections.wallet.tables import PERIODS, TRANSACTIONS

_adjustment, _line, _transaction = ADJUSTMENTS.c, LINES.c, TRANSACTIONS.c
_reversal = ADJUSTMENTS.alias().c

_IS_REVERSED = exists().where(_reversal.reverses == _adjustment.id, _reversal.state == "approved")
_HAS_LOST_A_FINDING = exists().where(
    _line.adjustment == _adjustment.id, ~exists().where(FINDINGS.c.id == _line.finding)
)
# An adjustment's state, with what has happened to it since. A proposal is outdated only while a
# finding of it is gone: an import that brings the same finding back makes it wait again.
_STAGE = case(
    (_IS_REVERSED, "reversed"),
    ((_adjustment.state != "proposed") | _adjustment.reverses.is_not(None), _adjustment.state),
    (_HAS_LOST_A_FINDING, "outdated"),
    else_=_adjustment.state,
)


class CurrencyTotal(NamedTuple):
    currency: Currency
    to_players: int
    from_players: int


class ListedAdjustment(NamedTuple):
    """An adjustment, without its lines."""

    position: int
    id: str
    state: str  # As the journal has it.
    incident: str | None
    reverses: str | None
    lines: int
    totals: list[CurrencyTotal]  # As proposed.
    proposed_by: str
    proposed_at: datetime
    answered_by: str | None
    answered_at: datetime | None
    unpaid: int  # How many lines wait for the wallet.
    status: str  # The state, or else "outdated", "reversed", "paid" or "not needed".
    moved: dict[Currency, Flows]  # By the wallet.


class Line(NamedTuple):
    """What an adjustment moves for one finding and player. Below zero is taken from the player."""

    position: int
    adjustment: str
    state: str
    source: str
    round: str
    finding: str
    corrects: str  # "settlement" or "wallet".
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
        """An unused transaction id, under which the wallet is to move what is unpaid."""
        return f"{self.id}.{self.ids_used + 1}" if self.ids_used else self.id


class ApprovedTotal(NamedTuple):
    corrects: str
    currency: Currency
    lines: int
    amount: int


def adjustment(connection: Connection, id_: str) -> ListedAdjustment:
    if found := _read_adjustments(connection, 1, _adjustment.id == id_):
        return found[0]
    raise UnknownError(f"Unknown adjustment {id_!r:.40}.")


def latest_adjustments(
    connection: Connection, limit: int, before: int | None = None, **filters: str | None
) -> list[ListedAdjustment]:
    """Return a page of adjustments, the latest first. `filters` are values of their columns."""
    where = [_adjustment[name] == value for name, value in filters.items() if value]
    if before:
        where.append(_adjustment.position < before)
    return _read_adjustments(connection, limit, *where)


def unanswered(
    connection: Connection, status: Literal["proposed", "outdated"], limit: int
) -> list[ListedAdjustment]:
    """Return the latest proposals that wait for approval, or those that cannot be approved."""
    is_proposal = _adjustment.state == "proposed"
    return _read_adjustments(connection, limit, is_proposal, _STAGE.in_([status]))


def count_proposed(connection: Connection) -> int:
    """Count the proposals that wait for approval."""
    query = select(func.count()).where(_adjustment.state == "proposed", _STAGE == "proposed")
    return connection.scalar(query) or 0


def waiting_adjustments(
    connection: Connection, approved_before: datetime
) -> Iterator[tuple[str, int, datetime | None]]:
    """Yield those that wait for approval, and those approved before a time that are not paid.

    Each has its id, its number of lines, and the time of its approval if it has had one.
    """
    is_proposed = (_adjustment.state == "proposed") & (_STAGE == "proposed")
    is_unpaid = _adjustment.id.in_(select(_line.adjustment).where(IS_UNPAID))
    is_old = _adjustment.answered_us < to_microseconds(approved_before)
    for waits in is_proposed, is_unpaid & is_old:
        query = select(*_adjustment["id", "lines", "answered_us"]).where(waits)
        for row in connection.execute(query.order_by(_adjustment.position)):
            yield row.id, row.lines, optional_time(row.answered_us)


def count_unpaid(connection: Connection) -> int:
    """Count the approved lines that wait for the wallet."""
    return connection.scalar(select(func.count()).select_from(LINES).where(IS_UNPAID)) or 0


def count_paid_elsewhere(connection: Connection, id_: str | None = None) -> int:
    """Count the unpaid lines whose round and player have an `adjustment` row of another source."""
    unpaid = select(_line.round, _line.player, _line.source).where(IS_UNPAID)
    unpaid = unpaid.filter_by(adjustment=id_) if id_ else unpaid
    # Not a subquery for each line, which would read all of a crowded round's rows every time.
    rows = select(_transaction.round, _transaction.player, _transaction.source).where(
        _transaction.type == "adjustment",
        _transaction.round.in_(unpaid.with_only_columns(_line.round)),
    )
    sources: dict[tuple[str, str], set[str]] = {}
    for round_id, player, source in connection.execute(rows):
        sources.setdefault((round_id, player), set()).add(source)
    lines = connection.execute(unpaid) if sources else ()
    return sum(bool(sources.get(line[:2], set()) - {line.source}) for line in lines)


def lines_of(connection: Connection, id_: str, after: int = 0) -> Iterator[Line]:
    return _read_lines(connection, _line.adjustment == id_, unindexed(_line.position) > after)


def lines_on_round(connection: Connection, source: str, round_id: str) -> list[Line]:
    return list(_read_lines(connection, _line.round == round_id, _line.source == source))


def unpaid_lines(connection: Connection, id_: str | None = None) -> Iterator[Line]:
    of_adjustment = [_line.adjustment == id_] if id_ else []
    return _read_lines(connection, IS_UNPAID, *of_adjustment)


def lines_approved_in(
    connection: Connection, period: Period, *where: ColumnElement[bool]
) -> Iterator[Line]:
    """Yield the lines that were approved in a period, in the order of approval."""
    query = _ids_approved_in(period).order_by(_adjustment.answered_us, _adjustment.position)
    for id_ in connection.scalars(query).all():
        yield from _read_lines(connection, _line.adjustment == id_, *where)


def totals_approved_in(
    connection: Connection, period: Period, *where: ColumnElement[bool]
) -> Iterator[ApprovedTotal]:
    """Add up the lines that were approved in a period, by what they correct and by currency."""
    keys = _line.corrects, _line.currency, _line.digits
    query = select(*keys, func.count(), *sum_in_parts(_line.amount))
    query = query.where(_line.adjustment.in_(_ids_approved_in(period)), *where)
    rows = connection.execute(query.group_by(*keys).order_by(*keys))
    for corrects, code, digits, lines, *parts in rows:
        (amount,) = join_parts(parts)
        yield ApprovedTotal(corrects, Currency(code, digits), lines, amount)


def adjustments_resting_on_round(connection: Connection, source: str, round_id: str) -> list[str]:
    """Return the ids of the adjustments in force that have a line on this round."""
    return _ids_in_force(connection, _line.round == round_id, _line.source == source)


def adjustments_resting_on_import(connection: Connection, imported: Import) -> list[str]:
    """Return the ids of the adjustments in force that depend on what an import recorded.

    An adjustment does not depend on a later statement, such as the one that paid it.
    """
    of_its_round = exists().where(names_the_round(LINES))
    opened_the_round = of_its_round.where(unindexed(ROUNDS.c.import_id) == imported.id)
    added_to_the_round = of_its_round.where(
        TOUCHED.c.position == ROUNDS.c.position, TOUCHED.c.import_id == imported.id
    )
    has_wallet_rows = exists().where(
        _transaction.round == _line.round,
        _transaction.source == _line.source,
        unindexed(_transaction.import_id) == imported.id,
    )
    covers_the_round = of_its_round.where(
        played_between(PERIODS.c.source, PERIODS.c.start_us, PERIODS.c.end_us),
        period_rests_on(imported.id),
    )
    is_later_wallet_line = (_line.corrects == "wallet") & (_line.position > imported.position)
    by_statement = is_later_wallet_line & (has_wallet_rows | covers_the_round)
    return _ids_in_force(connection, or_(opened_the_round, added_to_the_round, by_statement))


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


def _ids_in_force(connection: Connection, *of_a_line: ColumnElement[bool]) -> list[str]:
    """Return the adjustments with such a line that are approved, not reversed, and no reversal."""
    query = select(_adjustment.id).where(
        _adjustment.state == "approved",
        _adjustment.reverses.is_(None),
        ~_IS_REVERSED,
        exists().where(unindexed(_line.adjustment) == _adjustment.id, *of_a_line),
    )
    return list(connection.scalars(query.order_by(_adjustment.position)))


def _ids_approved_in(period: Period) -> Select[str]:
    is_approved = _adjustment.state == "approved"
    return select(_adjustment.id).where(is_approved, within(_adjustment.answered_us, period))


def _read_adjustments(
    connection: Connection, limit: int, *where: ColumnElement[bool]
) -> list[ListedAdjustment]:
    unpaid = select(func.count()).where(_line.adjustment == _adjustment.id, IS_UNPAID)
    query = select(ADJUSTMENTS, unpaid.scalar_subquery().label("unpaid"), _STAGE.label("stage"))
    query = query.where(*where).order_by(_adjustment.position.desc()).limit(limit)
    return [_adjustment_of(connection, row) for row in connection.execute(query).all()]


def _adjustment_of(connection: Connection, row: AnyRow) -> ListedAdjustment:
    moved = moved_totals(connection, row.id)
    return ListedAdjustment(
        position=row.position,
        id=row.id,
        state=row.state,
        incident=row.incident,
        reverses=row.reverses,
        lines=row.lines,
        totals=[
            CurrencyTotal(Currency(code, digits), to_players, from_players)
            for code, digits, to_players, from_players in json.loads(row.totals)
        ],
        proposed_by=row.proposed_by,
        proposed_at=from_microseconds(row.proposed_us),
        answered_by=row.answered_by,
        answered_at=_answered_at(row),
        unpaid=row.unpaid,
        status=_status(row.stage, is_waiting=row.unpaid > 0, has_moved=bool(moved)),
        moved=moved,
    )


def _read_lines(connection: Connection, *where: ColumnElement[bool]) -> Iterator[Line]:
    @cache  # The query looks at every line of the adjustment, so it is run once for each.
    def stage_of(id_: str) -> str:
        return str(connection.scalar(select(_STAGE).where(_adjustment.id == id_)))

    query = select(LINES, _adjustment.proposed_by, _adjustment.answered_by, _adjustment.answered_us)
    query = query.join(ADJUSTMENTS, _adjustment.id == _line.adjustment).where(*where)
    for row in connection.execute(query.order_by(_line.position)):
        yield Line(
            position=row.position,
            adjustment=row.adjustment,
            state=row.state,
            source=row.source,
            round=row.round,
            finding=row.finding,
            corrects=row.corrects,
            player=row.player,
            currency=currency_of(row),
            amount=row.amount,
            by_hand=row.by_hand,
            id=row.id,
            moved=row.moved,
            unpaid=row.unpaid,
            ids_used=row.ids_used,
            proposed_by=row.proposed_by,
            answered_by=row.answered_by,
            answered_at=_answered_at(row),
            status=_status(stage_of(row.adjustment), row.unpaid != 0, row.moved != 0),
        )


def _answered_at(row: AnyRow) -> datetime | None:
    return from_microseconds(row.answered_us) if row.answered_by else None


def _status(stage: str, is_waiting: bool, has_moved: bool) -> str:
    """Return the status of an adjustment or a line. Only a row of the wallet's makes it "paid"."""
    if stage != "approved" or is_waiting:
        return stage
    return "paid" if has_moved else "not needed"
