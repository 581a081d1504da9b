"""The chips on the felt before the deal. They become stakes and events only at the deal."""

from dataclasses import dataclass

from domain.errors import RefusedError
from domain.money import Currency
from domain.rules import Ruleset
from domain.table.account import Account
from domain.table.limits import MAX_STAKE


@dataclass(slots=True)
class Bet:
    """One player's chips on one box."""

    account: Account
    main: int = 0
    pairs: int = 0


class Bets:
    """The bets for the next round, by box."""

    def __init__(self, rules: Ruleset, currency: Currency) -> None:
        self._rules = rules
        self._currency = currency
        self.by_box: dict[int, Bet] = {}

    def add(self, account: Account, box: int, amount: int) -> None:
        """Place a main bet, or raise it."""
        rules = self._rules
        if not 1 <= box <= rules.boxes:
            raise RefusedError("bet", "boxes", f"this table has no box {box}")
        bet = self._own_bet(account, box, "bet") or Bet(account)
        if rules.max_bet is not None and self._currency.to_major(bet.main + amount) > rules.max_bet:
            raise RefusedError("bet", "limits", f"the largest bet is {rules.max_bet:f}")
        self._require_allowed(account, bet.main, amount, "bet")
        bet.main += amount
        self.by_box[box] = bet

    def add_pairs(self, account: Account, box: int, amount: int) -> None:
        move = "bet on pairs"
        if self._rules.pairs is None:
            raise RefusedError(move, "pairs", "this game has no Perfect Pairs")
        bet = self._own_bet(account, box, move)
        if bet is None:
            raise RefusedError(move, "pairs", f"box {box} has no main bet")
        self._require_allowed(account, bet.pairs, amount, move)
        bet.pairs += amount

    def remove(self, account: Account, box: int) -> None:
        """Take a box's chips off, with its side bet, which cannot stand alone."""
        if self._own_bet(account, box, "remove the bet"):
            del self.by_box[box]

    def remove_pairs(self, account: Account, box: int) -> None:
        if bet := self._own_bet(account, box, "remove the bet"):
            bet.pairs = 0

    def require_ready(self) -> None:
        """Refuse the deal unless there are bets, all within the limits and all covered."""
        if not self.by_box:
            raise RefusedError("deal", "boxes", "no box has a bet")
        smallest = self._rules.min_bet
        for box, bet in self.by_box.items():
            if smallest is not None and self._currency.to_major(bet.main) < smallest:
                raise RefusedError(
                    "deal", "limits", f"box {box} is under the smallest bet of {smallest:f}"
                )
            # Money may have left the account since the chips were put down.
            bet.account.require_funds(self._total_of(bet.account), "deal")

    def _own_bet(self, account: Account, box: int, move: str) -> Bet | None:
        """Return this account's bet on a box, if any. Refuse if the box is another player's."""
        bet = self.by_box.get(box)
        if bet and bet.account is not account:
            raise RefusedError(move, "boxes", f"box {box} is taken by {bet.account.player}")
        return bet

    def _require_allowed(self, account: Account, already_bet: int, amount: int, move: str) -> None:
        if amount <= 0:
            raise RefusedError(move, "limits", "the amount must be more than nothing")
        if already_bet + amount > MAX_STAKE:
            most = self._currency.format(MAX_STAKE)
            raise RefusedError(move, "limits", f"no table takes a bet of more than {most}")
        if account.currency != self._currency:
            raise RefusedError(move, "funds", f"this table plays for {self._currency.code}")
        account.require_funds(self._total_of(account) + amount, move)

    def _total_of(self, account: Account) -> int:
        return sum(bet.main + bet.pairs for bet in self.by_box.values() if bet.account is account)
