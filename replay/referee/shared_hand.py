"""In a game with one hand for all, did every box get the same cards?"""

from domain.rounds.cards import cards_as_dealt, common_row, has_a_known_order, is_laid_out_plainly
from replay.review import Review


def check_shared_hand(review: Review) -> None:
    """Report each box whose cards are not the start of the row that most boxes have."""
    if not is_laid_out_plainly(review.record):
        return
    row = common_row(review.record.boxes)
    for box in filter(has_a_known_order, review.record.boxes):
        cards = cards_as_dealt(box)
        if cards != row[: len(cards)] and not box.unknown:  # Such a word may exchange a card.
            message = (
                f"The box was dealt {' '.join(cards)}, "
                f"and the shared cards are {' '.join(row[: len(cards)])}."
            )
            cause = "Boxes did not get the shared hand's cards"
            review.report("cards", "shared_hand", message, box, cause=cause)
