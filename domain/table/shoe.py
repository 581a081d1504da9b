"""A shuffled shoe with a cut card."""

from collections.abc import Sequence
from decimal import Decimal

from domain.cards import Card


class ShoeEmptyError(Exception):
    pass


class Shoe:
    def __init__(self, name: str, cards: Sequence[Card], cut_card: Decimal) -> None:
        self.name = name
        self.dealt = 0
        self._cards = cards
        self._cut = cut_card * len(cards)

    @property
    def cut_card_is_out(self) -> bool:
        return self.dealt >= self._cut

    def draw(self) -> Card:
        if self.dealt == len(self._cards):
            raise ShoeEmptyError
        self.dealt += 1
        return self._cards[self.dealt - 1]
