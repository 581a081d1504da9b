"""Keep the rows of statements that have a running balance, and the faults in each account.

Rows may come in any order of time. An account is followed again over the time of its new rows.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Table, bindparam, delete, exists, func, select

from domain.feeds.events import BalanceStated
from domain.times import to_microseconds
from projections.db.bulk import insert_rows, is_empty
from projections.db.columns import AnyRow, as_total
from projections.db.rollups import ALL_TIME
from projections.feeds.tables import ACCOUNT, BALANCE_FAULTS, BALANCE_ROWS
from projections.projection import Recorded
from replay.running_balance import Balance, Basis, Row, follow

_FAULTS_COUNTED_FIRST = 10

Account = tuple[str, str, str, int]  # Source, player, currency and digits.


class _Stored(NamedTuple):
    """The columns of `BALANCE_ROWS` between the account and `closing`."""

    at_us: int
    position: int
    import_id: str
    is_extract: int
    id: str
    change: int | None
    balance: int | None
    bet: int


def _is_of_the_account(table: Table) -> list[ColumnElement[bool]]:
    return [table.c[name] == bindparam(f"its_{name}") for name in ACCOUNT]


def _is_in_the_span(table: Table) -> list[ColumnElement[bool]]:
    is_within = table.c.at_us.between(bindparam("first"), bindparam("last"))
    return [*_is_of_the_account(table), is_within]


_rows = BALANCE_ROWS.c
_END_OF_TIME = ALL_TIME[1]
_closings = (
    select(_rows.at_us, _rows.closing, _rows.closing_in_cash)
    .where(*_is_of_the_account(BALANCE_ROWS))
    .limit(1)
)
_BEFORE = _closings.where(_rows.at_us < bindparam("first")).order_by(_rows.at_us.desc())
_AFTER = _closings.where(_rows.at_us > bindparam("last")).order_by(_rows.at_us)
_ROWS = select(*(_rows[name] for name in _Stored._fields)).where(*_is_in_the_span(BALANCE_ROWS))
_DELETES = [
    delete(table).where(*_is_in_the_span(table)) for table in (BALANCE_ROWS, BALANCE_FAULTS)
]


def add_rows(connection: Connection, events: Sequence[Recorded[BalanceStated]]) -> None:
    """Add the events' rows, and follow each of their accounts again."""
    new: dict[Account, list[_Stored]] = defaultdict(list)
    for recorded in events:
        event, row = recorded.event, recorded.event.row
        place = to_microseconds(row.at), recorded.position, event.import_id
        stored = _Stored(*place, int(event.is_extract), row.id, row.change, row.balance, row.bet)
        new[row.source, row.player, row.currency, row.digits].append(stored)
    for account, rows in new.items():
        _follow_again(connection, account, min(rows).at_us, max(rows).at_us, rows)


def remove_rows(connection: Connection, import_id: str) -> None:
    """Take out a retracted import's rows, and follow each of their accounts again."""
    account = [_rows[name] for name in ACCOUNT]
    span = func.min(_rows.at_us).label("first"), func.max(_rows.at_us).label("last")
    query = select(*account, *span).filter_by(import_id=import_id).group_by(*account)
    for row in connection.execute(query).all():
        its_account = row.source, row.player, row.currency, row.digits
        _follow_again(connection, its_account, row.first, row.last, [], retracted=import_id)


