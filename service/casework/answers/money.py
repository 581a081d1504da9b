"""Work out what one player got for a round, what has been done since, and what is left."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from domain.money import Currency
from domain.wallet import Transaction
from replay.verdict import Debt

_NOTHING = Decimal(0)


@dataclass
class Reckoning:
    """One player's money in one round and currency, in major units."""

    currency: Currency  # In the finest digits that the round or the wallet has.
    has_play: bool  # Whether a round that stands has a bet of the player's.
    is_final: bool  # Whether the round has ended, and no wallet row of it was rejected.
    is_wallet_checked: bool
    # By the game's record.
    staked: Decimal = _NOTHING
    paid: Decimal = _NOTHING
    debt: Decimal | None = _NOTHING  # Due less paid. None cannot be known.
    has_wrong_bets: bool = False
    # By the wallet's rows.
    debited: Decimal = _NOTHING
    credited: Decimal = _NOTHING
    paid_since: Decimal = _NOTHING
    taken_since: Decimal = _NOTHING
    # By the desk.
    approved: Decimal = _NOTHING  # Still to move. Below zero is a deduction.
    has_claims: bool = False  # Whether a finding left the player owed or overpaid, or may have.
    is_unresolved: bool = False  # Whether such a finding is neither adjusted nor accepted.

    def add_debt(self, debt: Debt) -> None:
        if debt.amount is None or self.debt is None:
            self.debt = None
        else:
            self.debt += debt.currency.to_major(debt.amount)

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
            return _NOTHING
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
    def may_be_owed(self) -> bool:
        return self.is_unresolved and (self.left is None or self.left > 0)

    def sentences(self) -> list[str]:
        """Tell the player of it, in the order that it happened."""
        return [*self._the_game(), *self._the_account(), *self._what_was_done(), *self._the_rest()]

    def _the_game(self) -> Iterator[str]:
        if self.debt is None:
            yield "What you should have been paid cannot be worked out from the cards."
        elif self.debt:
            error = f"{self._money(self.debt)} too {'little' if self.debt > 0 else 'much'}"
            if self.wallet_error:
                yield f"The game recorded {error} as paid."
            else:
                yield f"You were paid {error}."
        elif self.has_wrong_bets:
            yield "The errors in these payments cancel out, so together they make no difference."

    def _the_account(self) -> Iterator[str]:
        entries = (
            f"Our record of your account shows {self._money(self.debited)} taken in bets for this "
            f"round, and {self._money(self.credited)} paid in wins and refunds."
        )
        if not self.has_play and (self.debited or self.credited):
            yield entries
        elif error := self.wallet_error:
            yield entries
            side = "less" if error > 0 else "more"
            yield f"Your account got {self._money(error)} {side} than the round shows."
        elif self.is_wallet_checked and self.debited != self.staked:
            yield entries
            yield "Together these come to the same as the round shows."

    def _what_was_done(self) -> Iterator[str]:
        if self.paid_since:
            yield f"We have since paid {self._money(self.paid_since)} into your account."
        if self.taken_since:
            yield f"We have since taken {self._money(self.taken_since)} from your account."
        if self.approved:
            what, move = (
                ("payment to you", "reach") if self.approved > 0 else ("deduction", "leave")
            )
            yield f"A {what} of {self._money(self.approved)} has been approved."
            yield f"We have not yet seen it {move} your account."

    def _the_rest(self) -> Iterator[str]:
        was_adjusted = bool(self.paid_since or self.taken_since or self.approved)
        if self.left is None:
            if self.is_unresolved:
                yield "We have not yet settled what, if anything, is still due."
            elif self.has_claims and was_adjusted:
                yield "We plan no other payment for this."
            elif self.has_claims:
                yield "We have closed this, and plan no payment for it."
            return
        if was_adjusted or (self.debt and self.wallet_error):
            leaves = "will leave" if self.approved else "leaves"
            yield f"That {leaves} {self._difference(self.left)}."
        if self.left > 0 and self.is_unresolved:
            yield "No payment of that is approved at present."
        elif self.left > 0:
            yield "We have closed this, and plan no payment of that into your account."
        elif self.left < 0 and self.is_unresolved:
            yield "We have not taken the overpayment back."
        elif self.left < 0:
            yield "We have closed this, and plan no deduction of that from your account."

    def _difference(self, left: Decimal) -> str:
        if left > 0:
            return f"your account {self._money(left)} short"
        return f"you overpaid by {self._money(left)}" if left else "no difference to settle"

    def _money(self, amount: Decimal) -> str:
        return _in_words(abs(amount), self.currency)


def totals(reckonings: Sequence[Reckoning]) -> list[tuple[str, str]]:
    """Add up rounds in one currency, and return each label with its amount, unless that is nothing.

    What is short in one round is never set off against what was overpaid in another.
    """
    without_play = [each for each in reckonings if not each.has_play]
    shortfalls = [each.shortfall or _NOTHING for each in reckonings]
    approved = [each.approved for each in reckonings]
    left = [each.left or _NOTHING for each in reckonings]
    amounts: dict[str, Iterable[Decimal]] = {
        "Staked": (each.staked for each in reckonings),
        "Paid, by the game's record": (each.paid for each in reckonings),
        "Taken in bets, with no record of play": (each.debited for each in without_play),
        "Paid in, with no record of play": (each.credited for each in without_play),
        "Your account got too little by": (amount for amount in shortfalls if amount > 0),
        "Your account got too much by": (-amount for amount in shortfalls if amount < 0),
        "Since paid into your account": (each.paid_since for each in reckonings),
        "Since taken from your account": (each.taken_since for each in reckonings),
        "Approved, and still to be paid": (amount for amount in approved if amount > 0),
        "Approved, and still to be taken": (-amount for amount in approved if amount < 0),
        "Left short, with no payment approved": (amount for amount in left if amount > 0),
        "Left overpaid": (-amount for amount in left if amount < 0),
    }
    currency = max(each.currency for each in reckonings)
    sums = {label: sum(parts, _NOTHING) for label, parts in amounts.items()}
    return [(label, _in_words(amount, currency)) for label, amount in sums.items() if amount]


def _in_words(amount: Decimal, currency: Currency) -> str:
    return f"{amount:,.{currency.digits}f} {currency.code}"
