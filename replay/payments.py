"""How much of each approved adjustment the wallet has moved, and how much it has still to move."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from domain.desk_events import Corrects
from domain.money import Currency
from domain.wallet import Transaction


class Approved(Struct, frozen=True, gc=False):
    """A line of an adjustment."""

    id: str  # That the wallet is asked to pay it under.
    corrects: Corrects
    player: str
    currency: Currency
    amount: int
    earlier_rows: Sequence[str] = ()
    wallet_net: int | None = None
    reverses: int | None = None  # The position of that line.


class Payment(Struct, gc=False):
    moved: int = 0
    unpaid: int = 0
    ids_used: int = 0  # The rest of a line has to be asked for under a new id.


def payments(lines: Mapping[int, Approved], rows: Sequence[Transaction]) -> dict[int, Payment]:
    """For one player's lines, by position, and his rows in the same round and currency.

    A wallet may pay lines one by one, together or in parts, and under our ids or its own.
    """
    found = {at: Payment(unpaid=line.amount) for at, line in lines.items()}
    reversals = {line.reverses: at for at, line in lines.items() if line.reverses in lines}
    surplus = 0
    for row in (row for row in rows if row.type == "adjustment"):
        payable = [at for at, line in lines.items() if row.id not in line.earlier_rows]
        if named := [at for at in payable if lines[at].id == row.id.partition(".")[0]]:
            found[named[0]].ids_used += 1
        payable.sort(
            key=lambda at: (at not in named, at in reversals, found[at].unpaid != row.amount)
        )
        live = [found[at] for at in payable if at not in reversals and not lines[at].reverses]
        if live and not named and row.amount == sum(payment.unpaid for payment in live):
            for payment in live:
                _move(payment, payment.unpaid)
        elif payable:
            surplus = _share_out(row.amount, [found[at] for at in payable], surplus)
    for mistake, reversal in reversals.items():
        # Only what was really moved has to come back.
        first, second = found[mistake or 0], found[reversal]
        first.unpaid, second.unpaid = 0, -(first.moved + second.moved)
    return found


def limit(owed: int, payments: Sequence[Payment]) -> None:
    """Ask the wallet for no more than `owed`, where some has come right in another way."""
    for payment in payments:
        payment.unpaid = min(payment.unpaid, owed, key=abs) if payment.unpaid * owed > 0 else 0
        owed -= payment.unpaid


def _share_out(amount: int, payments: Sequence[Payment], surplus: int) -> int:
    """Returns what the wallet has now moved beyond any line."""
    for payment in payments:
        if payment.unpaid * amount > 0:
            amount -= _move(payment, min(payment.unpaid, amount, key=abs))
    if amount and surplus * amount >= 0:
        for payment in (payment for payment in payments if payment.moved == -amount):
            _move(payment, amount)  # The wallet has taken its payment back.
            return surplus
    return surplus + amount


def _move(payment: Payment, amount: int) -> int:
    payment.moved += amount
    payment.unpaid -= amount
    return amount
