"""Read players' accounts: what moved in a period, and the balance at any moment."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select, tuple_

from domain.money import Currency
from domain.tags import NO_TAGS, Tags
from projections.db.columns import unindexed
from projections.db.reading import currency_of, join_parts, sum_in_parts, within
from projections.db.rollups import (
    ALL_TIME,
    DAY,
    MINUTE,
    Period,
    Totals,
    add_to,
    split_period,
    totals,
)
from projections.db.tags import has_tags
from projections.ledger.cuts import WHOLE, Cut, totals_of_cut
from projections.ledger.tables import BALANCES, LEDGER, PLAYER_SPANS, PLAYER_TOTALS

Cursor = tuple[int, int]  # An entry's time and position, which is the order that entries count in.

_entry, _rollup = LEDGER.c, PLAYER_TOTALS.c
_ACCOUNT_AND_KIND = "book player currency digits kind"
_ENTRIES_TO_CHART = 4000
_FEW_DAYS = 2  # A chart of so few days goes by the minute.
_PLAYERS_PER_READ = 51


class Account(NamedTuple):
    book: str
    player: str
    currency: Currency


class BalanceChange(NamedTuple):
    before: int
    after: int


class BalanceHistory(NamedTuple):
    balances: list[int]  # From the opening balance to the closing one.
    step: Literal["entry", "minute", "day"]


@dataclass
class Movements:
    """An opening balance, and what moved it in a period."""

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
        """The amounts as a statement lists them."""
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


def accounts_of(connection: Connection, player: str) -> list[Account]:
    """Return a player's accounts, those in real money first."""
    query = select(BALANCES).filter_by(player=player)
    rows = connection.execute(query.order_by(BALANCES.c.book.desc(), BALANCES.c.currency))
    return [Account(row.book, player, currency_of(row)) for row in rows]


def movements(
    connection: Connection, players: Sequence[str], period: Period, tags: Tags = NO_TAGS
) -> dict[Account, Movements]:
    """Return the movements of these players' accounts that were opened before the period ended."""
    found: dict[Account, Movements] = {}
    for part in (ALL_TIME[0], period[0]), period:
        for key, (entries, to_player, paid) in _add_up(connection, players, part, tags).items():
            book, player, code, digits, kind = key
            moved = found.setdefault(Account(book, player, Currency(code, digits)), Movements())
            if part is period:
                moved.add(kind, entries, to_player, paid)
            else:
                moved.opening += to_player
    return found


def movements_of_all_players(
    connection: Connection, period: Period, book: str, cut: Cut = WHOLE
) -> dict[Currency, Movements]:
    """Return the movements of all of a book's accounts together."""
    found: dict[Currency, Movements] = {}
    for part in (ALL_TIME[0], period[0]), period:
        sums = totals_of_cut(connection, part, book, "currency digits kind", cut)
        for (code, digits, kind), (entries, to_player, _, paid) in sums.items():
            moved = found.setdefault(Currency(code, digits), Movements())
            if part is period:
                moved.add(kind, entries, to_player, paid)
            else:
                moved.opening += to_player
    return dict(sorted(found.items()))


def every_account(
    connection: Connection, book: str, period: Period, cut: Cut
) -> Iterator[tuple[Account, Movements]]:
    """Yield, by player, each of a book's accounts that was opened before the period ended."""
    player = BALANCES.c.player
    query = select(player).distinct().filter_by(book=book).order_by(player).limit(_PLAYERS_PER_READ)
    query, after = query.where(cut.takes_player(player)), ""
    while players := connection.scalars(query.where(player > after)).all():
        found = movements(connection, players, period, cut.tags)
        yield from ((account, found[account]) for account in sorted(found) if account.book == book)
        after = players[-1]


def entries_until(period: Period) -> ColumnElement[bool]:
    """Return the condition on the ledger's entries that a period's closing balances are made of."""
    return _entry.at_us < period[1]


