"""List what the rules let a hand do at one moment, using the checks that judge what it did."""

from typing import get_args

from domain.events import Action
from domain.rounds.record import BoxRecord
from domain.scoring import count
from replay.referee.decisions import breach_in_decision
from replay.referee.hands import Hand
from replay.referee.splits import breach_in_split_cards
from replay.review import Review

_BESIDES_STAND_AND_SPLIT: tuple[Action, ...] = (
    "hit",
    "double",
    "surrender",
    "even-money",
    "cash-out",
)


def legal_actions(review: Review, box: BoxRecord, number: int) -> list[Action]:
    """Return the choices of a hand, given its box at that moment. Funds are not considered."""
    record = box.hands[number - 1]
    cards = record.cards
    if len(cards) < 2:
        return []
    made: list[Action] = [
        decision.action for decision in record.decisions or () if decision.action != "split"
    ]
    total, is_soft = count(cards)
    hand = Hand(number, record, cards, made, total, is_soft, is_split=len(box.hands) > 1)
    previous = made[-1] if made else None
    legal = [
        action
        for action in _BESIDES_STAND_AND_SPLIT
        if not breach_in_decision(review, hand, action, previous, card_count=len(cards))
    ]
    first_cards = [other.cards[0] for other in box.hands if other.cards]
    may_split = len(cards) == 2 and not made and not review.ended_at_peek
    if may_split and not breach_in_split_cards(review.rules, [*first_cards, cards[1]]):
        legal.append("split")
    if legal:
        legal.append("stand")
    return [action for action in get_args(Action) if action in legal]
