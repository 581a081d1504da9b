"""Hands and boxes in play, and how the table scores them."""

from dataclasses import dataclass, field

from domain.cards import Card

_PIPS = {"A": 1} | {str(number): number for number in range(2, 10)}


def pips(card: Card) -> int:
    """Return a card's value, with an ace as 1. `Hand.total` adds the other 10 when it fits."""
    return _PIPS.get(card[0], 10)


@dataclass(slots=True)
class Hand:
    number: int = 0
    stake: int = 0  # The player's own money.
    on_the_house: int = 0  # The bet that a free split hand plays for.
    cards: list[Card] = field(default_factory=list)
    is_split: bool = False
    stood: bool = False
    doubled: bool = False
    surrendered: bool = False
    settled: bool = False

    @property
    def is_soft(self) -> bool:
        return self.total != sum(map(pips, self.cards))

    @property
    def total(self) -> int:
        values = list(map(pips, self.cards))
        hard = sum(values)
        return hard + 10 if hard <= 11 and 1 in values else hard

    @property
    def is_bust(self) -> bool:
        return self.total > 21

    @property
    def is_blackjack(self) -> bool:
        return not self.is_split and len(self.cards) == 2 and self.total == 21

    @property
    def is_split_ace(self) -> bool:
        return self.is_split and self.cards[0][0] == "A"


@dataclass(slots=True)
class Box:
    """A betting spot in a round: one player's bet, with its hands and side bets."""

    number: int
    player: str
    bet: int  # What is in play: insurance may be taken out of it.
    hands: list[Hand]
    side_bets: dict[str, int] = field(default_factory=dict)  # Stakes not yet settled.
    insured: bool | None = None  # None until the player has answered.
