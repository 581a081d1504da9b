"""One shoe, from the commitment to its seed until that seed is revealed."""

from collections.abc import Callable, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Self

from domain import events as e
from domain.cards import Card
from domain.errors import DamagedJournalError, RefusedError
from domain.streams import Entry, shoe_stream
from domain.table.shuffle import Shuffle, commitment_to

MAX_PLAYER_SEEDS = 32
MAX_PLAYER_SEED_LENGTH = 64

SeedOf = Callable[[str], bytes | None]  # By commitment.


class ShoeEmptyError(Exception):
    pass


class Shoe:
    def __init__(self, committed: e.ShoeCommitted, seed: bytes | None) -> None:
        self.name = committed.shoe
        self.commitment = committed.commitment
        self.seed = seed if seed and commitment_to(seed) == self.commitment else None  # Or lost.
        self.player_seeds: list[e.PlayerSeedAdded] = []
        self.dealt = 0
        self._decks = committed.decks
        self._cards: Sequence[Card] = ()
        self._version = 1

    @classmethod
    def resumed(cls, events: Sequence[e.Event], seed_of: SeedOf) -> Self:
        if not events or not isinstance(events[0], e.ShoeCommitted):
            raise DamagedJournalError("A shoe's events do not start with its commitment.")
        shoe = cls(events[0], seed_of(events[0].commitment))
        shoe.player_seeds = [event for event in events if isinstance(event, e.PlayerSeedAdded)]
        shoe._version = len(events)
        return shoe

    def add_seed(self, player: str, seed: str, at: datetime) -> Entry:
        move = "add the seed"
        if not 0 < len(seed) <= MAX_PLAYER_SEED_LENGTH or not seed.isprintable():
            wanted = f"it must be 1 to {MAX_PLAYER_SEED_LENGTH} printable characters"
            raise RefusedError(move, "shuffle", wanted)
        if len(self.player_seeds) == MAX_PLAYER_SEEDS:
            raise RefusedError(move, "shuffle", f"a shoe takes {MAX_PLAYER_SEEDS} seeds at most")
        self.player_seeds.append(e.PlayerSeedAdded(player, seed, at))
        return self.next(self.player_seeds[-1])

    def require_seed(self, move: str) -> bytes:
        if self.seed is None:
            raise RefusedError(
                move,
                "shuffle",
                f"the seed of shoe {self.name} is not in the private store. Restore that, or give "
                "the shoe up with `cutcard retire --without-seed`, which is a finding on each of "
                "its rounds",
            )
        return self.seed

    def arrange(self, shuffle: Shuffle) -> None:
        if self.seed:
            self._cards = shuffle(self.seed, [x.seed for x in self.player_seeds], self._decks)

    def is_past(self, cut_card: Decimal) -> bool:
        return self.dealt >= cut_card * len(self._cards)

    def draw(self) -> Card:
        if self.dealt == len(self._cards):
            raise ShoeEmptyError
        self.dealt += 1
        return self._cards[self.dealt - 1]

    def retire(self, at: datetime, reason: str | None = None, by: str | None = None) -> Entry:
        seed = self.seed.hex() if self.seed else None
        return self.next(e.ShoeRetired(self.dealt, at, seed, reason, by))

    def next(self, event: e.Event) -> Entry:
        self._version += 1
        return Entry(shoe_stream(self.name), self._version, event)
