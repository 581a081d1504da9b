"""The e-values of one block of rounds: how strongly it speaks for each size of fault.

A test has a fixed list of alternative hypotheses, and gets one e-value for each. Under the null
hypothesis each has an expectation of at most 1, so those of successive blocks may be multiplied.
They are Decimals, which give the same digits on every machine.
"""

from collections.abc import Sequence
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from functools import lru_cache
from typing import NamedTuple

from domain.rules import Odds, Ruleset, odds_terms, side_bets_of
from replay.fairness.catalogue import MAIN_RETURN, PAIRS_RETURN, RETURN_OF, is_of_a_return
from replay.fairness.sums import UNIT

ARITHMETIC = Context(prec=12, Emin=MIN_EMIN, Emax=MAX_EMAX)

# Where the shoe is not known, the null hypothesis lets the odds be off by this factor either way.
# That covers a card counter's choice of rounds and boxes.
TOLERANCE = Decimal("1.05")

_ONE = Decimal(1)
# The alternatives for a yes-or-no outcome: its odds are these multiples of the fair odds.
_ODDS_RATIOS = [Decimal(ratio) for ratio in ("1.02", "1.06", "1.16", "1.4", "2", "4")]
_ODDS_RATIOS += [ARITHMETIC.divide(1, ratio) for ratio in _ODDS_RATIOS]
_ODDS_RATIOS_LESS_ONE = [ARITHMETIC.subtract(ratio, 1) for ratio in _ODDS_RATIOS]
# The alternatives for a return: the largest share of the e-value that one bet can take away.
_LARGEST_LOSSES = [Decimal(share) for share in ("0.01", "0.03", "0.08", "0.2", "0.45")]


class Bounds(NamedTuple):
    """How many stakes a bet's return can fall below its expectation, and rise above it."""

    below: int
    above: int


def e_values_of(
    test: str, exact: Sequence[int] | None, approximate: Sequence[int] | None, rules: Ruleset
) -> list[Decimal]:
    """Return a block's e-value for each of the test's alternatives. Call this under ARITHMETIC.

    `exact` and `approximate` are the test's sums over the two sorts of trial. One may be None.
    """
    parts = [
        _return_e_values(test, sums, tolerance, rules)
        if is_of_a_return(test)
        else _likelihood_ratios(sums, tolerance)
        for sums, tolerance in ((exact, _ONE), (approximate, TOLERANCE))
        if sums
    ]
    if len(parts) == 1:
        return parts[0]
    return [of_exact * of_approximate for of_exact, of_approximate in zip(*parts, strict=True)]


def _likelihood_ratios(sums: Sequence[int], tolerance: Decimal) -> list[Decimal]:
    """Return the likelihood ratio of yes-or-no trials for each of _ODDS_RATIOS, against fair odds.

    The mean chance stands in for each trial's own, so three sums are enough. That can only lower
    the ratio (Jensen's inequality).
    """
    trials, observed, expected = sums
    high = low = chance = min(Decimal(expected) / (trials * UNIT), _ONE)
    if tolerance != 1:
        shifts = tolerance, 1 / tolerance
        high, low = (chance * shift / (1 + chance * (shift - 1)) for shift in shifts)
    power, numerators = Decimal(trials), _odds_ratios_to_the(observed // UNIT)
    return [
        numerator / (_ONE + (low if excess.is_signed() else high) * excess) ** power
        for numerator, excess in zip(numerators, _ODDS_RATIOS_LESS_ONE, strict=True)
    ]


@lru_cache(maxsize=1024)
def _odds_ratios_to_the(power: int) -> tuple[Decimal, ...]:
    return tuple(ARITHMETIC.power(ratio, power) for ratio in _ODDS_RATIOS)


def _return_e_values(
    test: str, sums: Sequence[int], tolerance: Decimal, rules: Ruleset
) -> list[Decimal]:
    """Return e-values for a mean return that differs from the expected one.

    Each is a lower bound on the product over bets of 1 + rate * (observed - expected), which needs
    only the sums (Fan, Grama and Liu, 2015). There is one for each direction and rate.
    """
    _, observed, expected, squares = sums
    # The main bet is compared with a declared figure, whatever is known of the shoe.
    allowance = 0 if test == MAIN_RETURN else (tolerance - 1) * expected
    e_values = []
    for sign, worst_bet in _directions(test, rules):
        deviation = sign * (observed - expected) - allowance
        for loss in _LARGEST_LOSSES:
            rate = loss / worst_bet
            exponent = rate * deviation - rate**2 * squares / (2 * (1 - loss))
            e_values.append((exponent / UNIT).exp())
    return e_values


def _directions(test: str, rules: Ruleset) -> list[tuple[int, int]]:
    """Return each direction in which a return can alarm: 1 for too high, and -1 for too low.

    Each comes with the most stakes by which one bet can go the other way.
    """
    bounds = bounds_of(test, rules)
    too_high, too_low = (1, bounds.below), (-1, bounds.above)
    if test == MAIN_RETURN:
        return [too_high]  # Poor play lowers it.
    # Other side bets are compared with a fresh shoe, and a card counter can beat that.
    return [too_high, too_low] if test == PAIRS_RETURN else [too_low]


@lru_cache(maxsize=1024)
def bounds_of(test: str, rules: Ruleset) -> Bounds:
    if test == MAIN_RETURN:
        all_doubled = 2 * rules.max_hands
        return Bounds(all_doubled + 1, all_doubled + _stakes_returned(rules.blackjack_pays))
    bet = side_bets_of(rules).get(test.removeprefix(RETURN_OF))
    most = max(_stakes_returned(odds) for _, odds in bet.pays) if bet else 1
    return Bounds(most, most)


def _stakes_returned(odds: Odds) -> int:
    """Return how many stakes a win at these odds returns, rounded up."""
    wins, for_every = odds_terms(odds)
    return 1 + (wins + for_every - 1) // for_every
