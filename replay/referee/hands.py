"""Read a box's hands: their totals, and their decisions as recorded or as the cards imply."""

from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from domain.cards import Card
from domain.events import Action
from domain.rounds.record import BoxRecord, HandRecord
from domain.scoring import count, is_two_card_21
from replay.arithmetic import half_of
from replay.review import Review

_HIT_AND_STAND = frozenset(("hit", "stand"))


class Hand(Struct, gc=False):
    """A recorded hand, with what the referee has worked out about it."""

    number: int  # On its box, from 1.
    record: HandRecord
    cards: list[Card]
    actions: list[Action]
    total: int
    is_soft: bool
    is_split: bool = False  # Its box has more than one hand.
    is_blackjack: bool = False
    is_charlie: bool = False
    doubled: bool = False
    surrendered: bool = False
    cashed_out: bool = False


class Breach(NamedTuple):
    """A move that the rules did not allow."""

    rule: str  # The key of the clause.
    message: str


def read_hands(review: Review, box: BoxRecord) -> list[Hand]:
    is_split = len(box.hands) > 1
    hands: list[Hand] = []
    for record in box.hands:
        number, cards, actions = len(hands) + 1, record.cards, []
        total, is_soft = count(cards)
        if record.decisions is None:
            review.unchecked.add("actions")
            actions = _implied_actions(review, box, number)
        else:
            for decision in record.decisions:
                actions.append(decision.action)
        hand = Hand(number, record, cards, actions, total, is_soft, is_split)
        if total == 21:
            hand.is_blackjack = len(cards) == 2 and not is_split
        if review.rules.charlie:
            hand.is_charlie = review.is_charlie(len(cards), total)
        if not _HIT_AND_STAND.issuperset(actions):
            hand.doubled = "double" in actions
            hand.surrendered = "surrender" in actions
            hand.cashed_out = "cash-out" in actions
        hands.append(hand)
    return hands


def read_hands_behind(
    review: Review, bet: BoxRecord, box: BoxRecord, hands: list[Hand]
) -> list[Hand]:
    """Return the box's hands with the money of a bet behind it."""
    if not box.player:  # Any decisions that are left out show only in the money behind.
        return read_hands(review, bet)
    return [replace(hand, record=own) for hand, own in zip(hands, bet.hands, strict=True)]


def _implied_actions(review: Review, box: BoxRecord, number: int) -> list[Action]:
    """Infer from its cards and money how a hand was played, when the source does not say."""
    hand, bet, rules = box.hands[number - 1], review.bet_in_play(box), review.rules
    is_free, is_split = review.is_split_at_no_cost(box, number), len(box.hands) > 1
    draws = len(hand.cards) - 2
    added = hand.stake - (0 if is_free else bet)
    # If a free hand carries the bet and may not double, it was wrongly charged for its split.
    may_double = rules.double_after_split or not is_free
    has_a_doubles_cards = draws == 1 or (draws == 0 and not review.is_settled)
    if may_double and has_a_doubles_cards and review.is_price_of_a_double(added, bet):
        return ["double"]
    paid = box.paid if hand.paid is None else hand.paid
    may_surrender = rules.surrender == "late" and not is_split and not review.ended_at_peek
    is_unplayed = draws == 0 and not is_two_card_21(hand.cards)
    is_refunded = review.record.status == "void" and paid == hand.stake
    if may_surrender and is_unplayed and paid == half_of(rules, hand.stake) and not is_refunded:
        return ["surrender"]
    if paid == 2 * hand.stake > 0 and not review.why_no_even_money(hand.cards, is_split):
        return ["even-money"]
    hits: list[Action] = ["hit"] * draws
    if rules.cash_out and _may_have_cashed_out(review, box, hand):
        return [*hits, "cash-out"]
    return hits


def _may_have_cashed_out(review: Review, box: BoxRecord, hand: HandRecord) -> bool:
    """Whether the hand could still act, and was paid what only a cash-out would explain."""
    total = count(hand.cards)[0]
    is_one_card_ace = len(box.hands) > 1 and hand.cards[:1] and hand.cards[0][0] == "A"
    if is_one_card_ace and not review.rules.hit_split_aces:
        return False
    if total >= 21 or review.ended_at_peek or review.is_charlie(len(hand.cards), total):
        return False
    if hand.paid is None or not 0 < hand.paid < 2 * hand.stake:
        return False
    dealer = count(review.dealer_cards)[0]
    is_push = dealer == total >= 17 or (dealer == 22 and review.rules.dealer_22 == "pushes")
    return hand.paid != hand.stake or (review.is_settled and not is_push)
