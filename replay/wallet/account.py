"""One player's money in a round, as the round shows it and as the wallet moved it."""

from collections.abc import Sequence
from operator import attrgetter

from msgspec import Struct, field

from domain.money import Currency
from domain.wallet import Transaction
from replay.wallet.payments import ApprovedLine, Payment, payments_of

_TO_PLAYER = attrgetter("to_player")


class Account(Struct):
    """One player's money in one currency: in the round, in the wallet, and in adjustments."""

    staked: int = 0
    paid: int = 0
    rows: list[Transaction] = field(default_factory=list)
    lines: dict[int, ApprovedLine] = field(default_factory=dict)
    adjusted: int = 0  # How much of its lines that correct the settlement counts as paid.

    @property
    def round_net(self) -> int:
        return self.paid - self.staked + self.adjusted

    @property
    def wallet_net(self) -> int:
        return sum(map(_TO_PLAYER, self.rows))

    def amounts(self, *types: str) -> list[int]:
        return [row.amount for row in self.rows if row.type in types]

    def count_payments(
        self, is_covered: bool, bonuses: Sequence[Transaction]
    ) -> dict[int, Payment]:
        """Work out each line's payment, and add what is paid of them to the round's net.

        What the wallet has still to move is left out, or a second finding would ask for it again.
        """
        if not self.lines:
            return {}
        rows = sorted([*self.rows, *bonuses], key=attrgetter("position"))
        payments = payments_of(self.lines, rows, self.round_net, is_covered)
        self.adjusted = sum(
            line.amount - payments[position].unpaid
            for position, line in self.lines.items()
            if line.corrects == "settlement"
        )
        return payments


Accounts = dict[Currency, Account]  # Of one player.
