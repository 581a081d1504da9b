"""Return to player (one plus the net result over the opening bets), with a 95% margin of error."""

from functools import lru_cache
from math import sqrt
from typing import NamedTuple

from domain.money import Currency
from domain.rounds.record import RoundRecord
from domain.rules import PAIRS, Ruleset, SideBet, side_bet_for, side_bets_of
from domain.scoring import is_two_card_21
from domain.side_bets import kind_of
from domain.side_bets.returns import exact_return
from replay.arithmetic import payout_at
from replay.fairness.sums import Sums, add_to

_FIRST_BETS = ("main", "insurance", PAIRS)  # Other side bets follow these, by name.
_MIN_BETS_FOR_A_MARGIN = 100  # The mean of fewer is too far from a normal distribution.
_Z_95 = 1.96
# A floor for the main bet's variance, for each stake squared. Even the tamest play has 0.9, of
# which 0.4 is common to a round's boxes, since they meet one dealer.
_MIN_COMMON_VARIANCE, _MIN_OWN_VARIANCE = 0.4, 0.5

_Pooled = dict[str, tuple[int, int, int]]  # By key: staked, net, and the boxes' stakes squared.


def money_in(record: RoundRecord, rules: Ruleset) -> Sums:
    """Return a settled round's sums by bet and currency, for `returns_of` to work from.

    They are: bets, staked, net, stake squared, each box's stake squared, net squared, and net
    times stake. A round's boxes meet one dealer, so they are pooled as one bet. A side bet that
    looks at its own box alone, such as Perfect Pairs, counts once for each box.
    """
    money: Sums = {}
    pooled: _Pooled = {}
    for box in record.bettors if record.status == "settled" else ():
        main, insurance = _key_of("main", box.currency), _key_of("insurance", box.currency)
        net = box.paid or 0
        for hand in box.hands:
            net += (hand.paid or 0) - hand.stake
        if (bet := box.insurance) and rules.insurance == "from-bet":
            net += (bet.paid or 0) - bet.stake  # Its stake came out of the opening bet.
        elif bet:
            won = bet.paid or 0
            if box.paid_includes_insurance and is_two_card_21(record.dealer):
                won = payout_at(rules, bet.stake, rules.insurance_pays)
                net -= won
            _pool(pooled, insurance, bet.stake, won - bet.stake)
        _pool(pooled, main, box.bet, net)
        for bet in box.side_bets:
            offer = side_bet_for(rules, bet.name)
            if bet.name and not offer:
                continue
            key = _key_of(offer.name if offer else PAIRS, box.currency)
            net = (bet.paid or 0) - bet.stake
            if offer and bet.name and _shares_the_dealers_cards(offer):
                _pool(pooled, key, bet.stake, net)
            else:
                _add_bet(money, key, bet.stake, net, bet.stake * bet.stake)
    for key, (stake, net, box_squares) in pooled.items():
        _add_bet(money, key, stake, net, box_squares)
    return money


@lru_cache(maxsize=1024)
def _key_of(bet: str, currency: Currency) -> str:
    return f"{bet} {currency.code} {currency.digits}"


def _shares_the_dealers_cards(bet: SideBet) -> bool:
    kind = kind_of(bet)
    return kind.uses_up_card or kind.uses_dealers_hand


def _pool(pooled: _Pooled, key: str, stake: int, net: int) -> None:
    staked, so_far, squares = pooled.get(key, (0, 0, 0))
    pooled[key] = staked + stake, so_far + net, squares + stake * stake


def _add_bet(money: Sums, key: str, stake: int, net: int, box_squares: int) -> None:
    if stake:
        add_to(money, key, (1, stake, net, stake * stake, box_squares, net * net, net * stake))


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
    """Work out the return of each bet and currency, from the added-up results of `money_in`."""
    returns = [_return_of(key, sums, rules) for key, sums in money.items()]
    order = [*_FIRST_BETS, *(bet.name for bet in rules.side_bets)]
    return sorted(returns, key=lambda figures: (order.index(figures.bet), figures.currency))


def _return_of(key: str, sums: list[int], rules: Ruleset) -> Return:
    bet, code, digits = key.rsplit(" ", 2)
    bets, staked, net, stake_squares, box_squares, net_squares, net_times_stake = sums
    expected = float(rules.expected_rtp) if bet == "main" and rules.expected_rtp else None
    if offer := side_bets_of(rules).get(bet):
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