def balance_before(connection: Connection, account: Account, cursor: Cursor) -> int:
    """Return the balance just before an entry's time and position."""
    minute = cursor[0] - cursor[0] % MINUTE
    earlier = _add_up(connection, [account.player], (ALL_TIME[0], minute))
    balance = sum(
        to_player
        for (book, _, code, digits, _), (_, to_player, _) in earlier.items()
        if book == account.book and (code, digits) == account.currency
    )
    in_that_minute = select(*sum_in_parts(_entry.to_player)).where(
        *entries_of(account), _entry.at_us >= minute, tuple_(_entry.at_us, _entry.position) < cursor
    )
    (change,) = join_parts([part or 0 for part in connection.execute(in_that_minute).one()])
    return balance + change


def around_round(
    connection: Connection, position: int, players: Sequence[str]
) -> dict[Account, BalanceChange]:
    """Return these players' balances before a round's first entry, and after its last."""
    times: dict[Account, list[int]] = {}
    entries = connection.execute(select(LEDGER).filter_by(position=position))
    for row in (row for row in entries if row.player in players):
        times.setdefault(Account(row.book, row.player, currency_of(row)), []).append(row.at_us)
    cursor = tuple_(_entry.at_us, _entry.position)
    changes = {}
    for account, times_us in times.items():
        first, last = (min(times_us), position), (max(times_us), position)
        meanwhile = select(_entry.to_player).where(
            *entries_of(account), cursor >= first, cursor <= last
        )
        before = balance_before(connection, account, first)
        changes[account] = BalanceChange(before, before + sum(connection.scalars(meanwhile)))
    return changes


def balance_history(
    connection: Connection, account: Account, period: Period, moved: Movements
) -> BalanceHistory:
    """Return the balances to chart: after each entry, or each day or minute if there are many."""
    if moved.entries <= _ENTRIES_TO_CHART:
        cursor = _entry.at_us, _entry.position
        query = select(func.sum(_entry.to_player)).group_by(*cursor).order_by(*cursor)
        query = query.where(*entries_of(account), within(_entry.at_us, period))
        balances = accumulate(connection.scalars(query), initial=moved.opening)
        return BalanceHistory(list(balances), "entry")
    of_account = (
        _rollup.book == account.book,
        _rollup.player == account.player,
        _rollup.currency == account.currency.code,
        _rollup.digits == account.currency.digits,
    )
    for span in PLAYER_SPANS:
        start, end = (edge - edge % span for edge in period)
        in_period = _rollup.span == span, within(_rollup.start_us, (start, end))
        steps = totals(connection, PLAYER_TOTALS, "start_us", *of_account, *in_period)
        if len(steps) > _FEW_DAYS:
            break
    changes = (to_player for _, to_player, _ in steps.values())
    _, *closings = accumulate(changes, initial=balance_before(connection, account, (start, 0)))
    step: Literal["minute", "day"] = "day" if span == DAY else "minute"
    return BalanceHistory([moved.opening, *closings, moved.closing], step)


def entries_of(account: Account) -> list[ColumnElement[bool]]:
    """Return the conditions for an account's entries, which are found by the index on players."""
    return [
        _entry.player == account.player,
        unindexed(_entry.book) == account.book,
        unindexed(_entry.currency) == account.currency.code,
        unindexed(_entry.digits) == account.currency.digits,
    ]


def _add_up(
    connection: Connection, players: Sequence[str], period: Period, tags: Tags = NO_TAGS
) -> Totals:
    """Return [entries, to_player, paid] for each of these players' accounts and kinds of entry.

    Whole days and minutes come from their rollup, and only the rest from the ledger.
    """
    keys = [_entry[name] for name in _ACCOUNT_AND_KIND.split()]
    sums = func.count(), *sum_in_parts(_entry.to_player, _entry.paid)
    found: Totals = {}
    for span, start, end in split_period(*period, (*PLAYER_SPANS, 1)):
        if span == 1:
            where = [_entry.player.in_(players), within(_entry.at_us, (start, end))]
            where.append(has_tags(_entry.tags, tags))
            for row in connection.execute(select(*keys, *sums).where(*where).group_by(*keys)):
                entries, *parts = row[len(keys) :]
                add_to(found, row[: len(keys)], [entries, *join_parts(parts)])
            continue
        where = [_rollup.player.in_(players), _rollup.span == span, has_tags(_rollup.tags, tags)]
        where.append(within(_rollup.start_us, (start, end)))
        for key, amounts in totals(connection, PLAYER_TOTALS, _ACCOUNT_AND_KIND, *where).items():
            add_to(found, key, amounts)
    return found
