"""In a game with one hand for all, did every box get the same cards?"""

from collections import Counter, defaultdict

from domain.cards import UNKNOWN_TEN, Card
from domain.rounds.cards import cards_as_dealt, has_a_known_order, is_laid_out_plainly
from domain.scoring import VALUE
from domain.words import counted
from replay.review import Review

_Row = tuple[Card, ...]


def check_shared_hand(review: Review) -> None:
    """Report each box with a card that most others do not have. In a tie, that is both sides."""
    if not is_laid_out_plainly(review.record):
        return
    # A word that is not understood may stand for exchanging a card.
    boxes = [box for box in review.record.boxes if has_a_known_order(box) and not box.unknown]
    rows = _in_the_same_detail(review, [tuple(cards_as_dealt(box)) for box in boxes])
    next_cards: dict[_Row, Counter[Card]] = defaultdict(Counter)  # By the cards before.
    for row, times in Counter(rows).items():
        for index, card in enumerate(row):
            next_cards[row[:index]][card] += times
    messages = {row: _departure(row, next_cards) for row in set(rows)}
    for box, row in zip(boxes, rows, strict=True):
        if message := messages[row]:
            cause = "Boxes did not get the shared hand's cards"
            review.report("cards", "shared_hand", message, box, cause=cause)


def _in_the_same_detail(review: Review, rows: list[_Row]) -> list[_Row]:
    """Leave out every suit, or the rank of every ten-value card, if some box does not give it."""
    cards = {card: card for row in set(rows) for card in row}
    if any(len(card) == 1 for card in cards):
        review.unchecked.add("suits")
        cards = {card: card[0] for card in cards}
    if any(card[0] == UNKNOWN_TEN for card in cards):
        review.unchecked.add("ranks")
        cards |= {
            card: UNKNOWN_TEN + shown[1:] for card, shown in cards.items() if VALUE[card[0]] == 10
        }
    return [tuple(map(cards.__getitem__, row)) for row in rows]


def _departure(row: _Row, next_cards: dict[_Row, Counter[Card]]) -> str | None:
    """Describe the first of these cards in whose place at least as many boxes had another."""
    for index, card in enumerate(row):
        votes = next_cards[row[:index]]
        others = sorted((-boxes, other) for other, boxes in votes.items() if other != card)
        if others and votes[other := others[0][1]] >= votes[card]:
            return (
                f"The box was dealt {' '.join(row[: index + 1])}, and "
                f"{counted(votes[other], 'other')} had {other} in place of {card}."
            )
    return None
