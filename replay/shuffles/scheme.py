"""The base class of suppliers' shuffle schemes, and helpers for stating an order of deal."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import ClassVar, NamedTuple

from domain.cards import Card
from domain.rounds.record import HandRecord


class Draw(NamedTuple):
    """Cards that came one after another. The order among them is not known, and is not checked."""

    whose: str  # Starts a sentence that the cards complete, such as "The dealer showed".
    cards: Sequence[Card | None]  # None for a card that was dealt, and is not in the record.


class Scheme(ABC):
    """One supplier's way to deal a round from a server's seed, a client's seed and a nonce."""

    name: ClassVar[str]  # As a round's `seeds.scheme`.
    has_own_nonces: ClassVar[bool] = False  # No other game uses them, so a gap is a missing round.

    def commitment_to(self, server_seed: str) -> str:
        """Return what the supplier publishes before play to commit to this seed."""
        return hashlib.sha256(server_seed.encode()).hexdigest()

    @abstractmethod
    def cards(self, server_seed: str, client_seed: str, nonce: int) -> Iterator[Card] | None:
        """Return the cards in the order dealt, or None if the scheme cannot use such a seed."""

    @abstractmethod
    def draws(self, hands: Sequence[HandRecord], dealer: Sequence[Card]) -> Iterator[Draw]:
        """Yield a round's cards in the order dealt. It has one box, with one hand or two."""


def to_the_player(cards: Sequence[Card]) -> list[Draw]:
    return [Draw("The player got", [card]) for card in cards]


def up_card(dealer: Sequence[Card]) -> Draw:
    return Draw("The dealer showed", dealer[:1])


def hole_card(dealer: Sequence[Card]) -> Draw:
    return Draw("The dealer's hole card was", dealer[1:2] or [None])


def dealers_draws(dealer: Sequence[Card]) -> list[Draw]:
    return [Draw("The dealer drew", [card]) for card in dealer[2:]]
