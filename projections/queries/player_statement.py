"""List a player's statement: each round, deposit, withdrawal and adjustment, with the balance."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, func, null, select, tuple_

from domain.postings import NOT_BETS
from domain.times import from_microseconds
from projections.adjustments.tables import LINES
from projections.db.rollups import Period
from projections.ledger.accounts import Account, Cursor, balance_before, entries_of
from projections.ledger.tables import LEDGER
from projections.rounds.tables import ROUNDS
from projections.wallet.tables import TRANSACTIONS

_LINES_PER_READ = 500


class StatementLine(NamedTuple):
    cursor: Cursor
    at: datetime
    kind: str  # `round`, or one of NOT_BETS.
    source: str
    reference: str | None  # The id of the round, the adjustment or the wallet's transaction.
    verdict: str | None  # This and the next are a round's.
    status: str | None
    staked: int
    paid: int
    change: int
    balance: int  # After this line.


def statement_page(
    connection: Connection, account: Account, period: Period, limit: int, before: Cursor | None
) -> list[StatementLine]:
    """Return a page of an account's lines, the latest first."""
    start_us, end_us = period
    end = min(before, (end_us, 0)) if before else (end_us, 0)
    balance = balance_before(connection, account, end)
    return _read_lines(connection, account, start_us, end, limit, balance)


def whole_statement(
    connection: Connection, account: Account, period: Period
) -> Iterator[StatementLine]:
    page = statement_page(connection, account, period, _LINES_PER_READ, None)
    while page:
        yield from page
        last = page[-1]
        balance = last.balance - last.change
        page = _read_lines(connection, account, period[0], last.cursor, _LINES_PER_READ, balance)


def _read_lines(
    connection: Connection, account: Account, start_us: int, end: Cursor, limit: int, balance: int
) -> list[StatementLine]:
    """Read back from `end`, where the account had this balance."""
    entry = LEDGER.c
    cursor = entry.at_us, entry.position
    query = (
        select(*cursor, func.min(entry.kind), func.min(entry.source))
        .add_columns(func.sum(entry.to_player), func.sum(entry.paid))
        .where(*entries_of(account), entry.at_us >= start_us, tuple_(*cursor) < end)
        .group_by(*cursor)
        .order_by(entry.at_us.desc(), entry.position.desc())
    )
    rows = connection.execute(query.limit(limit)).all()
    details = _details(connection, [row.position for row in rows])
    lines = []
    for at_us, position, kind, source, change, paid in rows:
        is_round = kind not in NOT_BETS
        reference, verdict, status = details.get(position, (None, None, None))
        line = StatementLine(
            cursor=(at_us, position),
            at=from_microseconds(at_us),
            kind="round" if is_round else kind,
            source=source,
            reference=reference,
            verdict=verdict,
            status=status,
            staked=paid - change if is_round else 0,
            paid=paid,
            change=change,
            balance=balance,
        )
        lines.append(line)
        balance -= change
    return lines


def _details(connection: Connection, positions: Sequence[int]) -> dict[int, Sequence[str | None]]:
    """Return the reference, verdict and status of whatever is at each position."""
    details: dict[int, Sequence[str | None]] = {}
    for table, columns in (
        (ROUNDS, (ROUNDS.c.round, ROUNDS.c.verdict, ROUNDS.c.status)),
        (LINES, (LINES.c.adjustment, null(), null())),
        (TRANSACTIONS, (TRANSACTIONS.c.id, null(), null())),
    ):
        query = select(table.c.position, *columns).where(table.c.position.in_(positions))
        details |= {row[0]: row[1:] for row in connection.execute(query)}
    return details
