"""The house edges of the built-in table, with their margins, beside the known figures.

Usage: python bench/edges.py [ROUNDS]

Each round has five boxes with pairs, from a fresh shoe, played by basic strategy.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime
from decimal import Decimal
from random import Random

from measuring import print_rows
from msgspec.structs import replace

from domain.cards import DECK
from domain.rounds.fold import fold
from domain.table.account import Account
from domain.table.hand import pips
from domain.table.table import Table
from importers.rulesets.loading import game
from replay.fairness.money import bets_in, sums_of
from replay.fairness.returns import Return, returns_of
from replay.fairness.sums import add_all
from service.simulation.strategy import basic_strategy

# The settings, and the edges on the main bet and on Perfect Pairs.
KNOWN = {
    "`five-box`": ({}, "0.521%", "5.788%"),
    'With `peek = "ace-or-ten"`': ({"peek": "ace-or-ten"}, "0.410%", "5.788%"),
    "With `decks = 8`": ({"decks": 8}, None, "3.373%"),
}

_AT = datetime(2026, 1, 1, tzinfo=UTC)
_CARDS_A_ROUND = 52  # A round that needs more is void, which is too rare to matter.


def play(name: str, rounds: int) -> list[Return]:
    """Play one of the `KNOWN` games, and return what each kind of bet gave back."""
    rules, random = replace(game("five-box"), cut_card=Decimal(0), **KNOWN[name][0]), Random(name)
    shoe, money = DECK * rules.decks, {}
    table = Table("t", rules, random.randbytes, lambda *_: random.sample(shoe, _CARDS_A_ROUND))
    account = Account("p", table.currency)
    table.open(_AT)
    account.deposit(10**12, _AT)
    for _ in range(rounds):
        for box in range(1, 6):
            table.bets.add(account, box, 100)
            table.bets.add_pairs(account, box, 100)
        table.deal(_AT)
        while not (round_ := table.round).is_over:
            if round_.box_to_insure:
                table.answer_insurance("p", False, _AT)
                continue
            box, hand = round_.turn
            legal, up = round_.legal_actions(box, hand), pips(round_.up_card)
            if rules.peek == "never" and up in (1, 10):
                # The dealer's blackjack would take the added stake too. Only aces are
                # worth that risk, and only against a ten.
                splits_aces = "split" in legal and up == 10 and hand.is_soft
                legal = [action for action in legal if action in ("hit", "stand")]
                legal += ["split"] * splits_aces
            table.decide("p", basic_strategy(hand, round_.up_card, legal), _AT)
        add_all(money, sums_of(bets_in(fold(round_.events), rules)))
    return returns_of(money, rules)


def main() -> None:
    rounds, rows = int(sys.argv[1]) if sys.argv[1:] else 500_000, {}
    with ProcessPoolExecutor() as pool:
        for name, found in zip(KNOWN, pool.map(play, KNOWN, [rounds] * len(KNOWN)), strict=True):
            for result, known in zip(found, KNOWN[name][1:], strict=True):
                if known:
                    measured = f"{1 - result.actual:.2%} ± {result.margin:.2%}"
                    rows[f"{name}, {result.bet}"] = {"Measured": measured, "Known": known}
    print_rows(rows)


if __name__ == "__main__":
    main()
