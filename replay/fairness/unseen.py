"""The cards of a shoe that nobody has seen, and the chances that they give the next card.

Burnt cards and those of missing rounds count as unseen. All chances are in UNITs.
"""

from collections.abc import Iterable

from domain.cards import EVERY_CARD, RANKS, SUITS, UNKNOWN_TEN, Card
from replay.fairness.sums import UNIT
from replay.fairness.vectors import TOTAL, Packed, element_at, mask_of, pack, unit_vector, unpack

ACE, TEN = 0, 9  # Indexes among the values.
TENS = "TJQK"

# A card's index among the ten values (its hard value less one), among the four ten-value ranks,
# and among the four suits. A card that does not give the detail is not a key.
VALUE_INDEX = {card: min((RANKS + UNKNOWN_TEN).index(card[0]), TEN) for card in EVERY_CARD}
TEN_INDEX = {card: TENS.index(card[0]) for card in EVERY_CARD if card[0] in TENS}
SUIT_INDEX = {rank + suit: index for rank in RANKS for index, suit in enumerate(SUITS)}


def _mask_and_one(index: int | None) -> tuple[int, Packed]:
    return (0, 0) if index is None else (mask_of([index]), unit_vector(index))


# For its value, ten-value rank and suit in turn: the mask that selects the card's count, and the
# vector that takes one off it. Both are 0 for a detail that the card does not give.
_MASKS_AND_ONES = {
    card: _mask_and_one(VALUE_INDEX[card])
    + _mask_and_one(TEN_INDEX.get(card))
    + _mask_and_one(SUIT_INDEX.get(card))
    for card in EVERY_CARD
}
_ONE_OF_VALUE = [unit_vector(value) for value in range(TEN + 1)]
_VALUES_OF_A_DECK = pack([4] * 9 + [16])
_ONE_OF_EACH = pack([1] * 4)
_EQUAL_CHANCES = _ONE_OF_EACH * (UNIT // 4)


class ImpossibleCardError(Exception):
    """A card was dealt of which the shoe has no copy left."""


class Unseen:
    """Counts the unseen cards by value, by rank among the tens, and by suit within each rank.

    The three are counted apart because a source may give a card's value and no more.
    """

    def __init__(self, decks: int | None, seen: Iterable[Card] = ()) -> None:
        """`decks` is None when they are infinite. That is one deck, which no card ever leaves."""
        self._is_infinite, decks = decks is None, decks or 1
        self._values = decks * _VALUES_OF_A_DECK
        self._tens = 4 * decks * _ONE_OF_EACH
        self._suits = dict.fromkeys(RANKS, decks * _ONE_OF_EACH)
        self.take_all(seen)

    def take_all(self, cards: Iterable[Card]) -> None:
        for card in cards:
            self.take(card)

    def take(self, card: Card) -> tuple[Packed, Packed, Packed]:
        """Remove a card, and return three vectors of the chances as they were before it.

        They are of each value, of each ten-value rank given a ten, and of each suit given its
        rank. The last two are 0 where the card is no ten, or does not give that detail.
        """
        value_mask, value, ten_mask, ten, suit_mask, suit = _MASKS_AND_ONES[card]
        values, tens = self._values, self._tens
        of_tens = of_suits = 0
        if not values & value_mask or (ten and not tens & ten_mask):
            raise ImpossibleCardError
        of_values = values * (UNIT // (values & TOTAL))
        if self._is_infinite:
            return of_values, ten and _EQUAL_CHANCES, suit and _EQUAL_CHANCES
        if suit:
            suits = self._suits[card[0]]
            if not suits & suit_mask:
                raise ImpossibleCardError
            self._suits[card[0]] = suits - suit
            of_suits = suits * (UNIT // (suits & TOTAL))
        if ten:
            self._tens = tens - ten
            of_tens = tens * (UNIT // (tens & TOTAL))
        self._values = values - value
        return of_values, of_tens, of_suits

    def chance_of(self, value: int) -> int:
        """Return the chance that the next card has the value with this index."""
        return element_at(self._values, value) * (UNIT // (self._values & TOTAL or 1))

    def chances_of_rank(self, rank: str) -> tuple[int, int, int, int]:
        """Return the chances that the next card is this rank's spade, heart, diamond or club."""
        chance, suits = self.chance_of(VALUE_INDEX[rank]), self._suits[rank]
        if rank in TENS:
            share = element_at(self._tens, TEN_INDEX[rank]) * (UNIT // (self._tens & TOTAL or 1))
            chance = chance * share // UNIT
        by_suit = suits * (UNIT // (suits & TOTAL or 1) * chance)
        spade, heart, diamond, club = unpack(by_suit, 4)
        return spade // UNIT, heart // UNIT, diamond // UNIT, club // UNIT

    def chances_after_peek(self, hole_is_not: int) -> Packed:
        """Return the chance of each value for the next card, once a peek has found no blackjack.

        The hole card is then known not to have one value, which leaves more of it to be drawn.
        """
        if self._is_infinite:
            return self._values * (UNIT // (self._values & TOTAL))
        per_card = UNIT // max((self._values & TOTAL) - 1, 1)
        hole = unpack(self.chances_of_hole_card(hole_is_not), TEN + 1)
        return self._values * per_card - pack([chance * per_card // UNIT for chance in hole])

    def chances_of_hole_card(self, is_not: int) -> Packed:
        """Return the chance of each value for a hole card that is known not to have one value."""
        values = self._values - element_at(self._values, is_not) * _ONE_OF_VALUE[is_not]
        if not values:
            raise ImpossibleCardError
        return values * (UNIT // (values & TOTAL))
