"""The chips on the felt before the deal. They are nobody's stake, and no event, until then."""

from dataclasses import dataclass

from domain.errors import RefusedError
from domain.money import Currency
from domain.rules import Ruleset
from domain.table.account import Account
from domain.table.limits import MAX_STAKE


@dataclass(slots=True)
class Bet:
    account: Account
    main: int = 0
    pairs: int = 0


class Bets:
    def __init__(self, rules: Ruleset, currency: Currency) -> None:
        self._rules = rules
        self._currency = currency
        self.by_box: dict[int, Bet] = {}

    def add(self, account: Account, box: int, amount: int) -> None:
        """Place a main bet, or raise it."""
        rules = self._rules
        if not 1 <= box <= rules.boxes:
            raise RefusedError("bet", "boxes", f"this table has no box {box}")
        bet = self._own(account, box, "bet") or Bet(account)
        if rules.max_bet is not None and self._currency.to_major(bet.main + amount) > rules.max_bet:
            raise RefusedError("bet", "limits", f"the largest bet is {rules.max_bet:f}")
        self._require_chips(account, bet.main, amount, "bet")
        bet.main += amount
        self.by_box[box] = bet

    def add_pairs(self, account: Account, box: int, amount: int) -> None:
        move = "bet on pairs"
        if self._rules.pairs is None:
            raise RefusedError(move, "pairs", "this game has no Perfect Pairs")
        bet = self._own(account, box, move)
        if bet is None:
            raise RefusedError(move, "pairs", f"box {box} has no main bet")
        self._require_chips(account, bet.pairs, amount, move)
        bet.pairs += amount

    def remove(self, account: Account, box: int) -> None:
        """Take a box's chips off, with its side bet, which cannot stand alone."""
        if self._own(account, box, "remove the bet"):
            del self.by_box[box]

    def remove_pairs(self, account: Account, box: int) -> None:
        if bet := self._own(account, box, "remove the bet"):
            bet.pairs = 0

    def require_ready(self) -> None:
        if not self.by_box:
            raise RefusedError("deal", "boxes", "no box has a bet")
        smallest = self._rules.min_bet
        for box, bet in self.by_box.items():
            if smallest is not None and self._currency.to_major(bet.main) < smallest:
                raise RefusedError(
                    "deal", "limits", f"box {box} is under the smallest bet of {smallest:f}"
                )
            # Money may have left the account since the chips were put down.
            bet.account.require(self._laid_by(bet.account), "deal")

    def _own(self, account: Account, box: int, move: str) -> Bet | None:
        bet = self.by_box.get(box)
        if bet and bet.account is not account:
            raise RefusedError(move, "boxes", f"box {box} is taken by {bet.account.player}")
        return bet

    def _require_chips(self, account: Account, lying: int, amount: int, move: str) -> None:
        if amount <= 0:
            raise RefusedError(move, "limits", "the amount must be more than nothing")
        if lying + amount > MAX_STAKE:
            most = self._currency.format(MAX_STAKE)
            raise RefusedError(move, "limits", f"no table takes a bet of more than {most}")
        if account.currency != self._currency:
            raise RefusedError(move, "funds", f"this table plays for {self._currency.code}")
        account.require(self._laid_by(account) + amount, move)

    def _laid_by(self, account: Account) -> int:
        return sum(bet.main + bet.pairs for bet in self.by_box.values() if bet.account is account)
