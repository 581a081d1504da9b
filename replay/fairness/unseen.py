"""The cards of a shoe that nobody has seen. Burnt cards and missing rounds count among them."""

from collections.abc import Iterable

from domain.cards import EVERY_CARD, RANKS, SUITS, UNKNOWN_TEN, Card
from replay.fairness.rows import TOTAL, Row, mask_of, number_at, numbers_in, one_at, row_of
from replay.fairness.sums import UNIT

ACE, TEN = 0, 9
TENS = "TJQK"

# A card's place among the values (its own, less one), the tens, and its rank's suits.
SLOT = {card: min((RANKS + UNKNOWN_TEN).index(card[0]), TEN) for card in EVERY_CARD}
TEN_SLOT = {card: TENS.index(card[0]) for card in EVERY_CARD if card[0] in TENS}
SUIT_SLOT = {rank + suit: slot for rank in RANKS for slot, suit in enumerate(SUITS)}


def _in_row(slot: int | None) -> tuple[int, Row]:
    return (0, 0) if slot is None else (mask_of([slot]), one_at(slot))


# For each row, the mask of the card's place and the card itself, or zeroes where that is not known.
_IN_ROWS = {
    card: (*_in_row(SLOT[card]), *_in_row(TEN_SLOT.get(card)), *_in_row(SUIT_SLOT.get(card)))
    for card in EVERY_CARD
}
_ONE_OF_VALUE = [one_at(slot) for slot in range(TEN + 1)]
_VALUES_OF_A_DECK, _ONE_OF_EACH = row_of([4] * 9 + [16]), row_of([1] * 4)


class ImpossibleCardError(Exception):
    pass


class Unseen:
    """A source may give a card's value alone, so each detail is counted apart, given the last."""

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

    def take(self, card: Card) -> tuple[Row, Row, Row]:
        """Returns the chances that there were of each value, each ten, and each suit of its rank.

        The last two are 0 where the card is no ten, or does not show that detail.
        """
        value_mask, value, ten_mask, ten, suit_mask, suit = _IN_ROWS[card]
        values, tens = self._values, self._tens
        of_tens = of_suits = 0
        if not values & value_mask or (ten and not tens & ten_mask):
            raise ImpossibleCardError
        if self._is_infinite:
            of_each = _ONE_OF_EACH * (UNIT // 4)
            return values * (UNIT // (values & TOTAL)), ten and of_each, suit and of_each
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
        return values * (UNIT // (values & TOTAL)), of_tens, of_suits

    def chance_of(self, slot: int) -> int:
        """That the next card has this value."""
        return number_at(self._values, slot) * (UNIT // (self._values & TOTAL or 1))

    def chances_of_rank(self, rank: str) -> tuple[int, int, int, int]:
        """That the next card is this rank's spade, heart, diamond or club."""
        chance, suits = self.chance_of(SLOT[rank]), self._suits[rank]
        if rank in TENS:
            share = number_at(self._tens, TEN_SLOT[rank]) * (UNIT // (self._tens & TOTAL or 1))
            chance = chance * share // UNIT
        s, h, d, c = numbers_in(suits * (UNIT // (suits & TOTAL or 1) * chance), 4)
        return s // UNIT, h // UNIT, d // UNIT, c // UNIT

    def chances_after_look(self, hole_is_not: int) -> Row:
        """Of each value, for the next card. The dealer's look tells a little about the others."""
        if self._is_infinite:
            return self._values * (UNIT // (self._values & TOTAL))
        each = UNIT // max((self._values & TOTAL) - 1, 1)
        hole = numbers_in(self.chances_of_hole_card(hole_is_not), TEN + 1)
        return self._values * each - row_of([chance * each // UNIT for chance in hole])

    def chances_of_hole_card(self, is_not: int) -> Row:
        values = self._values - number_at(self._values, is_not) * _ONE_OF_VALUE[is_not]
        if not values:
            raise ImpossibleCardError
        return values * (UNIT // (values & TOTAL))
