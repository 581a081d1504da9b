"""Was each opening bet within the limits, and did each hand carry the stake that its play costs?"""

from functools import lru_cache

from domain.money import Currency
from domain.rounds.free_bets import doubles_with_a_free_bet, is_split_with_a_free_bet
from domain.rounds.record import BoxRecord
from replay.referee.hands import Hand
from replay.review import Review

_in_major_units = lru_cache(maxsize=1024)(Currency.to_major)  # Bets come in few sizes.


def check_stakes(review: Review, box: BoxRecord, hands: list[Hand]) -> None:
    """Check a box's money, or that of a bet behind it. A table's limits are for its boxes."""
    rules = review.rules
    if box.number > rules.boxes and not rules.shared_hand:
        message = f"A bet was taken on box {box.number}, and the last box is {rules.boxes}."
        review.report("play", "boxes", message, box)
    if box.stakes_derived:
        review.unchecked.add("stakes")
    if not box.is_behind:
        _check_limits(review, box)
    for hand in hands:
        costs_just_the_bet = hand.number == 1 and not (hand.doubled or box.insurance)
        if not costs_just_the_bet or hand.record.stake != box.bet:
            _check_hand_stake(review, box, hand)


def _check_limits(review: Review, box: BoxRecord) -> None:
    smallest, largest = review.rules.min_bet, review.rules.max_bet
    if box.bet == 0 and not review.rules.zero_bets:
        review.report("stake", "limits", "The box was dealt in with no bet on it.", box)
    if box.bet == 0 or (smallest is None and largest is None):
        return
    bet = _in_major_units(box.currency, box.bet)
    if smallest is not None and bet < smallest:
        message = f"The bet of {bet:f} is under the smallest bet, {smallest:f}."
        review.report("stake", "limits", message, box)
    elif largest is not None and bet > largest:
        message = f"The bet of {bet:f} is over the largest bet, {largest:f}."
        review.report("stake", "limits", message, box)


def _check_hand_stake(review: Review, box: BoxRecord, hand: Hand) -> None:
    bet, stake = review.bet_in_play(box), hand.record.stake
    undoubled = 0 if review.is_split_at_no_cost(box, hand.number) else bet
    is_free_double = hand.doubled and doubles_with_a_free_bet(review.rules, hand.record)
    pays_double = hand.doubled and not is_free_double
    expected = undoubled + bet if pays_double else undoubled
    if stake == expected or (pays_double and review.is_price_of_a_double(stake - undoubled, bet)):
        return
    # Someone behind need not follow a double or a split.
    if box.is_behind and (stake == undoubled or (stake == 0 and hand.number > 1)):
        return
    is_free = review.is_free_split(hand.number)
    # A double that got no card may not have been charged yet. And twice a free hand's stake is
    # nothing, so a game may charge the bet for doubling it or not: the rules leave that open.
    if stake == undoubled and (is_free or (len(hand.cards) == 2 and not review.is_settled)):
        return
    if is_free_double:
        rule, what = "free_bets", "A hand that doubled with a free bet"
    elif is_split_with_a_free_bet(review.rules, box) and hand.number > 1:
        rule, what = "free_bets", "A hand that was split off with a free bet"
    elif hand.doubled:
        rule, what = "double", "A doubled hand"
    elif hand.number > 1:
        rule, what = "split", "A free split hand" if is_free else "A split hand"
    elif bet != box.bet:
        rule, what = "insurance", "With insurance taken out of the bet, the hand"
    else:
        rule, what = "double", "A hand that was not doubled"
    money = box.currency.format
    due = money(expected)
    if pays_double and review.rules.double_for_less and bet:
        due = f"more than {money(undoubled)} and up to {due}"
    message = f"{what} should carry {due} on a bet of {money(box.bet)}, and carried {money(stake)}."
    review.report("stake", rule, message, box, hand=hand.number)