def _follow_again(
    connection: Connection,
    account: Account,
    first: int,
    last: int,
    new: list[_Stored],
    retracted: str = "",
) -> None:
    """Rewrite an account's rows and faults from `first` to `last`, in microseconds.

    The `new` rows are added, and those of the `retracted` import are dropped. The next moment's
    faults may change too. Later ones can only if its closing balance does.
    """
    given = {f"its_{name}": value for name, value in zip(ACCOUNT, account, strict=True)}
    before = connection.execute(_BEFORE, given | {"first": first}).first()
    after = connection.execute(_AFTER, given | {"last": last}).first()
    given |= {"first": first, "last": after.at_us if after else last}
    old = [_Stored(*row) for row in connection.execute(_ROWS, given)]
    if old:
        for statement in _DELETES:
            connection.execute(statement, given)
    kept = (
        row._replace(is_extract=int(row.is_extract)) for row in old if row.import_id != retracted
    )
    closing = _write(
        connection, account, _closing_of(before) if before else Balance(), [*kept, *new]
    )
    if after and _closing_of(after) != closing:
        _follow_again(connection, account, after.at_us + 1, _END_OF_TIME, [])


def _closing_of(row: AnyRow) -> Balance:
    return Balance(cash=row.closing_in_cash, cash_and_bonus=row.closing)


def _write(
    connection: Connection, account: Account, balance: Balance, stored: list[_Stored]
) -> Balance:
    """Insert the rows and their faults, given the opening balance. Return the closing one."""
    rows: list[tuple[Any, ...]] = []
    faults: list[tuple[Any, ...]] = []
    for at_us, group in groupby(sorted(stored), attrgetter("at_us")):
        moment = list(group)
        to_follow = [
            Row(row.id, row.change, row.balance, row.bet, bool(row.is_extract)) for row in moment
        ]
        balance, found = follow(balance, to_follow)
        closings = as_total(balance.cash_and_bonus), as_total(balance.cash)
        rows += ((*account, *row, *closings) for row in moment)
        faults += (
            (*account, at_us, row_id, state, basis, str(stated), str(expected))
            for basis, (row_id, state, stated, expected) in found
        )
    insert_rows(connection, BALANCE_ROWS, rows)
    insert_rows(connection, BALANCE_FAULTS, faults)
    return balance


def sources_with_balances(connection: Connection) -> Iterator[str]:
    """Yield each source in order. Stepping through the key spares reading all of its rows."""
    first = select(func.min(_rows.source))
    source = connection.scalar(first)
    while source is not None:
        yield source
        source = connection.scalar(first.where(_rows.source > source))


def has_a_checked_row(connection: Connection, source: str) -> bool:
    """Return whether any row had a balance to follow. A lone row has none, nor has an extract."""
    other = BALANCE_ROWS.alias().c
    has_another = exists().where(
        *(other[name] == _rows[name] for name in ACCOUNT),
        other.id != _rows.id,
        other.closing.is_not(None),
    )
    has_faults = not is_empty(connection, BALANCE_FAULTS, BALANCE_FAULTS.c.source == source)
    return has_faults or not is_empty(
        connection, BALANCE_ROWS, _rows.source == source, _rows.closing.is_not(None), has_another
    )


def basis_of(connection: Connection, source: str) -> Basis:
    """Return the basis on which a source has fewer faults, or "either" if no row tells."""

    def count_faults(basis: Basis, most: int) -> int:
        faults = select(BALANCE_FAULTS.c.basis).filter_by(source=source, basis=basis).limit(most)
        return connection.scalar(select(func.count()).select_from(faults.subquery())) or 0

    # The wrong basis has a fault for each bonus, so count only as far as the right one has them.
    most = _FAULTS_COUNTED_FIRST
    while True:
        cash, with_bonuses = count_faults("cash", most), count_faults("cash-and-bonus", most)
        if min(cash, with_bonuses) < most:
            break
        most *= 10
    if not (cash or with_bonuses):
        return "either"
    return "cash" if cash <= with_bonuses else "cash-and-bonus"


def faults_of(connection: Connection, source: str, basis: Basis) -> Iterator[AnyRow]:
    """Yield a source's faults on a basis, by account and then by time."""
    query = select(BALANCE_FAULTS).filter_by(source=source).order_by(*BALANCE_FAULTS.primary_key)
    query = query.where(BALANCE_FAULTS.c.basis.in_(("either", basis)))
    with connection.execute(query) as rows:
        yield from rows
