"""Made-up players who bet and play at a table."""

from collections.abc import Sequence
from datetime import datetime
from decimal import ROUND_CEILING, ROUND_FLOOR
from random import Random

from domain.account import Account
from domain.errors import CutcardError
from domain.money import currency_named
from domain.rules import Ruleset
from domain.streams import Entry
from domain.table.table import Table
from service.strategy import basic_strategy

# Bets as multiples of the smallest. Odd ones make halves that have to be rounded.
_BET_SIZES = (4, 4, 4, 5, 8, 8, 9, 12, 20, 40)
_PAIRS_SHARE = 0.25
_INSURANCE_SHARE = 0.3
_BANKROLL_IN_BETS = 50
_MAX_SMALLEST_BET = 10**9  # Minor units. Keeps a win at the longest odds within the amount limit.


class Players:
    def __init__(self, table: Table, accounts: Sequence[Account], random: Random) -> None:
        self._table = table
        self._accounts = accounts
        self._random = random
        self._bets = bet_sizes(table.rules)
        # Enough to split and double every hand on every box, with side bets.
        self._reserve = max(self._bets) * table.rules.boxes * (2 * table.rules.max_hands + 2)

    def play_round(self, at: datetime) -> list[Entry]:
        table, random = self._table, self._random
        entries: list[Entry] = []
        boxes = range(1, table.rules.boxes + 1)
        for box in random.sample(boxes, min(random.choice(boxes), random.choice(boxes))):
            account = random.choice(self._accounts)
            entries += self._visit_cashier(account, at)
            table.bets.add(account, box, random.choice(self._bets))
            if table.rules.pairs and random.random() < _PAIRS_SHARE:
                table.bets.add_pairs(account, box, self._bets[0])
        entries += table.deal(at)
        while (round_ := table.round) and not round_.is_over:
            if offered := round_.box_to_insure:
                takes = random.random() < _INSURANCE_SHARE
                entries += table.answer_insurance(offered.player, takes, at)
            elif turn := round_.turn:
                action = basic_strategy(turn[1], round_.up_card, round_.legal_actions(*turn))
                entries += table.decide(turn[0].player, action, at)
        return entries

    def _visit_cashier(self, account: Account, at: datetime) -> list[Entry]:
        bankroll = max(self._bets) * _BANKROLL_IN_BETS
        if account.balance < self._reserve:
            return [account.deposit(self._reserve + bankroll, at)]
        if account.balance > 2 * self._reserve + bankroll * 3 // 2:
            return [account.withdraw(bankroll // 2, at)]
        return []


def bet_sizes(rules: Ruleset) -> list[int]:
    currency = currency_named(rules.table_currency)
    unit = 10**currency.digits
    low = int((rules.min_bet * unit).to_integral(ROUND_CEILING)) if rules.min_bet else 1
    high = int((rules.max_bet * unit).to_integral(ROUND_FLOOR)) if rules.max_bet else None
    if high is not None and high < low:
        raise CutcardError(f"No amount of {currency.code} lies within the limits of {rules.name}.")
    if low > _MAX_SMALLEST_BET:
        raise CutcardError(f"The smallest bet of {rules.name} is too large to simulate.")
    smallest = max(low, 5 * unit)
    bets = [smallest * size // _BET_SIZES[0] for size in _BET_SIZES]
    return bets if high is None else [min(bet, high) for bet in bets]
