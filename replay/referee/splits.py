"""Was the box split as the rules allow, and do the recorded splits explain its hands?"""

from domain.cards import UNKNOWN_TEN, Card
from domain.rules import Ruleset
from domain.scoring import VALUE
from replay.referee.hands import Breach, Hand
from replay.review import Review


def breach_in_splits(review: Review, hands: list[Hand]) -> Breach | None:
    """Return the first thing that is wrong with the splits of a box that has some."""
    if review.ended_at_peek:
        message = "The box split, but the dealer's blackjack had already ended the round."
        return Breach("peek", message)
    first_cards = [hand.cards[0] for hand in hands if hand.cards]
    if len(first_cards) < len(hands):
        return Breach("split", "A split hand has no card.")
    explained = 1  # How many hands the splits so far make.
    has_decisions = True
    for hand in hands:
        if has_decisions and hand.number > explained:
            return Breach("split", f"No split before hand {hand.number} explains that hand.")
        has_decisions = has_decisions and hand.record.decisions is not None
        # A hand 1 that gives no decisions was still split at least once.
        explained += 1 if hand.number == 1 and not has_decisions else hand.actions.count("split")
    if explained > len(hands) and not review.is_settled:
        # A round can stop after the decision to split, and before the cards are parted.
        first_cards += [hand.cards[1] for hand in hands if _awaits_its_split(hand)][-1:]
    if explained > len(first_cards):
        message = f"The splits listed make {explained} hands, but the box has {len(hands)}."
        return Breach("split", message)
    return breach_in_split_cards(review.rules, first_cards)


def _awaits_its_split(hand: Hand) -> bool:
    return hand.actions[-1:] == ["split"] and len(hand.cards) == 2


def breach_in_split_cards(rules: Ruleset, first_cards: list[Card]) -> Breach | None:
    """Return why a box may not split into hands that start with these cards, if it may not."""
    hands = len(first_cards)
    if hands > rules.max_hands:
        message = f"The box split to {hands} hands, and the most is {rules.max_hands}."
        return Breach("split", message)
    ranks = {card[0] for card in first_cards} - {UNKNOWN_TEN} if rules.split == "rank" else ()
    if len({VALUE[card[0]] for card in first_cards}) > 1 or len(ranks) > 1:
        message = f"{' and '.join(first_cards)} were split, but differ in {rules.split}."
        return Breach("split", message)
    if first_cards[0][0] == "A" and hands > 2 and not rules.resplit_aces:
        return Breach("split", "Aces were split again, and may be split only once.")
    return None
