"""How much of each approved adjustment the wallet has paid."""

from collections.abc import Sequence

from domain.desk_events import AdjustmentListed
from domain.wallet import Transaction


def unpaid(lines: Sequence[AdjustmentListed], rows: Sequence[Transaction]) -> list[int]:
    """What is left of each line, for one player's lines and rows in one round and currency.

    A wallet may pay lines one by one, together or in parts, and under ids of its own.
    """
    left = [line.amount for line in lines]
    for row in (row for row in rows if row.type == "adjustment"):
        payable = [n for n, line in enumerate(lines) if row.id not in line.earlier_rows]
        amount = row.amount
        if amount == sum(left[n] for n in payable):
            left = [0 if n in payable else rest for n, rest in enumerate(left)]
            continue
        for n in sorted(payable, key=lambda n: left[n] != row.amount):
            if left[n] * amount > 0:
                part = min(left[n], amount, key=abs)
                left[n], amount = left[n] - part, amount - part
    # Such as an adjustment that was reversed before the wallet had it.
    return left if sum(left) else [0] * len(left)
