"""What the table pays. Every figure is all that comes back, stake included."""

from domain.cards import RED_SUITS, Card
from domain.rules import Odds, Ruleset, odds_terms
from domain.table.hand import Box, Hand


def half(rules: Ruleset, amount: int) -> int:
    return _divide(rules, amount, 2)


def at_odds(rules: Ruleset, stake: int, odds: Odds) -> int:
    wins, for_every = odds_terms(odds)
    return stake + _divide(rules, stake * wins, for_every)


def _divide(rules: Ruleset, amount: int, by: int) -> int:
    nudge = {"down": 0, "half-up": by // 2, "up": by - 1}[rules.rounding]
    return (amount + nudge) // by


def pay_pairs(rules: Ruleset, stake: int, first: Card, second: Card) -> int:
    if rules.pairs is None or first[0] != second[0]:
        return 0
    if first == second:
        return at_odds(rules, stake, rules.pairs.perfect)
    if (first[1] in RED_SUITS) == (second[1] in RED_SUITS):
        return at_odds(rules, stake, rules.pairs.coloured)
    return at_odds(rules, stake, rules.pairs.mixed)


def pay_insurance(rules: Ruleset, stake: int, dealer: Hand) -> int:
    return at_odds(rules, stake, rules.insurance_pays) if dealer.is_blackjack else 0


def pay_hand(rules: Ruleset, box: Box, hand: Hand, dealer: Hand) -> int:
    """For a hand that is neither bust nor surrendered."""
    tie = hand.stake if rules.ties == "push" else 0
    if hand.is_blackjack:
        return tie if dealer.is_blackjack else at_odds(rules, hand.stake, rules.blackjack_pays)
    if dealer.is_blackjack:
        if rules.dealer_blackjack_takes == "all":
            return 0
        return hand.stake - box.bet if hand.number == 1 else hand.stake
    if dealer.is_bust or hand.total > dealer.total:
        return 2 * (hand.stake + hand.on_the_house)
    return tie if hand.total == dealer.total else 0
