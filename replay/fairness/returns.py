"""Return to player (one plus the net result over the opening bets), with a 95% margin of error."""

from functools import lru_cache
from math import sqrt
from typing import NamedTuple

from domain.money import Currency
from domain.rounds.cards import is_laid_out_plainly
from domain.rounds.record import BoxRecord, HandRecord, RoundRecord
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

_Pooled = dict[str, dict[int, tuple[int, int]]]  # By key and box: staked, and net.


def money_in(record: RoundRecord, rules: Ruleset) -> Sums:
    """Return a settled round's sums by bet and currency, for `returns_of` to work from.

    They are: bets, staked, net, stake squared, each box's stake squared, net squared, and net
    times stake. A round's boxes meet one dealer, so they are pooled as one bet. A side bet that
    looks at its own box alone, such as Perfect Pairs, counts once for each box. All who play the
    same cards are one box: those behind it, and everyone on a shared hand.
    """
    money: Sums = {}
    pooled: _Pooled = {}
    by_box: _Pooled = {}
    # A game that is not understood may have a shared hand too.
    is_shared = rules.shared_hand or rules.unknown_rules or not is_laid_out_plainly(record)
    for box in record.bettors if record.status == "settled" else ():
        number = 0 if is_shared else box.number
        net, of_insurance = _net_results(box, record, rules)
        if box.insurance and of_insurance is not None:
            key = _key_of("insurance", box.currency)
            _pool(pooled, key, number, box.insurance.stake, of_insurance)
        _pool(pooled, _key_of("main", box.currency), number, box.bet, net)
        for bet in box.side_bets:
            offer = side_bet_for(rules, bet.name)
            if bet.name and not offer:
                continue
            key = _key_of(offer.name if offer else PAIRS, box.currency)
            net = (bet.paid or 0) - bet.stake
            if is_shared or (offer and bet.name and _shares_the_dealers_cards(offer)):
                _pool(pooled, key, number, bet.stake, net)
            elif box.behind or box.is_behind:
                _pool(by_box, key, number, bet.stake, net)
            else:
                _add_bet(money, key, bet.stake, net, bet.stake * bet.stake)
    for key, boxes in by_box.items():
        for stake, net in boxes.values():
            _add_bet(money, key, stake, net, stake * stake)
    for key, boxes in pooled.items():
        staked = net = box_squares = 0
        for stake, its_net in boxes.values():
            staked, net, box_squares = staked + stake, net + its_net, box_squares + stake * stake
        _add_bet(money, key, staked, net, box_squares)
    return money


def main_result(record: RoundRecord, rules: Ruleset) -> tuple[int, int] | None:
    """Return the opening stakes and net result that the test of the main bet's return takes.

    They are of one currency. That test looks for a return above that of the best play, so it
    leaves out bets behind, which can do better by not following a split. A box that cashed out
    counts as lost: its price may be generous, and to leave it out would leave out the bad hands.
    """
    by_currency: dict[Currency, tuple[int, int]] = {}
    for box in record.boxes if record.status == "settled" else ():
        if any(_may_have_cashed_out(box, hand, rules) for hand in box.hands):
            net = -_main_stakes(box, rules)
        else:
            net = _net_results(box, record, rules)[0]
        staked, so_far = by_currency.get(box.currency, (0, 0))
        by_currency[box.currency] = staked + box.bet, so_far + net
    # The boxes of a shared hand may be in the order that they were paid in.
    results = sorted(by_currency.items()) if rules.shared_hand else by_currency.items()
    return next((result for _, result in results if result[0]), None)


def _main_stakes(box: BoxRecord, rules: Ruleset) -> int:
    """Return the stakes on a box's hands, with any insurance that came out of its bet."""
    out_of_the_bet = box.insurance.stake if box.insurance and rules.insurance == "from-bet" else 0
    return sum(hand.stake for hand in box.hands) + out_of_the_bet


def _may_have_cashed_out(box: BoxRecord, hand: HandRecord, rules: Ruleset) -> bool:
    if hand.decisions is not None:
        return hand.chose("cash-out")
    if not rules.cash_out or (len(box.hands) == 1 and is_two_card_21(hand.cards)):
        return False
    paid = hand.paid if box.paid is None else box.paid
    return bool(paid and box.bet and paid % box.bet)  # A hand that plays on returns whole bets.


def _net_results(box: BoxRecord, record: RoundRecord, rules: Ruleset) -> tuple[int, int | None]:
    """Return the net result of the main bet, and that of insurance if it is a bet of its own."""
    net = box.paid or 0
    for hand in box.hands:
        net += (hand.paid or 0) - hand.stake
    if not (bet := box.insurance):
        return net, None
    won = bet.paid or 0
    if rules.insurance == "from-bet":
        return net + won - bet.stake, None  # Its stake came out of the opening bet.
    if box.paid_includes_insurance and is_two_card_21(record.dealer):
        won = payout_at(rules, bet.stake, rules.insurance_pays)
        net -= won
    return net, won - bet.stake


@lru_cache(maxsize=1024)
def _key_of(bet: str, currency: Currency) -> str:
    return f"{bet} {currency.code} {currency.digits}"


def _shares_the_dealers_cards(bet: SideBet) -> bool:
    kind = kind_of(bet)
    return kind.uses_up_card or kind.uses_dealers_hand


def _pool(pooled: _Pooled, key: str, box: int, stake: int, net: int) -> None:
    boxes = pooled.setdefault(key, {})
    staked, so_far = boxes.get(box, (0, 0))
    boxes[box] = staked + stake, so_far + net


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
