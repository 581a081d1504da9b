"""Return to player: one plus the net result over the opening bets, and a band for luck."""

from functools import lru_cache
from math import sqrt
from typing import NamedTuple

from domain.money import Currency
from domain.rounds.record import RoundRecord
from domain.rules import PAIRS, Ruleset, SideBet, side_bet_for, side_bets_of
from domain.scoring import is_two_card_21
from domain.side_bets import kind_of
from domain.side_bets.returns import exact_return
from replay.arithmetic import returned_at
from replay.fairness.sums import Sums, add_to

_FIRST_BETS = ("main", "insurance", PAIRS)  # Other side bets follow these, by name.
MIN_FOR_A_BAND = 100  # Bets. Fewer are too far from a bell curve.

_95_PERCENT = 1.96
# Even the tamest play has a variance of 0.9 for each stake squared, and boxes share 0.4 of it.
_LEAST_TOGETHER, _LEAST_APART = 0.4, 0.5


def money_in(record: RoundRecord, rules: Ruleset) -> Sums:
    """By bet and currency: how many, staked, net, and the four products that a margin takes.

    A round's boxes meet one dealer, so they count as one bet. Pairs have a card each, and
    so does any other side bet that looks at the box alone.
    """
    found: Sums = {}
    together: dict[str, tuple[int, int, int]] = {}  # Staked, net, and the squares of the stakes.
    for box in record.boxes if record.status == "settled" else ():
        main, insurance = key_of("main", box.currency), key_of("insurance", box.currency)
        net = box.paid or 0
        for hand in box.hands:
            net += (hand.paid or 0) - hand.stake
        if (bet := box.insurance) and rules.insurance == "from-bet":
            net += (bet.paid or 0) - bet.stake  # It is half of the opening bet.
        elif bet:
            won = bet.paid or 0
            if box.paid_includes_insurance and is_two_card_21(record.dealer):
                won = returned_at(rules, bet.stake, rules.insurance_pays)
                net -= won
            _pool(together, insurance, bet.stake, won - bet.stake)
        _pool(together, main, box.bet, net)
        for bet in box.side_bets:
            offer = side_bet_for(rules, bet.name)
            if bet.name and not offer:
                continue
            key = key_of(offer.name if offer else PAIRS, box.currency)
            net = (bet.paid or 0) - bet.stake
            if offer and bet.name and _shares_the_dealers_cards(offer):
                _pool(together, key, bet.stake, net)
            else:
                _add_bet(found, key, bet.stake, net, bet.stake * bet.stake)
    for key, (stake, net, box_squares) in together.items():
        _add_bet(found, key, stake, net, box_squares)
    return found


@lru_cache(maxsize=1024)
def key_of(bet: str, currency: Currency) -> str:
    return f"{bet} {currency.code} {currency.digits}"


def _shares_the_dealers_cards(bet: SideBet) -> bool:
    kind = kind_of(bet)
    return kind.uses_up_card or kind.uses_dealers_hand


def _pool(together: dict[str, tuple[int, int, int]], key: str, stake: int, net: int) -> None:
    staked, so_far, squares = together.get(key, (0, 0, 0))
    together[key] = staked + stake, so_far + net, squares + stake * stake


def _add_bet(found: Sums, key: str, stake: int, net: int, box_squares: int) -> None:
    if stake:
        add_to(found, key, (1, stake, net, stake * stake, box_squares, net * net, net * stake))


class Return(NamedTuple):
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
    found = []
    for key, (bets, staked, net, squares, box_squares, net_squares, products) in money.items():
        bet, code, digits = key.rsplit(" ", 2)
        expected = float(rules.expected_rtp) if bet == "main" and rules.expected_rtp else None
        if offer := side_bets_of(rules).get(bet):
            expected, each = exact_return(offer, rules)
            variance = each * squares
        else:
            mean = net / staked
            seen = net_squares - 2 * mean * products + mean**2 * squares
            # A few large bets may happen to show little spread, and still leave all to luck.
            variance = max(seen, _LEAST_TOGETHER * squares + _LEAST_APART * box_squares)
        margin = _95_PERCENT * sqrt(variance) / staked
        band = margin if bets >= MIN_FOR_A_BAND else None
        found.append(Return(bet, Currency(code, int(digits)), bets, staked, net, expected, band))
    order = [*_FIRST_BETS, *(bet.name for bet in rules.side_bets)]
    return sorted(found, key=lambda figures: (order.index(figures.bet), figures.currency))
