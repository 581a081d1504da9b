"""The cards that a round took from its shoe, where boxes may share them."""

from collections import Counter
from collections.abc import Iterable

from domain.cards import Card
from domain.rounds.record import BoxRecord, RoundRecord
from domain.rules import Ruleset


def cards_as_dealt(box: BoxRecord) -> list[Card]:
    """Return a box's first two cards, and then its draws in the order played."""
    hands = box.hands
    if len(hands) == 1:
        return hands[0].cards
    cards = box.first_two_cards
    resplit_cards = [card for hand in hands[2:] for card in hand.cards[:1]]
    for hand in hands:
        # A card that was split off came as this hand's second. Where the source leaves the
        # decisions out, the first hand is taken to have drawn them all.
        splits = sum(decision.action == "split" for decision in hand.decisions or ())
        drawn_here = max(splits - (hand is hands[0]), 0)
        drawn_here = len(resplit_cards) if hand.decisions is None else drawn_here
        cards += resplit_cards[:drawn_here] + hand.cards[1:]
        del resplit_cards[:drawn_here]
    return cards + resplit_cards


def is_laid_out_plainly(subject: RoundRecord | BoxRecord) -> bool:
    """Whether the cards are known to lie as recorded. In an unknown game or form they may not."""
    return not subject.unknown or all(what not in ("game", "form") for what, _ in subject.unknown)


def has_a_known_order(box: BoxRecord) -> bool:
    """Whether `cards_as_dealt` is sure. After a second split, that takes the decisions."""
    if len(box.hands) > 2 and (box.unknown or any(hand.decisions is None for hand in box.hands)):
        return False
    return is_laid_out_plainly(box)


def common_row(boxes: Iterable[BoxRecord]) -> list[Card]:
    """Return a shared hand's two cards and its longest row of draws.

    Where boxes disagree, it has the card that most of them have, so that the odd one is blamed.
    """
    rows = Counter(tuple(cards_as_dealt(box)) for box in boxes if has_a_known_order(box))
    common: list[Card] = []
    while rows := Counter({row: boxes for row, boxes in rows.items() if len(row) > len(common)}):
        votes: Counter[Card] = Counter()
        for row, number in rows.items():
            votes[row[len(common)]] += number
        ((card, _),) = votes.most_common(1)
        rows = Counter({row: number for row, number in rows.items() if row[len(common)] == card})
        common.append(card)
    return common


def players_cards(record: RoundRecord, rules: Ruleset) -> list[Card]:
    """Return each card that the boxes took from the shoe, once.

    In a game that is not understood, nobody knows whether boxes share cards, so none is counted.
    """
    if not is_laid_out_plainly(record):
        return []
    if rules.shared_hand:
        return common_row(record.boxes)
    cards = []
    for box in record.boxes:
        for hand in box.hands if is_laid_out_plainly(box) else ():
            cards += hand.cards
    return cards
