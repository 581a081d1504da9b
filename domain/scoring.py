"""The total of a hand, for the referee. The built-in table has its own code for this."""

from collections.abc import Sequence

from domain.cards import EVERY_CARD, Card

VALUE = {"A": 11, **{str(pips): pips for pips in range(2, 10)}, **dict.fromkeys("TJQKX", 10)}
_VALUE_OF_CARD = {card: VALUE[card[0]] for card in EVERY_CARD}


def count(cards: Sequence[Card]) -> tuple[int, bool]:
    """Return the hand's total, and whether it is soft (an ace still counts 11)."""
    total = high_aces = 0
    for card in cards:
        value = _VALUE_OF_CARD[card]
        total += value
        if value == 11:
            high_aces += 1
    while high_aces and total > 21:
        total -= 10
        high_aces -= 1
    return total, high_aces > 0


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
