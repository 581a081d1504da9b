"""How strongly a block of rounds speaks for each possible fault.

Each figure is what a wager of 1 on that fault would have grown to, at odds that are fair if the
game is. So in a fair game it has a chance of 1 in N at most of ever reaching N (Ville's
inequality), however often one looks. Decimals give the same digits on every machine.
"""

from collections.abc import Sequence
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from functools import lru_cache

from domain.rules import Ruleset, odds_terms, side_bets_of
from replay.fairness.catalogue import MAIN_RETURN, PAIRS_RETURN, RETURN_OF, is_of_a_return
from replay.fairness.sums import UNIT

ARITHMETIC = Context(prec=12, Emin=MIN_EMIN, Emax=MAX_EMAX)

# How far a counter's choice of rounds and boxes may move the odds, where the shoe is not known.
TOLERANCE = Decimal("1.05")

_ODDS_TIMES = [Decimal(x) for x in ("1.02", "1.06", "1.16", "1.4", "2", "4")]
_ODDS_TIMES += [ARITHMETIC.divide(1, x) for x in _ODDS_TIMES]
_ONE = Decimal(1)
_GAINS = [ARITHMETIC.subtract(times, 1) for times in _ODDS_TIMES]
_SHARES_AT_RISK = [Decimal(x) for x in ("0.01", "0.03", "0.08", "0.2", "0.45")]

Trials = Sequence[int] | None


def growth(test: str, exact: Trials, loose: Trials, rules: Ruleset) -> list[Decimal]:
    """Under ARITHMETIC. `loose` are the trials in rounds whose shoe is not known."""
    parts = [(x, slack) for x, slack in ((exact, _ONE), (loose, TOLERANCE)) if x]
    if not is_of_a_return(test):
        grown = [_on_cards(x, slack) for x, slack in parts]
    else:
        # The main bet is held against a declared figure, whatever is known of the shoe.
        ways = _ways_to_be_wrong(test, rules)
        grown = [
            [
                _on_a_return(x, sign, share / worst, share, 0 if test == MAIN_RETURN else slack - 1)
                for sign, worst in ways
                for share in _SHARES_AT_RISK
            ]
            for x, slack in parts
        ]
    return grown[0] if len(grown) == 1 else [a * b for a, b in zip(*grown, strict=True)]


def _ways_to_be_wrong(test: str, rules: Ruleset) -> list[tuple[int, int]]:
    """Return 1 if too high a return alarms and -1 if too low a one does, each with its bound."""
    below, above = bounds_of(test, rules)
    too_high, too_low = (1, below), (-1, above)
    if test == MAIN_RETURN:
        return [too_high]  # Poor play lowers it.
    # Other side bets are held against a fresh shoe, and a counter can beat that.
    return [too_high, too_low] if test == PAIRS_RETURN else [too_low]


def bounds_of(test: str, rules: Ruleset) -> tuple[int, int]:
    """How many stakes a bet can fall short of what was expected, and exceed it."""
    if test == MAIN_RETURN:
        return 2 * rules.max_hands + 1, 2 * rules.max_hands + _most(rules.blackjack_pays)
    bet = side_bets_of(rules).get(test.removeprefix(RETURN_OF))
    most = max(_most(odds) for _, odds in bet.pays) if bet else 1
    return most, most


def _most(odds: str) -> int:
    wins, for_every = odds_terms(odds)
    return 1 - -wins // for_every


def _on_cards(sums: Sequence[int], slack: Decimal) -> list[Decimal]:
    """The likelihood ratio for odds that are each of _ODDS_TIMES the fair ones.

    With the mean chance in place of each card's own it can only come out lower (Jensen's
    inequality), so three sums are enough.
    """
    trials, seen, expected = sums
    high = low = chance = min(Decimal(expected) / (trials * UNIT), _ONE)
    if slack != 1:
        high, low = (chance * shift / (1 + chance * (shift - 1)) for shift in (slack, 1 / slack))
    power = Decimal(trials)
    return [
        won / (_ONE + (low if gain.is_signed() else high) * gain) ** power
        for won, gain in zip(_odds_times_to_the(seen // UNIT), _GAINS, strict=True)
    ]


@lru_cache(maxsize=1024)
def _odds_times_to_the(power: int) -> tuple[Decimal, ...]:
    return tuple(ARITHMETIC.power(times, power) for times in _ODDS_TIMES)


def _on_a_return(
    sums: Sequence[int], sign: int, stake: Decimal, at_risk: Decimal, slack: Decimal | int
) -> Decimal:
    """A lower bound on betting `stake` of one's all on each result (Fan, Grama and Liu, 2015)."""
    _, seen, expected, squares = sums
    gain = sign * (seen - expected) - slack * expected
    return ((stake * gain - stake**2 * squares / (2 * (1 - at_risk))) / UNIT).exp()
