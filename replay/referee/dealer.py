"""Did the dealer draw and stand as the rules say, and which total are the hands settled against?"""

from msgspec import Struct

from domain.scoring import count, total_in_words
from replay.referee.decisions import is_played_out
from replay.referee.hands import Hand
from replay.review import Review


class DealerHand(Struct, gc=False):
    """The dealer's hand at the point where the rules stop it. Bets are settled against this."""

    total: int | None  # None if the hand never reached that point.
    card_count: int = 0
    overdrew: bool = False  # The dealer went on to draw more.
    hole_card_seen: bool | None = True  # Can be otherwise only in a void round. None is unknown.


def check_dealer(review: Review, boxes: list[list[Hand]], has_live_side_bet: bool) -> DealerHand:
    """Report a dealer who drew too many cards or too few, and return where the hand had to stop.

    The hand has to be played out while a player's hand, or a side bet, still depends on it.
    """
    cards = review.dealer_cards
    if review.is_settled and not cards:
        review.report("dealer", "deal", "The round was settled, but the dealer has no cards.")
        return DealerHand(total=None)
    if len(cards) < 2 and review.record.status != "open" and (review.must_peek or not cards):
        review.unchecked.add("ranks")  # Whether there was to be any play rests on an unseen card.
    has_live_hand, best = _best_hand(boxes)
    for card_count in range(2, len(cards) + 1):
        total, is_soft = count(cards[:card_count])
        drew = card_count < len(cards)
        if not _must_draw(review, total, is_soft, best):
            if drew:
                review.report("dealer", "dealer", _overdraw_in_words(review, card_count, best))
            return DealerHand(total, card_count, drew)
        if drew and card_count == 2 and review.at_built_in_table and not has_live_hand:
            review.report("dealer", "dealer", "The dealer drew, though no hand depended on him.")
    if review.is_settled and (has_live_hand or has_live_side_bet):
        review.report("dealer", "dealer", _early_stand_in_words(review, best, has_live_hand))
    return DealerHand(total=None)


def _best_hand(boxes: list[list[Hand]]) -> tuple[bool, int]:
    """Return whether any hand's result depends on the dealer's total, and the best total."""
    best = -1
    for hands in boxes:
        for hand in hands:
            if best < hand.total <= 21 and not (
                hand.is_blackjack or hand.surrendered or hand.is_charlie or hand.cashed_out
            ):
                best = hand.total
    if best >= 0:
        return True, best
    # With no live hand, a dealer who plays on may still draw against a blackjack or a surrender.
    totals = (hand.total for hands in boxes for hand in hands if hand.total <= 21)
    return False, max(totals, default=0)


def saw_hole_card(review: Review, boxes: list[list[Hand]], peek_is_logged: bool) -> bool | None:
    """Whether the dealer had seen the hole card when the round was voided. None is unknown."""
    stated = review.record.dealer_looked  # Believed only where the cards leave it open.
    if not review.must_peek:
        # Without a peek, the hole card is turned over once all hands are played.
        if len(review.dealer_cards) > 2:
            return True
        ended = (is_played_out(review, hand, len(hands)) for hands in boxes for hand in hands)
        return stated if all(ended) else False
    if review.at_built_in_table:
        return peek_is_logged
    if review.record.play_has_begun:
        return True
    # The peek follows the last box's answer to the offer of insurance.
    offered = [box for box in review.record.boxes if not review.why_no_insurance(box)]
    answered = any(box.insurance or box.insurance_declined for box in offered[-1:])
    return True if answered and stated is None else stated


def _must_draw(review: Review, total: int, is_soft: bool, best: int) -> bool:
    match review.rules.dealer:
        case "stand-17":
            return total <= 16
        case "hit-soft-17":
            return total <= 16 or (is_soft and total == 17)
        case "match-best-hand":
            return total < best


def _overdraw_in_words(review: Review, card_count: int, best: int) -> str:
    drew = f"The dealer drew on {total_in_words(review.dealer_cards[:card_count])}"
    if review.rules.dealer != "match-best-hand":
        return f"{drew}, where he must stop."
    if not best:
        return f"{drew}, with no hand left to beat."
    return f"{drew} against a best hand of {best}, where he must stop."


def _early_stand_in_words(review: Review, best: int, has_live_hand: bool) -> str:
    if len(review.dealer_cards) == 1:
        bet = "hand" if has_live_hand else "side bet"
        return f"The dealer has only his up card, though a {bet} depended on him."
    total = total_in_words(review.dealer_cards)
    against = f" against a best hand of {best}" if review.rules.dealer == "match-best-hand" else ""
    why = "" if has_live_hand else " while a side bet on his hand is live"
    return f"The dealer stood on {total}{against}, where he must draw{why}."
