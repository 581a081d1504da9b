"""Return to player (one plus the net result over the opening bets), with a 95% margin of error."""

from math import sqrt
from typing import NamedTuple

from domain.money import Currency
from domain.rules import PAIRS, Ruleset, side_bets_of
from domain.side_bets.returns import exact_return
from replay.fairness.sums import Sums

_FIRST_BETS = ("main", "insurance", PAIRS)  # Other side bets follow these, by name.
_MIN_BETS_FOR_A_MARGIN = 100  # The mean of fewer is too far from a normal distribution.
_Z_95 = 1.96
# A floor for the main bet's variance, for each stake squared. Even the tamest play has 0.9, of
# which 0.4 is common to a round's boxes, since they meet one dealer.
_MIN_COMMON_VARIANCE, _MIN_OWN_VARIANCE = 0.4, 0.5


class Return(NamedTuple):
    """The return to player of one bet in one currency."""

    bet: str
    currency: Currency
    bets: int
    staked: int
    net: int
    expected: float | None
    margin: float | None  # Luck alone stays this close to the true return, 19 times in 20.

    @property
    def actual(self) -> float:
        return 1 + self.net / self.staked


def returns_of(money: Sums, rules: Ruleset) -> list[Return]:
    """Work out the return of each bet and currency, from what `money.sums_of` gives."""
    returns = [_return_of(key, sums, rules) for key, sums in money.items()]
    order = [*_FIRST_BETS, *(bet.name for bet in rules.side_bets)]
    return sorted(returns, key=lambda figures: (order.index(figures.bet), figures.currency))


def _return_of(key: str, sums: list[int], rules: Ruleset) -> Return:
    bet, code, digits = key.rsplit(" ", 2)
    bets, staked, net, stake_squares, box_squares, net_squares, net_times_stake = sums
    expected = float(rules.expected_rtp) if bet == "main" and rules.expected_rtp else None
    if not rules.unknown_rules and (offer := side_bets_of(rules).get(bet)):
        exact = exact_return(offer, rules)
        expected, variance = exact.mean, exact.variance * stake_squares
    else:
        mean = net / staked
        observed = net_squares - 2 * mean * net_times_stake + mean**2 * stake_squares
        # A few large bets may happen to show little spread, and still leave all to luck.
        floor = _MIN_COMMON_VARIANCE * stake_squares + _MIN_OWN_VARIANCE * box_squares
        variance = max(observed, floor)
    return Return(
        bet=bet,
        currency=Currency(code, int(digits)),
        bets=bets,
        staked=staked,
        net=net,
        expected=expected,
        margin=_Z_95 * sqrt(variance) / staked if bets >= _MIN_BETS_FOR_A_MARGIN else None,
    )
