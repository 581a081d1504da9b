"""Was each opening bet within the limits, and did each hand carry the stake that its play costs?"""

from domain.rounds.record import BoxRecord
from replay.referee.hands import Hand
from replay.review import Review


def check_stakes(review: Review, box: BoxRecord, hands: list[Hand]) -> None:
    rules = review.rules
    if box.number > rules.boxes:
        message = f"A bet was taken on box {box.number}, and the last box is {rules.boxes}."
        review.report("play", "boxes", message, box)
    if box.stakes_derived:
        review.unchecked.add("stakes")
    if box.bet == 0:
        if not rules.zero_bets:
            review.report("stake", "limits", "The box was dealt in with no bet on it.", box)
    elif rules.min_bet is not None or rules.max_bet is not None:
        _check_limits(review, box)
    for hand in hands:
        _check_hand_stake(review, box, hand)


def _check_limits(review: Review, box: BoxRecord) -> None:
    smallest, largest = review.rules.min_bet, review.rules.max_bet
    bet = box.currency.to_major(box.bet)
    if smallest is not None and bet < smallest:
        message = f"The bet of {bet:f} is under the smallest bet, {smallest:f}."
        review.report("stake", "limits", message, box)
    elif largest is not None and bet > largest:
        message = f"The bet of {bet:f} is over the largest bet, {largest:f}."
        review.report("stake", "limits", message, box)


def _check_hand_stake(review: Review, box: BoxRecord, hand: Hand) -> None:
    bet, stake = review.bet_in_play(box), hand.record.stake
    is_free = review.is_free_split(hand.number)
    undoubled = 0 if is_free else bet
    expected = undoubled + bet if hand.doubled else undoubled
    if stake == expected or (hand.doubled and review.is_price_of_a_double(stake - undoubled, bet)):
        return
    # A double that got no card may not have been charged yet. And twice a free hand's stake is
    # nothing, so a game may charge the bet for doubling it or not: the rules leave that open.
    if stake == undoubled and (is_free or (len(hand.cards) == 2 and not review.is_settled)):
        return
    if hand.doubled:
        rule, what = "double", "A doubled hand"
    elif hand.number > 1:
        rule, what = "split", "A free split hand" if is_free else "A split hand"
    elif bet != box.bet:
        rule, what = "insurance", "With insurance taken out of the bet, the hand"
    else:
        rule, what = "double", "A hand that was not doubled"
    money = box.currency.format
    due = money(expected)
    if hand.doubled and review.rules.double_for_less and bet:
        due = f"more than {money(undoubled)} and up to {due}"
    message = f"{what} should carry {due} on a bet of {money(box.bet)}, and carried {money(stake)}."
    review.report("stake", rule, message, box, hand=hand.number)
