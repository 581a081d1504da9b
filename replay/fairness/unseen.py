"""The cards of a shoe that nobody has seen. Burnt cards and missing rounds count among them."""

from collections.abc import Iterable

from domain.cards import DECK, RANKS, SUITS, Card
from replay.fairness.sums import UNIT

ACE, TEN = 0, 9
SLOT = {rank: min(place, TEN) for place, rank in enumerate(RANKS + "X")}  # The value, less one.


class ImpossibleCardError(Exception):
    pass


class Unseen:
    """A source may give a card's value alone, so each detail is counted apart, given the last."""

    def __init__(self, decks: int, seen: Iterable[Card] = ()) -> None:
        self._values = [4 * decks] * 9 + [16 * decks]
        self._tens = dict.fromkeys("TJQK", 4 * decks)
        self._cards = dict.fromkeys(DECK, decks)
        self._size = 52 * decks
        self.take_all(seen)

    def take_all(self, cards: Iterable[Card]) -> None:
        for card in cards:
            self.take(card)

    def take(self, card: Card) -> None:
        slot, rank = SLOT[card[0]], card[0]
        if 0 in (self._values[slot], self._tens.get(rank), self._cards.get(card)):
            raise ImpossibleCardError
        self._size -= 1
        self._values[slot] -= 1
        if rank in self._tens:
            self._tens[rank] -= 1
        if card in self._cards:
            self._cards[card] -= 1

    def chances(self, hole_is_not: int | None = None) -> list[int]:
        """Of each value, for the next card. The dealer's look tells a little about the others."""
        if hole_is_not is None:
            each = UNIT // max(self._size, 1)
            return [left * each for left in self._values]
        each, hole = UNIT // max(self._size - 1, 1), self.chances_of_hole_card(hole_is_not)
        return [n * each - p * each // UNIT for n, p in zip(self._values, hole, strict=True)]

    def chances_of_hole_card(self, is_not: int | None) -> list[int]:
        values = [0 if slot == is_not else left for slot, left in enumerate(self._values)]
        if not any(values):
            raise ImpossibleCardError
        each = UNIT // sum(values)
        return [left * each for left in values]

    def chances_of_tens(self) -> list[int]:
        """Of T, J, Q and K, given a value of ten."""
        each = UNIT // max(sum(self._tens.values()), 1)
        return [left * each for left in self._tens.values()]

    def chances_of_suits(self, rank: str) -> list[int]:
        cards = [self._cards[rank + suit] for suit in SUITS]
        each = UNIT // max(sum(cards), 1)
        return [left * each for left in cards]
