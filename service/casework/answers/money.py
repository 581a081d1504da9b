"""Work out what one player got for a round, what has been done since, and what is left."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from domain.money import Currency
from domain.wallet import Transaction
from replay.verdict import Debt

_ZERO = Decimal(0)


@dataclass
class RoundMoney:
    """One player's money in one round and currency, in major units."""

    currency: Currency  # In the finest digits that the round or the wallet has.
    has_play: bool  # Whether a round that stands has a bet of the player's.
    is_final: bool  # Whether the round has ended, and no wallet row of it was rejected.
    is_wallet_checked: bool
    # By the game's record.
    staked: Decimal = _ZERO
    paid: Decimal = _ZERO
    debt: Decimal | None = _ZERO  # Due less paid. None cannot be known.
    most_debt: Decimal | None = _ZERO  # The most that it can be. None has no limit.
    has_wrong_bets: bool = False
    has_unchecked_bets: bool = False
    # By the wallet's rows.
    debited: Decimal = _ZERO
    credited: Decimal = _ZERO
    paid_since: Decimal = _ZERO
    taken_since: Decimal = _ZERO
    # By casework.
    approved: Decimal = _ZERO  # Still to move. Below zero is a deduction.
    has_claims: bool = False  # Whether a finding left the player owed or overpaid, or may have.
    is_unresolved: bool = False  # Whether such a finding is neither adjusted nor accepted.

    def add_debt(self, debt: Debt) -> None:
        if debt.amount is None or self.debt is None:
            self.debt = None
        else:
            self.debt += debt.currency.to_major(debt.amount)
        most = debt.bounds[1] if debt.bounds else debt.amount
        if most is None or self.most_debt is None:
            self.most_debt = None
        else:
            self.most_debt += debt.currency.to_major(most)

    def add_row(self, row: Transaction) -> None:
        amount = row.currency.to_major(row.amount)
        if row.type == "bet":
            self.debited += amount
        elif row.type != "adjustment":
            self.credited += amount
        elif amount > 0:
            self.paid_since += amount
        else:
            self.taken_since -= amount

    @property
    def wallet_error(self) -> Decimal:
        """How much less the account got than the round shows, before any adjustment."""
        if not self.is_wallet_checked:
            return _ZERO
        return (self.paid - self.staked) - (self.credited - self.debited)

    @property
    def shortfall(self) -> Decimal | None:
        """How much less the account got than was due, before any adjustment, if that is known."""
        if self.debt is None or not (self.has_play and self.is_final):
            return None
        return self.debt + self.wallet_error

    @property
    def left(self) -> Decimal | None:
        """What remains of the shortfall once all that is approved has moved."""
        if self.shortfall is None:
            return None
        return self.shortfall - self.paid_since + self.taken_since - self.approved

    @property
    def most_left(self) -> Decimal | None:
        """The most that `left` can be. It may be known where `left` is not."""
        return replace(self, debt=self.most_debt).left

    @property
    def may_be_owed(self) -> bool:
        return self.is_unresolved and (self.most_left is None or self.most_left > 0)

    def sentences(self) -> list[str]:
        """Explain the money to the player, in the order that things happened."""
        return [
            *self._describe_payout(),
            *self._describe_account(),
            *self._describe_adjustments(),
            *self._describe_remainder(),
        ]

    def _describe_payout(self) -> Iterator[str]:
        if self.debt is None and self.most_debt is not None and self.most_debt < 0:
            yield self._describe_error(f"at least {self._format(self.most_debt)} too much")
            yield "The exact amount cannot be worked out from the cards."
        elif self.debt is None:
            yield "What you should have been paid cannot be worked out from the cards."
        elif self.debt:
            side = "little" if self.debt > 0 else "much"
            yield self._describe_error(f"{self._format(self.debt)} too {side}")
        elif self.has_wrong_bets:
            yield "The errors in these payments cancel out, so together they make no difference."

    def _describe_error(self, error: str) -> str:
        return (
            f"The game recorded {error} as paid."
            if self.wallet_error
            else f"You were paid {error}."
        )

    def _describe_account(self) -> Iterator[str]:
        entries = (
            f"Our record of your account shows {self._format(self.debited)} taken in bets for this "
            f"round, and {self._format(self.credited)} paid in wins and refunds."
        )
        if not self.has_play and (self.debited or self.credited):
            yield entries
        elif error := self.wallet_error:
            yield entries
            side = "less" if error > 0 else "more"
            yield f"Your account got {self._format(error)} {side} than the round shows."
        elif self.is_wallet_checked and self.debited != self.staked:
            yield entries
            yield "Together these come to the same as the round shows."

    def _describe_adjustments(self) -> Iterator[str]:
        if self.paid_since:
            yield f"We have since paid {self._format(self.paid_since)} into your account."
        if self.taken_since:
            yield f"We have since taken {self._format(self.taken_since)} from your account."
        if self.approved:
            what, move = (
                ("payment to you", "reach") if self.approved > 0 else ("deduction", "leave")
            )
            yield f"A {what} of {self._format(self.approved)} has been approved."
            yield f"We have not yet seen it {move} your account."

    def _describe_remainder(self) -> Iterator[str]:
        was_adjusted = bool(self.paid_since or self.taken_since or self.approved)
        if self.left is None:
            if self.may_be_owed:
                yield "We have not yet settled what, if anything, is still due."
            elif self.is_unresolved:
                yield f"We have not yet settled whether to take any {'more ' * was_adjusted}back."
            elif self.has_claims and was_adjusted:
                is_taken = self.taken_since or self.approved < 0
                yield f"We plan no other {'adjustment' if is_taken else 'payment'} for this."
            elif self.has_claims:
                is_overpaid = self.most_left is not None and self.most_left <= 0
                move = "deduction" if is_overpaid else "payment"
                yield f"We have closed this, and plan no {move} for it."
            return
        if was_adjusted or (self.debt and self.wallet_error):
            leaves = "will leave" if self.approved else "leaves"
            limit = ", in what we could check" if self.has_unchecked_bets else ""
            yield f"That {leaves} {self._describe_difference(self.left)}{limit}."
        if self.left > 0 and self.is_unresolved:
            yield "No payment of that is approved at present."
        elif self.left > 0:
            yield "We have closed this, and plan no payment of that into your account."
        elif self.left < 0 and self.is_unresolved:
            yield "We have not taken the overpayment back."
        elif self.left < 0:
            yield "We have closed this, and plan no deduction of that from your account."

    def _describe_difference(self, left: Decimal) -> str:
        if left > 0:
            return f"your account {self._format(left)} short"
        return f"you overpaid by {self._format(left)}" if left else "no difference to settle"

    def _format(self, amount: Decimal) -> str:
        return _format_money(abs(amount), self.currency)


