"""Follow an account's running balance through a statement's rows, and find where it breaks.

Rows are taken a moment at a time. A statement does not show the order of rows that have the same
time, so they are wrong only if no order makes them follow from each other.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from domain.wallet import BONUS_TYPES

# What a statement's balance is taken to hold. A fault of "either" does not depend on that.
Basis = Literal["either", "cash", "cash-and-bonus"]

_BONUS_IDS = tuple(f"{type_} " for type_ in BONUS_TYPES)


class Row(NamedTuple):
    """A row of a statement, with its amounts in minor units."""

    id: str  # Its type and its transaction's id, such as "deposit t-1".
    change: int | None  # None if the row does not show it.
    balance: int | None  # After the row. None if it is not stated.
    bet: int
    is_extract: bool  # Rows around it were left out on purpose.


class Fault(NamedTuple):
    """A row whose balance does not follow from the one before, or does not cover its bet."""

    row_id: str
    state: Literal["differs", "overdrawn"]
    stated: int  # The balance after the row. If overdrawn, the balance before it.
    expected: int  # What the balance should have been. If overdrawn, the bet.


class Balance(NamedTuple):
    """An account's balance on each basis, where it is known. A stated balance sets both."""

    cash: int | None = None
    cash_and_bonus: int | None = None


class _Chain(NamedTuple):
    """The ends of some rows that follow from each other."""

    first: Row
    closing: int


def follow(opening: Balance, rows: Sequence[Row]) -> tuple[Balance, list[tuple[Basis, Fault]]]:
    """Return the balance after the rows of one moment, and their faults on each basis.

    A statement does not say whether its balance holds bonus money, so it is followed both ways.
    """
    closing, faults = _follow(opening.cash_and_bonus, rows)
    if opening.cash == opening.cash_and_bonus and not any(map(_is_bonus, rows)):
        return Balance(closing, closing), [("either", fault) for fault in faults]
    in_cash = [row._replace(change=0) if _is_bonus(row) else row for row in rows]
    cash, cash_faults = _follow(opening.cash, in_cash)
    bases: dict[Fault, Basis] = dict.fromkeys(faults, "cash-and-bonus")
    bases |= {fault: "either" if fault in bases else "cash" for fault in cash_faults}
    return Balance(cash, closing), [(basis, fault) for fault, basis in bases.items()]


def _is_bonus(row: Row) -> bool:
    return row.id.startswith(_BONUS_IDS)


def _follow(opening: int | None, rows: Sequence[Row]) -> tuple[int | None, list[Fault]]:
    """Return the balance after the rows of one moment, and their faults.

    `opening` is the balance before them, if it is known. A later row replaces one with its id.
    """
    rows = _without_repeats(rows)
    closing, faults = _in_the_best_order(opening, rows)
    # An extract can supply rows that were lost. That it lacks others is no fault.
    if (faults or opening is None) and any(row.is_extract for row in rows):
        closing, faults = _in_the_best_order(opening, [row for row in rows if not row.is_extract])
    for row in rows:
        if row.bet and (before := _before(row)) is not None and before < row.bet:
            faults.append(Fault(row.id, "overdrawn", before, row.bet))
    return closing, faults


def _without_repeats(rows: Sequence[Row]) -> list[Row]:
    """Keep the last of each id, and drop a row that could not be read once it has come mended."""
    last: dict[str, Row] = {}
    for row in rows:
        earlier = last.pop(row.id, row)
        last[row.id] = row._replace(is_extract=row.is_extract and earlier.is_extract)
    explained = {row.balance for row in last.values() if row.change is not None}
    return [row for row in last.values() if row.change is not None or row.balance not in explained]


def _in_the_best_order(opening: int | None, rows: Sequence[Row]) -> tuple[int | None, list[Fault]]:
    """Follow the rows as given, or else as a chain, or else backwards if that has fewer faults."""
    if opening is None and len(rows) > 1:
        # Rows that end where they began, such as a bet and its push, do not begin with a payment.
        first = next((row for row in rows if row.bet or row.id.startswith("deposit ")), rows[0])
        if chain := _as_a_chain(_before(first), rows):
            return chain.closing, []
    closing, faults = _in_order(opening, rows)
    if not faults or len(rows) == 1:
        return closing, faults
    if chain := _as_a_chain(opening, rows):
        _, faults = _in_order(opening, [chain.first])  # Only its first row can be wrong.
        return chain.closing, faults
    backwards_closing, backwards_faults = _in_order(opening, rows[::-1])
    if len(backwards_faults) < len(faults):
        return backwards_closing, backwards_faults
    return closing, faults


def _in_order(balance: int | None, rows: Sequence[Row]) -> tuple[int | None, list[Fault]]:
    """Follow the rows from a balance. After a fault, go on from the balance that is stated."""
    faults = []
    for row in rows:
        if balance is not None and row.change is not None:
            balance += row.change
            if row.balance is not None and row.balance != balance:
                faults.append(Fault(row.id, "differs", row.balance, balance))
        if row.balance is not None:
            balance = row.balance
    return balance, faults


def _as_a_chain(opening: int | None, rows: Sequence[Row]) -> _Chain | None:
    """Return the chain that the rows make in some order, or None if they make none.

    In a chain, every balance is left as often as it is reached, but for the first and the last.
    """
    left, reached = Counter[int](), Counter[int]()
    first_from: dict[int, Row] = {}  # The first row that leaves each balance.
    for row in rows:
        if row.balance is None or (before := _before(row)) is None:
            return None
        left[before] += 1
        reached[row.balance] += 1
        first_from.setdefault(before, row)
    starts, ends = list((left - reached).elements()), list((reached - left).elements())
    if len(starts) > 1:
        return None
    if starts:
        return _Chain(first_from[starts[0]], ends[0])
    # The rows end where they began, so any of them can be the first.
    start = opening if opening is not None and opening in first_from else next(iter(first_from))
    return _Chain(first_from[start], start)


def _before(row: Row) -> int | None:
    """Return the balance before the row, if the row shows it."""
    return None if row.balance is None or row.change is None else row.balance - row.change
