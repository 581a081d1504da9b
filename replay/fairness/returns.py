"""Return to player on two bases, each with what luck can do to it 19 times in 20.

`Return` is one plus the net result over the opening bets. `Payout` is all paid over all staked.
"""

from math import sqrt
from typing import Literal, NamedTuple, TypeVar

from domain.money import Currency
from domain.rules import PAIRS, Ruleset, side_bets_of
from domain.side_bets.returns import exact_return
from replay.fairness.sums import Sums

_FIRST_BETS = ("main", "insurance", PAIRS)  # Other side bets follow these, by name.
_MIN_BETS_FOR_A_MARGIN = 100  # The mean of fewer is too far from a normal distribution.
# Cochran's rule: a mean is near enough to normal with so many bets for each skewness squared.
_BETS_FOR_SKEWNESS = 25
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


class Payout(NamedTuple):
    """All that one bet paid in one currency, over all that was staked on it."""

    bet: str  # The main bet has its doubles, splits and insurance.
    currency: Currency
    bets: int
    staked: int
    paid: int
    expected: float | None  # On the same basis, so only for a side bet.
    band: tuple[float, float] | None  # It holds the true figure 19 times in 20.
    why_no_band: str | None

    @property
    def actual(self) -> float:
        return self.paid / self.staked

    @property
    def expected_lies(self) -> Literal["below", "inside", "above"] | None:
        """Where the expected figure lies against the band."""
        if self.band is None or self.expected is None:
            return None
        low, high = self.band
        return "below" if self.expected < low else "above" if self.expected > high else "inside"


Figures = TypeVar("Figures", Return, Payout)


def returns_of(money: Sums, rules: Ruleset) -> list[Return]:
    """Work out the return of each bet and currency, from what `money.sums_of` gives."""
    return _in_order([_return_of(key, sums[:7], rules) for key, sums in money.items()], rules)


def payouts_of(money: Sums, rules: Ruleset) -> list[Payout]:
    """Work out paid over staked for each bet and currency. Insurance is in the main bet's."""
    payouts = [_payout_of(key, sums, rules) for key, sums in money.items() if sums[7] > 0]
    return _in_order([payout for payout in payouts if payout.bet != "insurance"], rules)


def _in_order(rows: list[Figures], rules: Ruleset) -> list[Figures]:
    order = [*_FIRST_BETS, *(bet.name for bet in rules.side_bets)]
    return sorted(rows, key=lambda figures: (order.index(figures.bet), figures.currency))


def _payout_of(key: str, sums: list[int], rules: Ruleset) -> Payout:
    bet, code, digits = key.rsplit(" ", 2)
    bets, opening, _, opening_squares, box_squares = sums[:5]
    staked, paid, staked_squares, paid_squares, paid_times_staked = sums[7:]
    ratio, expected, needed = paid / staked, None, float(_MIN_BETS_FOR_A_MARGIN)
    variance: float | None = None
    if bet == "main":
        # What is staked depends on the cards too. So this is the spread of paid - ratio * staked.
        observed = paid_squares - 2 * ratio * paid_times_staked + ratio**2 * staked_squares
        variance = max(observed, _least_variance(opening_squares, box_squares))
    elif not rules.unknown_rules and (offer := side_bets_of(rules).get(bet)):
        exact = exact_return(offer, rules)
        expected, variance = exact.mean, exact.variance * staked_squares
        needed = max(needed, _BETS_FOR_SKEWNESS * exact.skewness**2)
    band = why_no_band = None
    if variance is None:
        why_no_band = "its odds are not known"
    elif bets < needed:
        why_no_band = "too few bets"
    elif opening**2 < needed * opening_squares:  # They are worth fewer bets of one size.
        why_no_band = "too few bets for such uneven stakes"
    else:
        margin = _Z_95 * sqrt(variance) / staked
        band = max(ratio - margin, 0.0), ratio + margin
    return Payout(bet, Currency(code, int(digits)), bets, staked, paid, expected, band, why_no_band)


def _least_variance(stake_squares: int, box_squares: int) -> float:
    """A few large bets may happen to show little spread, and still leave all to luck."""
    return _MIN_COMMON_VARIANCE * stake_squares + _MIN_OWN_VARIANCE * box_squares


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
        variance = max(observed, _least_variance(stake_squares, box_squares))
    return Return(
        bet=bet,
        currency=Currency(code, int(digits)),
        bets=bets,
        staked=staked,
        net=net,
        expected=expected,
        margin=_Z_95 * sqrt(variance) / staked if bets >= _MIN_BETS_FOR_A_MARGIN else None,
    )
