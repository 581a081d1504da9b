"""How the referee works out winnings and half-stakes."""

from domain.rules import Odds, Ruleset, odds_terms


def half_of(rules: Ruleset, amount: int) -> int:
    return _rounded(rules, *divmod(amount, 2), 2)


def returned_at(rules: Ruleset, stake: int, odds: Odds) -> int:
    """The stake and its winnings."""
    wins, for_every = odds_terms(odds)
    return _rounded(rules, *divmod(stake * (wins + for_every), for_every), for_every)


def _rounded(rules: Ruleset, whole: int, rest: int, divisor: int) -> int:
    if rest == 0 or rules.rounding == "down":
        return whole
    return whole + 1 if rules.rounding == "up" or 2 * rest >= divisor else whole
