"""The cards of a shoe that nobody has seen, and the chances that they give the next card.

Burnt cards and those of missing rounds count as unseen. All chances are in UNITs.
"""

from collections.abc import Iterable
from functools import cache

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


def _vectors_of(card: Card, removed: int) -> tuple[int, ...]:
    """Return the indexes of a card's rank and suit, and two vectors each for its value and its ten.

    The vectors are the mask that selects the card's count, and what to take off that count. For a
    detail that the card does not give, they are 0 and the index is -1.
    """
    vectors = [RANKS.find(card[0]), SUIT_INDEX.get(card, -1)]
    for index in VALUE_INDEX[card], TEN_INDEX.get(card):
        vectors += (0, 0) if index is None else (mask_of([index]), removed * unit_vector(index))
    return tuple(vectors)


_VECTORS = {card: _vectors_of(card, 1) for card in EVERY_CARD}
_VECTORS_IF_INFINITE = {card: _vectors_of(card, 0) for card in EVERY_CARD}
_ONE_OF_VALUE = [unit_vector(value) for value in range(TEN + 1)]
_INDEXES_OF_RANK = {
    rank: (index, VALUE_INDEX[rank], TEN_INDEX.get(rank)) for index, rank in enumerate(RANKS)
}


class ImpossibleCardError(Exception):
    """A card was dealt of which the shoe has no copy left."""


class _Suits:
    """The unseen cards of one rank, by suit. Get one from `_suits_of`.

    Eight decks allow only 9**4 of these, so all shoes share them and their chances are worked out
    once. That saves a quarter of the cost of each card.
    """

    __slots__ = "_counts", "_removed", "chances", "packed", "without"

    def __init__(self, counts: tuple[int, ...], removed: int) -> None:
        """`removed` is 1, or 0 if the decks are infinite."""
        self._counts, self._removed = counts, removed
        per_card = UNIT // (sum(counts) or 1)
        self.chances = [count * per_card for count in counts]
        self.packed = pack(self.chances)
        self.without: list[_Suits | None] = [None] * 4  # What `remove` has returned, by suit.

    def remove(self, suit: int) -> "_Suits":
        """Return what is left after a card of this suit."""
        counts = list(self._counts)
        if not counts[suit]:
            raise ImpossibleCardError
        counts[suit] -= self._removed
        self.without[suit] = left = _suits_of(tuple(counts), self._removed)
        return left


_suits_of = cache(_Suits)


@cache
def _full_shoe(decks: int | None) -> tuple[Packed, Packed, tuple[_Suits, ...]]:
    """Return a new shoe's counts: of values, of tens, and of each rank's suits."""
    removed, decks = int(decks is not None), decks or 1
    suits = _suits_of((decks,) * 4, removed)
    return pack([4 * decks] * 9 + [16 * decks]), pack([4 * decks] * 4), (suits,) * len(RANKS)


class Draws:
    """Cards for the tests of values, tens and suits, with the sums of the chances before each."""

    __slots__ = "cards", "of_suits", "of_tens", "of_values"

    def __init__(self) -> None:
        self.cards: list[Card] = []
        self.of_values: Packed = 0
        self.of_tens: Packed = 0  # Of each ten-value rank, given a ten.
        self.of_suits: Packed = 0  # Of each suit, given the rank.


class Unseen:
    """Counts the unseen cards by value, by rank among the tens, and by suit within each rank.

    The three are counted apart because a source may give a card's value and no more.
    """

    __slots__ = "_suits", "_tens", "_values", "_vectors"

    def __init__(self, decks: int | None, seen: Iterable[Card] = ()) -> None:
        """`decks` is None when they are infinite. That is one deck, which no card ever leaves."""
        self._vectors = _VECTORS_IF_INFINITE if decks is None else _VECTORS
        self._values, self._tens, suits = _full_shoe(decks)
        self._suits = list(suits)
        if seen:
            self.take_all(seen)

    def take_all(self, cards: Iterable[Card]) -> None:
        """Remove cards that make no trial."""
        ignored = Draws()
        for card in cards:
            self.draw(card, ignored, chances=0)  # Which saves working them out.

    def draw(self, card: Card, draws: Draws, chances: Packed | None = None) -> Packed:
        """Remove a card, and add it to `draws`. Return the chance that each value had.

        Pass those `chances` if more is known than which cards are unseen.
        """
        rank, suit, value_mask, value, ten_mask, ten = self._vectors[card]
        values, tens = self._values, self._tens
        if not values & value_mask or (ten_mask and not tens & ten_mask):
            raise ImpossibleCardError
        if suit >= 0:
            suits = self._suits[rank]
            self._suits[rank] = suits.without[suit] or suits.remove(suit)
            draws.of_suits += suits.packed
        if ten_mask:
            self._tens = tens - ten
            draws.of_tens += tens * (UNIT // (tens & TOTAL))
        if chances is None:
            chances = values * (UNIT // (values & TOTAL))
        self._values = values - value
        draws.of_values += chances
        draws.cards.append(card)
        return chances

    def chance_of(self, value: int) -> int:
        """Return the chance that the next card has the value with this index."""
        return element_at(self._values, value) * (UNIT // (self._values & TOTAL or 1))

    def chances_of_rank(self, rank: str) -> tuple[int, int, int, int]:
        """Return the chances that the next card is this rank's spade, heart, diamond or club."""
        index, value, ten = _INDEXES_OF_RANK[rank]
        chance = self.chance_of(value)
        if ten is not None:
            share = element_at(self._tens, ten) * (UNIT // (self._tens & TOTAL or 1))
            chance = chance * share // UNIT
        spade, heart, diamond, club = self._suits[index].chances
        return (
            spade * chance // UNIT,
            heart * chance // UNIT,
            diamond * chance // UNIT,
            club * chance // UNIT,
        )

    def chances_after_peek(self, hole_is_not: int) -> Packed:
        """Return the chance of each value for the next card, once a peek has found no blackjack.

        The hole card is then known not to have one value, which leaves more of it to be drawn.
        """
        if self._vectors is _VECTORS_IF_INFINITE:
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
