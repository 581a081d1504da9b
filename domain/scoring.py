"""The total of a hand, for the referee. The built-in table has its own code for this."""

from collections.abc import Sequence

from domain.cards import EVERY_CARD, Card

VALUE = {"A": 11, **{str(pips): pips for pips in range(2, 10)}, **dict.fromkeys("TJQKX", 10)}
# An ace counts 1 and a mark far above any total, so one sum also tells whether the hand has an ace.
_ACE_MARK = 1 << 28
_POINTS = {card: 1 + _ACE_MARK if card[0] == "A" else VALUE[card[0]] for card in EVERY_CARD}


def count(cards: Sequence[Card]) -> tuple[int, bool]:
    """Return the hand's total, and whether it is soft (an ace still counts 11)."""
    total = 0
    for card in cards:
        total += _POINTS[card]
    if total < _ACE_MARK:
        return total, False
    total %= _ACE_MARK
    return (total + 10, True) if total <= 11 else (total, False)


def is_two_card_21(cards: Sequence[Card]) -> bool:
    return len(cards) == 2 and VALUE[cards[0][0]] + VALUE[cards[1][0]] == 21


def total_in_words(cards: Sequence[Card], split: bool = False) -> str:
    """Describe a hand as "blackjack", "soft 17", "23, bust" or its plain total."""
    if is_two_card_21(cards) and not split:
        return "blackjack"
    total, soft = count(cards)
    if total > 21:
        return f"{total}, bust"
    return f"soft {total}" if soft and total < 21 else str(total)
