"""Made-up players who bet and play at a table."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from random import Random

from domain.events import Event
from domain.money import currency_named
from domain.rules import Ruleset
from domain.streams import ROUND_PREFIX, Entry
from domain.table.account import Account
from domain.table.limits import limits_of
from domain.table.table import Table
from service.simulation.strategy import basic_strategy

# Bets in quarters of the smallest. Odd ones make halves that have to be rounded.
_BET_SIZES = (4, 4, 4, 5, 8, 8, 9, 12, 20, 40)
_PAIRS_SHARE = 0.25
_INSURANCE_SHARE = 0.3
_BANKROLL_IN_BETS = 50


class Players:
    """Players who bet at random, and play by basic strategy."""

    def __init__(self, table: Table, accounts: Sequence[Account], random: Random) -> None:
        self._table = table
        self._accounts = accounts
        self._random = random
        self._bets = bet_sizes(table.rules)
        # Enough to split and double every hand on every box, with side bets.
        self._reserve = max(self._bets) * table.rules.boxes * (2 * table.rules.max_hands + 2)

    def play_round(self, at: datetime) -> list[Entry]:
        """Play one whole round, and return its entries."""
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
        """Deposit if the balance is low, and withdraw if it is high."""
        bankroll = max(self._bets) * _BANKROLL_IN_BETS
        if account.balance < self._reserve:
            return [account.deposit(self._reserve + bankroll, at)]
        if account.balance > 2 * self._reserve + bankroll * 3 // 2:
            return [account.withdraw(bankroll // 2, at)]
        return []


def bet_sizes(rules: Ruleset) -> list[int]:
    """Return the main bets to choose from, in minor units. The first is the smallest."""
    low, high = limits_of(rules)
    smallest = max(low, 5 * 10 ** currency_named(rules.table_currency).digits)
    return [min(smallest * size // _BET_SIZES[0], high) for size in _BET_SIZES]


def round_events(entries: Iterable[Entry]) -> list[Event]:
    """Pick the events of rounds out of a table's entries."""
    return [entry.event for entry in entries if entry.originator_id.startswith(ROUND_PREFIX)]
