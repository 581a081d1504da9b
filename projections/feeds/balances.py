"""Keep the rows of statements that have a running balance, and the faults in each account.

Rows may come in any order of time. An account is followed again from the earliest one that is new.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Table, bindparam, delete, exists, func, select

from domain.feeds.events import BalancesStated
from domain.times import to_microseconds
from projections.db.bulk import insert_rows, is_empty
from projections.db.columns import AnyRow, as_total
from projections.feeds.tables import ACCOUNT, BALANCE_FAULTS, BALANCE_ROWS
from projections.projection import Recorded
from replay.running_balance import Row, follow

Account = tuple[str, str, str, int]  # Source, player, currency and digits.


class _Stored(NamedTuple):
    """The columns of `BALANCE_ROWS` between the account and `closing`."""

    at_us: int
    position: int
    number: int
    import_id: str
    is_extract: int
    id: str
    change: int | None
    balance: int | None
    bet: int


def _is_of_the_account(table: Table) -> list[ColumnElement[bool]]:
    return [table.c[name] == bindparam(f"its_{name}") for name in ACCOUNT]


_rows = BALANCE_ROWS.c
_OPENING = (
    select(_rows.closing)
    .where(*_is_of_the_account(BALANCE_ROWS), _rows.at_us < bindparam("since"))
    .order_by(_rows.at_us.desc())
    .limit(1)
)
_LATER_ROWS = select(*(_rows[name] for name in _Stored._fields)).where(
    *_is_of_the_account(BALANCE_ROWS), _rows.at_us >= bindparam("since")
)
_DELETE_ROWS, _DELETE_FAULTS = (
    delete(table).where(*_is_of_the_account(table), table.c.at_us >= bindparam("since"))
    for table in (BALANCE_ROWS, BALANCE_FAULTS)
)


def add_rows(connection: Connection, events: Sequence[Recorded[BalancesStated]]) -> None:
    new: dict[Account, list[_Stored]] = defaultdict(list)
    for recorded in events:
        event = recorded.event
        for number, row in enumerate(recorded.event.rows):
            place = to_microseconds(row.at), recorded.position, number, event.import_id
            stored = _Stored(
                *place, int(event.is_extract), row.id, row.change, row.balance, row.bet
            )
            new[row.source, row.player, row.currency, row.digits].append(stored)
    for account, rows in new.items():
        _follow_again(connection, account, min(rows).at_us, rows)


def remove_rows(connection: Connection, import_id: str) -> None:
    account = [_rows[name] for name in ACCOUNT]
    query = select(*account, func.min(_rows.at_us).label("since")).filter_by(import_id=import_id)
    for row in connection.execute(query.group_by(*account)).all():
        _follow_again(
            connection,
            (row.source, row.player, row.currency, row.digits),
            row.since,
            [],
            without=import_id,
        )


def _follow_again(
    connection: Connection, account: Account, since: int, new: list[_Stored], without: str = ""
) -> None:
    """Write an account's rows and faults from a time on, with new rows and without an import's."""
    given = {f"its_{name}": value for name, value in zip(ACCOUNT, account, strict=True)}
    given["since"] = since
    old = [_Stored(*row) for row in connection.execute(_LATER_ROWS, given)]
    if old:
        connection.execute(_DELETE_ROWS, given)
        connection.execute(_DELETE_FAULTS, given)
    kept = (row._replace(is_extract=int(row.is_extract)) for row in old if row.import_id != without)
    balance = connection.scalar(_OPENING, given)
    rows: list[tuple[Any, ...]] = []
    faults: list[tuple[Any, ...]] = []
    for at_us, group in groupby(sorted([*kept, *new]), attrgetter("at_us")):
        moment = list(group)
        balance, found = follow(
            balance, [Row(*row[-4:], is_extract=bool(row.is_extract)) for row in moment]
        )
        rows += ((*account, *row, as_total(balance)) for row in moment)
        faults += (
            (*account, at_us, fault.row, fault.state, str(fault.stated), str(fault.expected))
            for fault in found
        )
    insert_rows(connection, BALANCE_ROWS, rows)
    insert_rows(connection, BALANCE_FAULTS, faults)


def sources_with_balances(connection: Connection) -> Iterator[str]:
    """Yield each source in order. Stepping through the key spares reading all of its rows."""
    source = ""
    while (
        source := connection.scalar(select(func.min(_rows.source)).where(_rows.source > source))
        or ""
    ):
        yield source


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


def faults_of(connection: Connection, source: str) -> Iterator[AnyRow]:
    query = select(BALANCE_FAULTS).filter_by(source=source).order_by(*BALANCE_FAULTS.primary_key)
    with connection.execute(query) as rows:
        yield from rows
