"""The built-in table's shuffle, written again from docs/shuffles.md to check the table's own."""

import hashlib
import hmac
import re
import struct
from collections.abc import Iterable

from domain.cards import DECK, Card

_SEED = re.compile("[0-9a-f]{64}")
_WORD_VALUES = 1 << 32


def is_commitment_to(commitment: str, seed: str) -> bool:
    """Whether the seed is 32 bytes in hex, and its SHA-256 is the commitment."""
    is_seed = _SEED.fullmatch(seed) is not None
    return is_seed and hashlib.sha256(bytes.fromhex(seed)).hexdigest() == commitment


class ShuffledShoe:
    """A shoe under a Fisher-Yates shuffle, which is carried only as far as cards are asked for."""

    def __init__(self, seed: str, player_seeds: Iterable[str], decks: int) -> None:
        self.size = len(DECK) * decks
        self._key = bytes.fromhex(seed)
        for player_seed in player_seeds:
            self._key = self._hmac(f"seed:{player_seed}")
        self._unread: list[int] = []  # The next word comes last.
        self._blocks = 0
        self._drawn: list[Card] = []
        self._moved: dict[int, int] = {}  # Which of the unshuffled cards now lies at a place.

    def cards(self, start: int, end: int) -> list[Card]:
        """Return the cards from `start` up to `end`, or fewer if the shoe ends sooner."""
        for place in range(len(self._drawn), min(end, self.size)):
            other = place + self._pick(self.size - place)
            self._drawn.append(DECK[self._moved.get(other, other) % len(DECK)])
            self._moved[other] = self._moved.get(place, place)
        return self._drawn[start:end]

    def _pick(self, choices: int) -> int:
        """Return a number below `choices`, passing over any word that would bias it."""
        while True:
            word = self._next_word()
            if word < _WORD_VALUES - _WORD_VALUES % choices:
                return word % choices

    def _next_word(self) -> int:
        if not self._unread:
            self._unread += reversed(struct.unpack(">8I", self._hmac(f"block:{self._blocks}")))
            self._blocks += 1
        return self._unread.pop()

    def _hmac(self, message: str) -> bytes:
        return hmac.digest(self._key, message.encode(), "sha256")
