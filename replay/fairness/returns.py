"""Return to player: one plus the net result over the opening bets, and a band for luck."""

from fractions import Fraction
from functools import lru_cache
from math import sqrt
from typing import NamedTuple

from domain.money import Currency
from domain.record import RoundRecord
from domain.rules import PairOdds, Ruleset, odds_terms
from replay.arithmetic import is_two_card_21, returned_at
from replay.fairness.sums import Sums, add_to

BETS = ("main", "insurance", "pairs")
MIN_FOR_A_BAND = 100  # Bets. Fewer are too far from a bell curve.

_95_PERCENT = 1.96
# Even the tamest play has a variance of 0.9 for each stake squared, and boxes share 0.4 of it.
_LEAST_TOGETHER, _LEAST_APART = 0.4, 0.5


def money_in(record: RoundRecord, rules: Ruleset) -> Sums:
    """By bet and currency: how many, staked, net, and the four products that a margin takes.

    A round's boxes meet one dealer, so they count as one bet. Pairs have a card each.
    """
    found: Sums = {}
    together: dict[str, tuple[int, int, int]] = {}  # Staked, net, and the squares of the stakes.
    for box in record.boxes if record.status == "settled" else ():
        main, insurance, pairs = _keys(box.currency)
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
        if bet := box.pairs:
            _add_bet(found, pairs, bet.stake, (bet.paid or 0) - bet.stake, bet.stake * bet.stake)
    for key, (stake, net, box_squares) in together.items():
        _add_bet(found, key, stake, net, box_squares)
    return found


@lru_cache(maxsize=256)
def _keys(currency: Currency) -> tuple[str, ...]:
    return tuple(f"{bet} {currency.code} {currency.digits}" for bet in BETS)


def _pool(together: dict[str, tuple[int, int, int]], key: str, stake: int, net: int) -> None:
    staked, so_far, squares = together.get(key, (0, 0, 0))
    together[key] = staked + stake, so_far + net, squares + stake * stake


def _add_bet(found: Sums, key: str, stake: int, net: int, box_squares: int) -> None:
    if stake:
        add_to(found, key, (1, stake, net, stake * stake, box_squares, net * net, net * stake))


def pairs_exactly(decks: int, odds: PairOdds) -> tuple[Fraction, Fraction]:
    """The return of Perfect Pairs from a fresh shoe, and its variance."""
    tiers = (odds.perfect, decks - 1), (odds.coloured, decks), (odds.mixed, 2 * decks)
    pays = [(1 + Fraction(*odds_terms(x)), Fraction(cards, 52 * decks - 1)) for x, cards in tiers]
    mean = sum((paid * chance for paid, chance in pays), Fraction())
    return mean, sum((paid**2 * chance for paid, chance in pays), -(mean**2))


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
        bet, code, digits = key.split()
        expected = float(rules.expected_rtp) if bet == "main" and rules.expected_rtp else None
        if bet == "pairs" and rules.pairs:
            expected, each = map(float, pairs_exactly(rules.decks, rules.pairs))
            variance = each * squares
        else:
            mean = net / staked
            seen = net_squares - 2 * mean * products + mean**2 * squares
            # A few large bets may happen to show little spread, and still leave all to luck.
            variance = max(seen, _LEAST_TOGETHER * squares + _LEAST_APART * box_squares)
        margin = _95_PERCENT * sqrt(variance) / staked
        band = margin if bets >= MIN_FOR_A_BAND else None
        found.append(Return(bet, Currency(code, int(digits)), bets, staked, net, expected, band))
    return sorted(found, key=lambda x: (BETS.index(x.bet), x.currency))
