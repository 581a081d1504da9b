"""Reduce a round's money to its bets, and add up those of many rounds at once."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from operator import mul

from msgspec import Struct

from domain.money import Currency
from domain.rounds.cards import is_laid_out_plainly
from domain.rounds.record import BoxRecord, HandRecord, RoundRecord
from domain.rules import PAIRS, Ruleset, SideBet, side_bet_for
from domain.scoring import is_two_card_21
from domain.side_bets import kind_of
from replay.arithmetic import payout_at
from replay.fairness.sums import Sums


class Bet(Struct, gc=False, array_like=True, omit_defaults=True):
    """Stakes of one kind and currency that count as one bet, since they rest on the same cards."""

    key: str  # The kind and the currency.
    net: int
    stakes: list[int]  # On each box.
    last_box: int
    # For a main bet: what else was staked, on doubles, splits and insurance, and the net result of
    # the insurance that is a bet of its own.
    more_staked: int = 0
    more_net: int = 0


def bets_in(record: RoundRecord, rules: Ruleset) -> list[Bet]:
    """Return a settled round's bets.

    A round's boxes meet one dealer, so they are pooled as one bet. A side bet that looks at its own
    box alone, such as Perfect Pairs, counts once for each box. All who play the same cards are one
    box: those behind it, and everyone on a shared hand.
    """
    if record.status != "settled":
        return []
    pools: dict[object, Bet] = {}
    # A game that is not understood may have a shared hand too.
    is_shared = rules.shared_hand or rules.unknown_rules or not is_laid_out_plainly(record)
    for box in record.bettors:
        number = 0 if is_shared else box.number
        net, of_insurance = _net_results(box, record, rules)
        if box.insurance and of_insurance is not None:
            key = _key_of("insurance", box.currency)
            _pool(pools, key, key, number, box.insurance.stake, of_insurance)
        key = _key_of("main", box.currency)
        main = _pool(pools, key, key, number, box.bet, net)
        if box.insurance or len(box.hands) != 1 or box.hands[0].stake != box.bet:
            stakes = sum(bet.stake for bet in (*box.hands, box.insurance) if bet)
            main.more_staked += stakes - box.bet
            main.more_net += of_insurance or 0
        for bet in box.side_bets if box.pairs or box.other_bets else ():
            offer = None if bet.name is None else side_bet_for(rules, bet.name)
            if bet.name and not offer:
                continue
            key = _key_of(offer.name if offer else PAIRS, box.currency)
            pool: object
            if is_shared or (offer and _shares_the_dealers_cards(offer)):
                pool = key
            elif box.behind or box.is_behind:
                pool = key, number
            else:
                pool = len(pools)  # One of its own.
            _pool(pools, pool, key, number, bet.stake, (bet.paid or 0) - bet.stake)
    return list(pools.values())


def sums_of(bets: Iterable[Bet]) -> Sums:
    """Add up bets by their key, for `returns.returns_of` to work from.

    The sums are: bets, staked, net, stake squared, each box's stake squared, net squared, and net
    times stake. Those are of the opening stakes. Five more are of all that was staked and paid:
    each of the two, their squares, and their product.
    """
    columns: dict[str, tuple[list[int], ...]] = defaultdict(lambda: ([], [], [], [], []))
    for bet in bets:
        if stake := sum(bet.stakes):
            stakes, nets, box_stakes, in_all, paid = columns[bet.key]
            stakes.append(stake)
            nets.append(bet.net)
            box_stakes += bet.stakes
            in_all.append(stake + bet.more_staked)
            paid.append(stake + bet.more_staked + bet.net + bet.more_net)
    return {
        key: [
            len(stakes),
            sum(stakes),
            sum(nets),
            sum(map(mul, stakes, stakes)),
            sum(map(mul, box_stakes, box_stakes)),
            sum(map(mul, nets, nets)),
            sum(map(mul, nets, stakes)),
            sum(in_all),
            sum(paid),
            sum(map(mul, in_all, in_all)),
            sum(map(mul, paid, paid)),
            sum(map(mul, paid, in_all)),
        ]
        for key, (stakes, nets, box_stakes, in_all, paid) in columns.items()
    }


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


def _pool(pools: dict[object, Bet], pool: object, key: str, box: int, stake: int, net: int) -> Bet:
    """Add a stake to a pool, and return the pool. Stakes must come in the order of their boxes."""
    if (bet := pools.get(pool)) is None:
        pools[pool] = bet = Bet(key, net, [stake], box)
        return bet
    bet.net += net
    if box == bet.last_box:
        bet.stakes[-1] += stake
    else:
        bet.stakes.append(stake)
        bet.last_box = box
    return bet
