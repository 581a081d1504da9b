"""How much of each approved adjustment the wallet has moved, and how much it has still to move.

An adjustment has a line for each player and round. A line corrects either the settlement (the
round paid the wrong amount) or the wallet (it did not move what the round shows). The wallet pays
a line with rows of the type "adjustment". Lines are keyed by their position in the journal.
"""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from domain.casework.events import Corrects
from domain.money import Currency
from domain.wallet import Transaction


class ApprovedLine(Struct, frozen=True, gc=False):
    """A line of an approved adjustment."""

    id: str  # The transaction id under which the wallet is asked to pay it.
    corrects: Corrects
    player: str
    currency: Currency
    amount: int
    earlier_rows: Sequence[str] = ()  # The ids of older adjustment rows, which cannot pay it.
    reverses: int | None = None  # The position of the line that it undoes.
    finding: str = ""  # The id of the finding that it is for.


class Payment(Struct, gc=False):
    """How much of one approved line the wallet has moved, and how much it has still to move."""

    moved: int = 0
    unpaid: int = 0
    ids_used: int = 0  # Rows under the line's id. The rest has to be asked for under a new one.


_Lines = Mapping[int, ApprovedLine]


def payments_of(
    lines: _Lines, rows: Sequence[Transaction], round_net: int, is_covered: bool
) -> dict[int, Payment]:
    """Return the payment of each line of one player, given their rows in that round and currency.

    `is_covered` says that a statement covers the round's time. Where a late row puts the wallet
    right, a line's `unpaid` falls to what is still missing. A later fault must not raise it again,
    since people have to look at that. So the payments are worked out in stages, as they stood after
    each adjustment and each import, and a stage that lowers a line sets its ceiling. From a bonus
    row on, what is missing is not known, and no line is lowered.
    """
    ceilings = {position: abs(line.amount) for position, line in lines.items()}
    payments: dict[int, Payment] = {}
    for stop in _ends_of_stages(lines, rows):
        lines_then = {position: line for position, line in lines.items() if position <= stop}
        rows_then = [row for row in rows if row.position <= stop]
        payments = _match_rows_to_lines(lines_then, rows_then)
        for position, payment in payments.items():
            rest = max(ceilings[position] - abs(payment.moved), 0)
            payment.unpaid = max(-rest, min(payment.unpaid, rest))
        asked = {position: payment.unpaid for position, payment in payments.items()}
        has_a_bonus = any(row.is_bonus for row in rows_then)
        if not has_a_bonus and (is_covered or shows_the_play(lines_then, rows_then)):
            shortfall = round_net - sum(row.to_player for row in rows_then)
            _limit_to_what_is_missing(lines_then, payments, shortfall)
        for position, payment in payments.items():
            if payment.unpaid != asked[position]:
                ceilings[position] = abs(payment.moved + payment.unpaid)
    return payments


def _ends_of_stages(lines: _Lines, rows: Sequence[Transaction]) -> list[int]:
    """Return the last position of each adjustment, and of each import since the first of them."""
    ends = {line.id.rpartition("-")[0]: position for position, line in lines.items()}
    ends |= {row.import_id: row.position for row in rows}
    return sorted(end for end in ends.values() if lines and end >= min(lines))


def shows_the_play(lines: _Lines, rows: Sequence[Transaction]) -> bool:
    """Whether some row is of the round itself, and not only the payment of an approved line.

    Today's statement may pay an adjustment to a round that no statement has shown.
    """
    if not lines:
        return bool(rows)
    earlier = lines[min(lines)].earlier_rows
    return any(row.type != "adjustment" or row.id in earlier for row in rows)


def _limit_to_what_is_missing(
    lines: _Lines, payments: Mapping[int, Payment], shortfall: int
) -> None:
    """Lower what the lines ask for, so that paying it would leave the wallet exactly right.

    `shortfall` is the round's net less the wallet's.
    """
    of_settlement, of_wallet, missing = [], [], shortfall
    for position, line in lines.items():
        if line.corrects == "settlement":
            of_settlement.append(payments[position])
            missing += line.amount
        elif line.corrects == "wallet":
            of_wallet.append(payments[position])
    asked = sum(payment.unpaid for payment in of_settlement)
    # A line that goes the other way leaves more missing, unless nothing is missing as it is.
    opposed = sum(payment.unpaid for payment in of_wallet if payment.unpaid * asked < 0)
    _limit_to(missing - opposed if missing else 0, of_settlement)
    _limit_to(missing - sum(payment.unpaid for payment in of_settlement), of_wallet)


def _limit_to(owed: int, payments: Sequence[Payment]) -> None:
    """Lower the unpaid amounts until together they ask for no more than `owed`, in its sign."""
    asked = sum(payment.unpaid for payment in payments)
    if asked * owed > 0 and abs(asked) <= abs(owed):
        return
    for payment in payments:
        payment.unpaid = min(payment.unpaid, owed, key=abs) if payment.unpaid * owed > 0 else 0
        owed -= payment.unpaid


def _match_rows_to_lines(lines: _Lines, rows: Sequence[Transaction]) -> dict[int, Payment]:
    """Work out which lines the wallet's adjustment rows have paid.

    A wallet may pay lines one by one, together or in parts, and under our ids or its own.
    """
    payments = {position: Payment(unpaid=line.amount) for position, line in lines.items()}
    reversal_of = {
        line.reverses: position for position, line in lines.items() if line.reverses in lines
    }
    surplus = 0
    for row in (row for row in rows if row.type == "adjustment"):
        payable = [position for position, line in lines.items() if row.id not in line.earlier_rows]
        named = [position for position in payable if lines[position].id == row.id.partition(".")[0]]
        if named:
            payments[named[0]].ids_used += 1
        # Prefer the line that the row names, then one not reversed, then one of the row's amount.
        payable.sort(
            key=lambda position: (
                position not in named,
                position in reversal_of,
                payments[position].unpaid != row.amount,
            )
        )
        in_force = [
            payments[position]
            for position in payable
            if position not in reversal_of and not lines[position].reverses
        ]
        if in_force and not named and row.amount == sum(payment.unpaid for payment in in_force):
            for payment in in_force:
                _move(payment, payment.unpaid)
        elif payable:
            surplus = _share_out(row.amount, [payments[position] for position in payable], surplus)
    for reversed_position, position in reversal_of.items():
        # Only what was really moved has to come back.
        mistake, reversal = payments[reversed_position or 0], payments[position]
        mistake.unpaid, reversal.unpaid = 0, -(mistake.moved + reversal.moved)
    return payments


def _share_out(amount: int, payments: Sequence[Payment], surplus: int) -> int:
    """Spread a row's amount over the payments in order, and return the new `surplus`.

    The surplus is all that the wallet has moved beyond any line.
    """
    for payment in payments:
        if payment.unpaid * amount > 0:
            amount -= _move(payment, min(payment.unpaid, amount, key=abs))
    if amount and surplus * amount >= 0:
        for payment in payments:
            if payment.moved == -amount:
                _move(payment, amount)  # The wallet has taken its payment back.
                return surplus
    return surplus + amount


def _move(payment: Payment, amount: int) -> int:
    payment.moved += amount
    payment.unpaid -= amount
    return amount
