"""The exact return of a side bet from a fresh shoe, found by going through every deal."""

from collections import defaultdict
from functools import lru_cache
from math import fsum
from typing import NamedTuple

from domain.rules import Ruleset, SideBet, odds_value
from domain.scoring import is_two_card_21
from domain.side_bets import best_win, kind_of


class ExactReturn(NamedTuple):
    """The mean, variance and skewness of what a stake of 1 is paid, stake included."""

    mean: float
    variance: float
    skewness: float


@lru_cache(maxsize=256)
def exact_return(bet: SideBet, rules: Ruleset) -> ExactReturn:
    kind = kind_of(bet)
    by_result: dict[frozenset[str] | None, list[float]] = defaultdict(list)  # None is a push.
    for deal, chance in kind.chances(rules):
        pushes = bet.blackjack_pushes and is_two_card_21(deal.cards[:2])
        by_result[None if pushes else frozenset(kind.outcomes_made(deal))].append(chance)
    payments = [(_paid(bet, made), fsum(chances)) for made, chances in by_result.items()]
    mean = fsum(paid * chance for paid, chance in payments)
    variance = fsum((paid - mean) * (paid - mean) * chance for paid, chance in payments)
    cubes = fsum((paid - mean) ** 3 * chance for paid, chance in payments)
    return ExactReturn(mean, variance, cubes / variance**1.5 if variance else 0)


def _paid(bet: SideBet, made: frozenset[str] | None) -> float:
    if made is None:
        return 1
    win = best_win(bet, made)
    return float(1 + odds_value(win.odds)) if win else 0
