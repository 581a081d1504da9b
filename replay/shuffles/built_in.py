"""The referee's own reading of docs/shuffles.md. It works out only the cards asked for."""

import hashlib
import hmac
import re
import struct
from collections.abc import Iterable

from domain.cards import DECK, Card

_SEED = re.compile("[0-9a-f]{64}")
_WORD_VALUES = 1 << 32


def opens(commitment: str, seed: str) -> bool:
    is_seed = _SEED.fullmatch(seed) is not None
    return is_seed and hashlib.sha256(bytes.fromhex(seed)).hexdigest() == commitment


class Shuffled:
    def __init__(self, seed: str, player_seeds: Iterable[str], decks: int) -> None:
        self.size = len(DECK) * decks
        self._key = bytes.fromhex(seed)
        for text in player_seeds:
            self._key = self._mac(f"seed:{text}")
        self._unread: list[int] = []  # The next word comes last.
        self._blocks = 0
        self._drawn: list[Card] = []
        self._moved: dict[int, int] = {}  # Which of the unshuffled cards now lies at a place.

    def cards(self, start: int, end: int) -> list[Card]:
        """Fewer, where the shoe ends sooner."""
        for place in range(len(self._drawn), min(end, self.size)):
            other = place + self._pick(self.size - place)
            self._drawn.append(DECK[self._moved.get(other, other) % len(DECK)])
            self._moved[other] = self._moved.get(place, place)
        return self._drawn[start:end]

    def _pick(self, choices: int) -> int:
        while True:
            word = self._word()
            if word < _WORD_VALUES - _WORD_VALUES % choices:
                return word % choices

    def _word(self) -> int:
        if not self._unread:
            self._unread += reversed(struct.unpack(">8I", self._mac(f"block:{self._blocks}")))
            self._blocks += 1
        return self._unread.pop()

    def _mac(self, message: str) -> bytes:
        return hmac.digest(self._key, message.encode(), "sha256")
