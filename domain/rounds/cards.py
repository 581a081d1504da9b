"""The cards that a round took from its shoe, where boxes may share them."""

from collections import Counter
from collections.abc import Iterable, Iterator

from domain.cards import Card
from domain.rounds.record import BoxRecord, HandRecord, RoundRecord
from domain.rules import Ruleset


def cards_as_dealt(box: BoxRecord) -> list[Card]:
    """Return a box's first two cards, and then its draws in the order played."""
    if len(box.hands) == 1:
        return box.hands[0].cards
    cards = box.first_two_cards
    for split_off, hand in turns_after_a_split(box.hands):
        cards += split_off + (hand.cards[1:] if hand else [])
    return cards


def turns_after_a_split(hands: list[HandRecord]) -> Iterator[tuple[list[Card], HandRecord | None]]:
    """Yield each hand in turn, with the cards that it drew and split off before it kept one.

    Cards that the decisions do not account for come last, with no hand.
    """
    resplit_cards = [card for hand in hands[2:] for card in hand.cards[:1]]
    for hand in hands:
        # Where the source leaves the decisions out, the first hand is taken to have drawn them all.
        splits = sum(decision.action == "split" for decision in hand.decisions or ())
        drawn_here = max(splits - (hand is hands[0]), 0)
        drawn_here = len(resplit_cards) if hand.decisions is None else drawn_here
        yield resplit_cards[:drawn_here], hand
        del resplit_cards[:drawn_here]
    yield resplit_cards, None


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

    Where boxes disagree, it has the card that most of them have.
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
