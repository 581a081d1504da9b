"""The base class of the kinds of side bet, and the chance of each deal from a fresh shoe."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from itertools import combinations_with_replacement, product
from typing import ClassVar, NamedTuple

from domain.cards import DECK, Card
from domain.rules import Ruleset
from domain.scoring import VALUE


class Deal(NamedTuple):
    """All that a side bet may look at. Each card has its rank and suit."""

    cards: tuple[Card, ...]  # The box's first two as dealt, then the up card if the kind uses it.
    dealer_blackjack: bool = False  # Only for a kind that uses the hole card.
    dealer_bust_with: int = 0  # How many cards, or 0. Only for a kind that uses the dealer's hand.


class Kind(ABC):
    """A kind of side bet: which cards it looks at, and which outcomes they can make.

    Its settlement, clause, causes, exact return and fairness tests all follow from that.
    """

    name: ClassVar[str]  # As a ruleset's `kind`.
    looks_at: ClassVar[str]  # Completes "a side bet on ...".
    outcomes: ClassVar[Mapping[str, str]]  # Best first. Each completes "KH and KD are ...".
    no_outcome: ClassVar[str] = "not a winning hand"  # Completes the same, for a loss.
    outcome_noun: ClassVar[str] = "result"  # Completes "not known well enough to name the ...".

    uses_up_card: ClassVar[bool] = False
    uses_hole_card: ClassVar[bool] = False
    uses_dealers_hand: ClassVar[bool] = False  # The dealer must play it out while the bet is live.
    # A void round has to settle the bet once its cards are dealt. Otherwise it may also return it.
    survives_a_void: ClassVar[bool] = False

    @abstractmethod
    def outcomes_made(self, deal: Deal) -> Iterator[str]:
        """Yield every outcome that the deal makes, whatever a paytable lists."""

    def chances(self, rules: Ruleset) -> Iterator[tuple[Deal, float]]:
        """Yield each deal from a fresh shoe with its chance.

        One order of the first two cards stands for both.
        """
        if self.uses_dealers_hand:
            raise NotImplementedError(f"{self.name} uses the dealer's hand, so it needs chances().")
        up_cards: list[tuple[Card, ...]] = [(card,) for card in DECK] if self.uses_up_card else [()]
        for first_two, up_card in product(combinations_with_replacement(DECK, 2), up_cards):
            cards = first_two + up_card
            orders = len(set(first_two))
            chance = _chance_of(cards, rules.deck_count) * orders
            blackjack = _chance_of_blackjack(cards, rules.deck_count) if self.uses_hole_card else 0
            if chance and blackjack:
                yield Deal(cards, dealer_blackjack=True), chance * blackjack
            if chance:
                yield Deal(cards), chance * (1 - blackjack)


def chance_of_drawing(in_a_deck: int, gone: int, all_gone: int, decks: int | None) -> float:
    """Return the chance that the next card is one of a group, of which a deck has `in_a_deck`.

    `all_gone` cards have left the shoe, and `gone` of those were of the group.
    """
    if decks is None:
        return in_a_deck / len(DECK)
    return max(in_a_deck * decks - gone, 0) / (len(DECK) * decks - all_gone)


def _chance_of(cards: tuple[Card, ...], decks: int | None) -> float:
    chance = 1.0
    for dealt, card in enumerate(cards):
        chance *= chance_of_drawing(1, cards[:dealt].count(card), dealt, decks)
    return chance


def _chance_of_blackjack(cards: tuple[Card, ...], decks: int | None) -> float:
    """Return the dealer's chance of blackjack. A third card in `cards` is the up card."""
    values = [VALUE[card[0]] for card in cards]

    def chance_of_value(value: int, all_gone: int) -> float:
        return chance_of_drawing(16 if value == 10 else 4, values.count(value), all_gone, decks)

    if len(cards) == 2:
        return 2 * chance_of_value(11, 2) * chance_of_value(10, 3)
    return chance_of_value(21 - values[2], 3) if values[2] >= 10 else 0
