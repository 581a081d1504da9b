"""How much of each approved adjustment the wallet has moved, and how much it has still to move."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from domain.casework.events import Corrects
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
    reverses: int | None = None  # The position of that line.
    finding: str = ""  # Its id.


class Payment(Struct, gc=False):
    moved: int = 0
    unpaid: int = 0
    ids_used: int = 0  # The rest of a line has to be asked for under a new id.


def payments(
    lines: Mapping[int, Approved], rows: Sequence[Transaction], net: int, is_covered: bool
) -> dict[int, Payment]:
    """For one player's lines, by position, and his rows in the same round and currency.

    `net` is the round's. Where a late row puts the wallet right, a line asks only for what is
    still missing. It never asks for more again: a later fault is for people to look at.
    """
    most = {at: abs(line.amount) for at, line in lines.items()}
    found: dict[int, Payment] = {}
    for stop in _stages(lines, rows):
        lines_then = {at: line for at, line in lines.items() if at <= stop}
        rows_then = [row for row in rows if row.position <= stop]
        found = _as_moved(lines_then, rows_then)
        for at, payment in found.items():
            rest = max(most[at] - abs(payment.moved), 0)
            payment.unpaid = max(-rest, min(payment.unpaid, rest))
        asked = {at: payment.unpaid for at, payment in found.items()}
        if is_covered or shows_the_play(lines_then, rows_then):
            _limit_to_what_is_missing(lines_then, found, net - sum(x.to_player for x in rows_then))
        most |= {at: abs(x.moved + x.unpaid) for at, x in found.items() if x.unpaid != asked[at]}
    return found


def _stages(lines: Mapping[int, Approved], rows: Sequence[Transaction]) -> list[int]:
    """The last position of each adjustment, and of each import since the first of them."""
    ends = {line.id.rpartition("-")[0]: at for at, line in lines.items()}
    ends |= {row.import_id: row.position for row in rows}
    return sorted(end for end in ends.values() if lines and end >= min(lines))


def shows_the_play(lines: Mapping[int, Approved], rows: Sequence[Transaction]) -> bool:
    """Today's statement may pay an adjustment to a round that no statement has shown."""
    if not lines:
        return bool(rows)
    earlier = lines[min(lines)].earlier_rows
    return any(row.type != "adjustment" or row.id in earlier for row in rows)


def _limit_to_what_is_missing(
    lines: Mapping[int, Approved], found: Mapping[int, Payment], short: int
) -> None:
    """`short` is the round's net less the wallet's."""
    settling = [found[at] for at, line in lines.items() if line.corrects == "settlement"]
    of_wallet = [found[at] for at, line in lines.items() if line.corrects == "wallet"]
    missing = short + sum(line.amount for line in lines.values() if line.corrects == "settlement")
    asked = sum(payment.unpaid for payment in settling)
    # A line that goes the other way leaves more missing, unless all is square as it is.
    against = sum(x.unpaid for x in of_wallet if x.unpaid * asked < 0) if missing else 0
    _limit(missing - against, settling)
    _limit(missing - sum(payment.unpaid for payment in settling), of_wallet)


def _as_moved(lines: Mapping[int, Approved], rows: Sequence[Transaction]) -> dict[int, Payment]:
    """A wallet may pay lines one by one, together or in parts, and under our ids or its own."""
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


def _limit(owed: int, payments: Sequence[Payment]) -> None:
    asked = sum(payment.unpaid for payment in payments)
    if asked * owed > 0 and abs(asked) <= abs(owed):
        return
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
