"""Did things happen in the right order? Only the built-in table's events can show that.

An imported record lists hands, not moments, so the order of its events is a reconstruction.
"""

from collections.abc import Sequence

from domain.events import (
    BetPlaced,
    CardDealt,
    DealerLooked,
    DecisionMade,
    Event,
    HandSplit,
    InsuranceDeclined,
    SideBetPlaced,
)
from replay.review import Review

# The stages of a round. A turn is (stage, box, hand), and turns must never go backwards.
_DEAL, _INSURANCE, _PEEK, _PLAY, _DEALER = range(5)


def check_order(review: Review, events: Sequence[Event]) -> None:
    """Report a deal in the wrong order, or else the first event that came out of turn."""
    each_box = [("hand", box.number, 1) for box in review.record.boxes]
    deal = [*each_box, ("hole", 0, 0), *each_box, ("up", 0, 0)]
    dealt = [(card.to, card.box, card.hand) for card in events if type(card) is CardDealt]
    if dealt[: len(deal)] != deal[: len(dealt)]:
        review.report("play", "deal", "The first cards were not dealt in the order of the deal.")
    elif message := _first_out_of_turn(events, len(deal)):
        review.report("play", "turn", message)
    else:
        return
    review.misplayed_boxes.update(box.number for box in review.record.boxes)


def check_peek(review: Review, peeked: bool) -> None:
    """Report a dealer who peeked when the rules say not to, or did not when they say to."""
    if peeked and not review.must_peek:
        review.report("dealer", "peek", "The dealer looked at his hole card, and should not have.")
    elif review.must_peek and review.is_settled and not peeked:
        review.report("dealer", "peek", "The dealer did not look at his hole card before play.")


def _first_out_of_turn(events: Sequence[Event], cards_in_deal: int) -> str | None:
    latest_turn = (_DEAL, 0, 0)
    cards_dealt = 0
    cards_held: dict[tuple[int, int], int] = {}  # By box and hand.
    asked_for_a_card: tuple[int, int] | None = None
    for event in events:
        if type(event) is CardDealt:
            cards_dealt += 1
            hand = event.box, event.hand
            cards_held[hand] = card_count = cards_held.get(hand, 0) + 1
            if card_count > 2 and event.to == "hand" and asked_for_a_card != hand:
                return f"Box {event.box} got a card that it had not asked for."
            asked_for_a_card = None
            stage = _PLAY if event.to == "hand" else _DEALER
            turn = (_DEAL, 0, 0) if cards_dealt <= cards_in_deal else (stage, event.box, event.hand)
        elif type(event) is DecisionMade:
            takes_a_card = event.action in ("hit", "double")
            asked_for_a_card = (event.box, event.hand) if takes_a_card else None
            turn = (_PLAY, event.box, event.hand)
        elif type(event) is BetPlaced or (type(event) is SideBetPlaced and event.bet == "pairs"):
            if cards_dealt:
                return f"A bet was taken on box {event.box} after the deal had begun."
            continue
        elif type(event) is InsuranceDeclined or (
            type(event) is SideBetPlaced and event.bet == "insurance"
        ):
            turn = (_INSURANCE, event.box, 0)
        elif type(event) is DealerLooked:
            turn = (_PEEK, 0, 0)
        else:
            if type(event) is HandSplit and event.from_hand is not None:
                cards_held[event.box, event.from_hand] = cards_held[event.box, event.new_hand] = 1
            continue
        if turn < latest_turn:
            _, box, _ = turn
            return f"Box {box} acted out of turn." if box else "The dealer acted out of turn."
        latest_turn = turn
    return None
