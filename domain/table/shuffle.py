"""The table's shuffle, as docs/shuffles.md specifies it. The referee has its own."""

import hashlib
import hmac
import struct
from collections.abc import Callable, Iterator, Sequence
from itertools import count

from domain.cards import DECK, Card

SEED_BYTES = 32

# From the table's seed, the players' seeds and the number of decks to the cards in order.
Shuffle = Callable[[bytes, Sequence[str], int], Sequence[Card]]


def commitment_to(seed: bytes) -> str:
    """Return the hash that is published before a seed is used."""
    return hashlib.sha256(seed).hexdigest()


def shuffle(seed: bytes, player_seeds: Sequence[str], decks: int) -> list[Card]:
    key = seed
    for player_seed in player_seeds:
        key = hmac.digest(key, f"seed:{player_seed}".encode(), "sha256")
    words = _words(key)
    cards = list(DECK * decks)
    for place in range(len(cards) - 1):
        other = place + below(len(cards) - place, words)
        cards[place], cards[other] = cards[other], cards[place]
    return cards


def below(bound: int, words: Iterator[int]) -> int:
    """Draw a number below `bound`, without bias, from a stream of random 32-bit words."""
    # Words past the last whole multiple of `bound` would favour the small numbers.
    limit = 2**32 // bound * bound
    while (word := next(words)) >= limit:
        pass
    return word % bound


def _words(key: bytes) -> Iterator[int]:
    for block in count():
        yield from struct.unpack(">8I", hmac.digest(key, b"block:%d" % block, "sha256"))