def totals(rounds: Sequence[RoundMoney]) -> list[tuple[str, str]]:
    """Add up rounds in one currency, and return each label with its amount, unless that is nothing.

    What is short in one round is never set off against what was overpaid in another.
    """
    without_play = [money for money in rounds if not money.has_play]
    shortfalls = [money.shortfall or _ZERO for money in rounds]
    approved = [money.approved for money in rounds]
    left = [money.left or _ZERO for money in rounds]
    amounts: dict[str, Iterable[Decimal]] = {
        "Staked": (money.staked for money in rounds),
        "Paid, by the game's record": (money.paid for money in rounds),
        "Taken in bets, with no record of play": (money.debited for money in without_play),
        "Paid in, with no record of play": (money.credited for money in without_play),
        "Your account got too little by": (amount for amount in shortfalls if amount > 0),
        "Your account got too much by": (-amount for amount in shortfalls if amount < 0),
        "Since paid into your account": (money.paid_since for money in rounds),
        "Since taken from your account": (money.taken_since for money in rounds),
        "Approved, and still to be paid": (amount for amount in approved if amount > 0),
        "Approved, and still to be taken": (-amount for amount in approved if amount < 0),
        "Left short, with no payment approved": (amount for amount in left if amount > 0),
        "Left overpaid": (-amount for amount in left if amount < 0),
    }
    currency = max(money.currency for money in rounds)
    sums = {label: sum(parts, _ZERO) for label, parts in amounts.items()}
    return [(label, _format_money(amount, currency)) for label, amount in sums.items() if amount]


def _format_money(amount: Decimal, currency: Currency) -> str:
    return f"{amount:,.{currency.digits}f} {currency.code}"
