"""A player's account over time: what moved in a period, and the balance at any moment."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, func, null, select, tuple_

from domain.money import Currency
from domain.postings import NOT_BETS
from domain.streams import RoundKey
from domain.times import from_microseconds
from projections.adjustments.tables import LINES
from projections.db.columns import SPLIT, unindexed
from projections.db.rollups import ALL_TIME, DAY, MINUTE, Period, Totals, add_to, runs, totals
from projections.ledger.projection import PLAYER_SPANS
from projections.ledger.tables import BALANCES, LEDGER, PLAYER_TOTALS
from projections.queries.search import Cursor
from projections.rounds.tables import ROUNDS
from projections.wallet.tables import TRANSACTIONS

_WHOSE = "book player currency digits"
_ENTRIES_TO_CHART = 4000
_FEW_DAYS = 2
_LINES_PER_READ = 500
_PLAYERS_PER_READ = 51


class Account(NamedTuple):
    book: str
    player: str
    currency: Currency


@dataclass
class Movements:
    entries: int = 0
    opening: int = 0
    deposits: int = 0
    withdrawals: int = 0
    staked: int = 0
    paid: int = 0
    adjustments: int = 0

    @property
    def closing(self) -> int:
        cashier = self.deposits - self.withdrawals
        return self.opening + cashier - self.staked + self.paid + self.adjustments

    @property
    def in_order(self) -> tuple[int, ...]:
        moved = self.deposits, self.withdrawals, self.staked, self.paid, self.adjustments
        return self.opening, *moved, self.closing

    def add(self, kind: str, entries: int, to_player: int, paid: int) -> None:
        self.entries += entries
        if kind == "deposit":
            self.deposits += to_player
        elif kind == "withdrawal":
            self.withdrawals -= to_player
        elif kind == "adjustment":
            self.adjustments += to_player
        else:
            self.staked += paid - to_player
            self.paid += paid


class Line(NamedTuple):
    cursor: Cursor
    at: datetime
    kind: str  # `round`, or one of NOT_BETS.
    source: str
    reference: str | None  # Of the round, the adjustment or the wallet's transaction.
    verdict: str | None  # This and the next are a round's.
    status: str | None
    staked: int
    paid: int
    change: int
    balance: int


def accounts_of(connection: Connection, player: str) -> list[Account]:
    """Real money first."""
    c = BALANCES.c
    query = select(BALANCES).filter_by(player=player).order_by(c.book.desc(), c.currency)
    return [
        Account(x.book, player, Currency(x.currency, x.digits)) for x in connection.execute(query)
    ]


def rounds_in_the_wallet(
    connection: Connection, reference: str, player: str | None = None
) -> list[RoundKey]:
    """Return the rounds that wallet rows name by this id or SOURCE/ID, whether recorded or not."""
    rows = TRANSACTIONS.c
    query = select(rows.source, rows.round).distinct().order_by(rows.source)
    query = query.where(rows.player == player) if player else query
    source, _, round_id = reference.partition("/")
    found = connection.execute(query.where(rows.source == source, rows.round == round_id)).all()
    found = found or connection.execute(query.where(rows.round == reference)).all()
    return [(row.source, row.round) for row in found]


def movements(
    connection: Connection, players: Sequence[str], period: Period
) -> dict[Account, Movements]:
    """Of the accounts that had been opened by the end of the period."""
    found: dict[Account, Movements] = {}
    for within in (ALL_TIME[0], period[0]), period:
        for (book, player, code, digits, kind), sums in _moved(connection, players, within).items():
            moved = found.setdefault(Account(book, player, Currency(code, digits)), Movements())
            if within is period:
                moved.add(kind, *sums)
            else:
                moved.opening += sums[1]
    return found


def every_account(
    connection: Connection, book: str, period: Period
) -> Iterator[tuple[Account, Movements]]:
    """By player, of those that had been opened by the end of the period."""
    c, after = BALANCES.c, ""
    query = (
        select(c.player).distinct().filter_by(book=book).order_by(c.player).limit(_PLAYERS_PER_READ)
    )
    while players := connection.scalars(query.where(c.player > after)).all():
        found = movements(connection, players, period)
        yield from ((account, found[account]) for account in sorted(found) if account.book == book)
        after = players[-1]


def balance_before(connection: Connection, account: Account, cursor: Cursor) -> int:
    """Entries of the same time count in the order recorded."""
    minute, c = cursor[0] - cursor[0] % MINUTE, LEDGER.c
    moved = _moved(connection, [account.player], (ALL_TIME[0], minute))
    whose = account.book, account.player, *account.currency
    earlier = sum(sums[1] for key, sums in moved.items() if key[:-1] == whose)
    since = c.at_us >= minute, tuple_(c.at_us, c.position) < cursor
    parts = func.sum(c.to_player // SPLIT), func.sum(c.to_player % SPLIT)
    high, low = connection.execute(select(*parts).where(*_its(account), *since)).one()
    return earlier + (high or 0) * SPLIT + (low or 0)


def around_round(connection: Connection, position: int) -> dict[Account, tuple[int, int]]:
    """Each player's balance before a round's first entry, and after its last."""
    times: dict[Account, list[int]] = {}
    for x in connection.execute(select(LEDGER).filter_by(position=position)):
        account = Account(x.book, x.player, Currency(x.currency, x.digits))
        times.setdefault(account, []).append(x.at_us)
    found, c = {}, LEDGER.c
    for account, at in times.items():
        first, last, key = (min(at), position), (max(at), position), tuple_(c.at_us, c.position)
        meanwhile = select(c.to_player).where(*_its(account), key >= first, key <= last)
        before = balance_before(connection, account, first)
        found[account] = before, before + sum(connection.scalars(meanwhile))
    return found


def lines(
    connection: Connection, account: Account, period: Period, limit: int, before: Cursor | None
) -> list[Line]:
    """The latest first, each with the balance after it."""
    end = min(before or (period[1], 0), (period[1], 0))
    return _lines(
        connection, account, period[0], end, limit, balance_before(connection, account, end)
    )


def every_line(connection: Connection, account: Account, period: Period) -> Iterator[Line]:
    page = lines(connection, account, period, _LINES_PER_READ, None)
    while page:
        yield from page
        last = page[-1]
        balance = last.balance - last.change
        page = _lines(connection, account, period[0], last.cursor, _LINES_PER_READ, balance)


def course(
    connection: Connection, account: Account, period: Period, moved: Movements
) -> tuple[list[int], str]:
    """The balance from opening to closing, and what each step is: an entry, a minute or a day."""
    c, kept = LEDGER.c, PLAYER_TOTALS.c
    if moved.entries <= _ENTRIES_TO_CHART:
        query = select(func.sum(c.to_player)).where(*_its(account), _within(period))
        changes = connection.scalars(
            query.group_by(c.at_us, c.position).order_by(c.at_us, c.position)
        )
        return list(accumulate(changes, initial=moved.opening)), "entry"
    whose = account.book, account.player, *account.currency
    its = [kept[name] == value for name, value in zip(_WHOSE.split(), whose, strict=True)]
    for span in PLAYER_SPANS:
        first, last = (edge - edge % span for edge in period)
        within = kept.span == span, kept.start_us.between(first, last - 1)
        if len(steps := totals(connection, PLAYER_TOTALS, "start_us", *its, *within)) > _FEW_DAYS:
            break
    start = balance_before(connection, account, (first, 0))
    closings = list(accumulate((sums[1] for sums in steps.values()), initial=start))
    return [moved.opening, *closings[1:], moved.closing], "day" if span == DAY else "minute"


def _lines(
    connection: Connection, account: Account, start: int, end: Cursor, limit: int, balance: int
) -> list[Line]:
    c = LEDGER.c
    key = c.at_us, c.position
    query = (
        select(*key, func.min(c.kind), func.min(c.source), func.sum(c.to_player), func.sum(c.paid))
        .where(*_its(account), c.at_us >= start, tuple_(*key) < end)
        .group_by(*key)
        .order_by(*(column.desc() for column in key))
    )
    rows = connection.execute(query.limit(limit)).all()
    named = {}
    for table, columns in (
        (ROUNDS, (ROUNDS.c.round, ROUNDS.c.verdict, ROUNDS.c.status)),
        (LINES, (LINES.c.adjustment, null(), null())),
        (TRANSACTIONS, (TRANSACTIONS.c.id, null(), null())),
    ):
        theirs = table.c.position.in_([row.position for row in rows])
        for row in connection.execute(select(table.c.position, *columns).where(theirs)):
            named[row[0]] = row[1], row[2], row[3]
    found = []
    for at_us, position, kind, source, change, paid in rows:
        is_round = kind not in NOT_BETS
        what = "round" if is_round else kind, source, *named.get(position, (None, None, None))
        money = paid - change if is_round else 0, paid, change, balance
        found.append(Line((at_us, position), from_microseconds(at_us), *what, *money))
        balance -= change
    return found


def _moved(connection: Connection, players: Sequence[str], period: Period) -> Totals:
    """Whole days and minutes come from their totals, and only the rest from the ledger."""
    kept, c = PLAYER_TOTALS.c, LEDGER.c
    keys = [c[name] for name in (*_WHOSE.split(), "kind")]
    sums = [func.sum(part) for x in (c.to_player, c.paid) for part in (x // SPLIT, x % SPLIT)]
    found: Totals = {}
    for span, start, end in runs(*period, (*PLAYER_SPANS, 1)):
        if span == 1:
            query = select(*keys, func.count(), *sums).where(
                c.player.in_(players), _within((start, end))
            )
            for x in connection.execute(query.group_by(*keys)):
                add_to(found, x[:5], (x[5], x[6] * SPLIT + x[7], x[8] * SPLIT + x[9]))
            continue
        within = kept.player.in_(players), kept.span == span, kept.start_us.between(start, end - 1)
        for key, amounts in totals(connection, PLAYER_TOTALS, f"{_WHOSE} kind", *within).items():
            add_to(found, key, amounts)
    return found


def _its(account: Account) -> list[ColumnElement[bool]]:
    c, (code, digits) = LEDGER.c, account.currency
    same = (c.book, account.book), (c.currency, code), (c.digits, digits)
    return [c.player == account.player, *(unindexed(column) == value for column, value in same)]


def _within(period: Period) -> ColumnElement[bool]:
    return LEDGER.c.at_us.between(period[0], period[1] - 1)
