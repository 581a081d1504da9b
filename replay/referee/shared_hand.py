"""In a game with one hand for all, did every box get the same cards?"""

from collections import Counter, defaultdict

from domain.cards import Card
from domain.rounds.cards import cards_as_dealt, has_a_known_order, is_laid_out_plainly
from domain.words import counted
from replay.review import Review

_Row = tuple[Card, ...]


def check_shared_hand(review: Review) -> None:
    """Report each box with a card that most others do not have. In a tie, that is both sides."""
    if not is_laid_out_plainly(review.record):
        return
    # A word that is not understood may stand for exchanging a card.
    boxes = [box for box in review.record.boxes if has_a_known_order(box) and not box.unknown]
    rows = [tuple(cards_as_dealt(box)) for box in boxes]
    next_cards: dict[_Row, Counter[Card]] = defaultdict(Counter)  # By the cards before.
    for row, times in Counter(rows).items():
        for index, card in enumerate(row):
            next_cards[row[:index]][card] += times
    messages = {row: _departure(row, next_cards) for row in set(rows)}
    for box, row in zip(boxes, rows, strict=True):
        if message := messages[row]:
            cause = "Boxes did not get the shared hand's cards"
            review.report("cards", "shared_hand", message, box, cause=cause)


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
