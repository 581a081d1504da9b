"""Winnings and half-stakes in minor units, rounded as the ruleset says."""

from domain.rules import Odds, Ruleset, odds_terms


def half_of(rules: Ruleset, amount: int) -> int:
    return _divide(rules, amount, 2)


def payout_at(rules: Ruleset, stake: int, odds: Odds) -> int:
    """Return what a stake that wins at these odds is paid, the stake included."""
    wins, for_every = odds_terms(odds)
    return _divide(rules, stake * (wins + for_every), for_every)


def _divide(rules: Ruleset, amount: int, divisor: int) -> int:
    whole, rest = divmod(amount, divisor)
    if rest == 0 or rules.rounding == "down":
        return whole
    return whole + 1 if rules.rounding == "up" or 2 * rest >= divisor else whole
