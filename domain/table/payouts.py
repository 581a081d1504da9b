"""What the table pays. Every figure is all that comes back, stake included."""

from typing import Literal

from domain.cards import RED_SUITS, Card
from domain.rules import Odds, Ruleset, odds_terms
from domain.table.hand import Box, Hand

Pair = Literal["perfect", "coloured", "mixed"]
Result = Literal["blackjack", "win", "stand-off", "lose"]


def half(rules: Ruleset, amount: int) -> int:
    """Return half of an amount, rounded as the rules say."""
    return _divide(rules, amount, 2)


def at_odds(rules: Ruleset, stake: int, odds: Odds) -> int:
    wins, for_every = odds_terms(odds)
    return stake + _divide(rules, stake * wins, for_every)


def _divide(rules: Ruleset, amount: int, divisor: int) -> int:
    nudge = {"down": 0, "half-up": divisor // 2, "up": divisor - 1}[rules.rounding]
    return (amount + nudge) // divisor


def pair_of(first: Card, second: Card) -> Pair | None:
    """Return the kind of pair that two cards make, if any."""
    if first[0] != second[0]:
        return None
    if first == second:
        return "perfect"
    return "coloured" if (first[1] in RED_SUITS) == (second[1] in RED_SUITS) else "mixed"


def pay_pairs(rules: Ruleset, stake: int, first: Card, second: Card) -> int:
    pair = pair_of(first, second)
    return at_odds(rules, stake, getattr(rules.pairs, pair)) if rules.pairs and pair else 0


def pay_insurance(rules: Ruleset, stake: int, dealer: Hand) -> int:
    return at_odds(rules, stake, rules.insurance_pays) if dealer.is_blackjack else 0


def result_of(rules: Ruleset, hand: Hand, dealer: Hand) -> Result:
    """Compare a hand that is neither bust nor surrendered with the dealer's."""
    tie: Result = "stand-off" if rules.ties == "push" else "lose"
    if hand.is_blackjack:
        return tie if dealer.is_blackjack else "blackjack"
    if dealer.is_blackjack:
        return "lose"
    if dealer.is_bust or hand.total > dealer.total:
        return "win"
    return tie if hand.total == dealer.total else "lose"


def pay_hand(rules: Ruleset, box: Box, hand: Hand, dealer: Hand) -> int:
    """Return what comes back on a hand that is neither bust nor surrendered."""
    match result_of(rules, hand, dealer):
        case "blackjack":
            return at_odds(rules, hand.stake, rules.blackjack_pays)
        case "win":
            return 2 * (hand.stake + hand.on_the_house)
        case "stand-off":
            return hand.stake
    if dealer.is_blackjack and rules.dealer_blackjack_takes == "opening-bet":
        return hand.stake - box.bet if hand.number == 1 else hand.stake
    return 0
