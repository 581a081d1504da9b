"""One shoe, from the commitment to its seed until that seed is revealed."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from decimal import Decimal

from domain.cards import Card
from domain.errors import DamagedJournalError, RefusedError
from domain.events import Event, PlayerSeedAdded, ShoeCommitted, ShoeRetired
from domain.streams import Entry, aggregate_projector, shoe_stream
from domain.table.shuffle import Shuffle, commitment_to

MAX_PLAYER_SEEDS = 32
MAX_PLAYER_SEED_LENGTH = 64
NO_COMMITMENT = "A shoe's events do not start with its commitment."

SeedsOf = Callable[[list[str]], Mapping[str, bytes]]  # Looks seeds up by their commitments.


class ShoeEmptyError(Exception):
    pass


class Shoe:
    """One shoe at the table. It has no cards until `take_seed` and `arrange` have been called."""

    def __init__(self, committed: ShoeCommitted) -> None:
        self.id = shoe_stream(committed.shoe)
        self.version = 1
        self.name = committed.shoe
        self.commitment = committed.commitment
        self.seed: bytes | None = None  # None if it is lost, or has not been looked up.
        self.player_seeds: list[PlayerSeedAdded] = []
        self.retired: ShoeRetired | None = None
        self.dealt = 0
        self._decks = committed.decks
        self._cards: Sequence[Card] = ()

    def apply(self, event: Event) -> Entry:
        """Apply the stream's next event, and return its entry."""
        self.version += 1
        if isinstance(event, PlayerSeedAdded):
            self.player_seeds.append(event)
        self.retired = event if isinstance(event, ShoeRetired) else None
        return Entry(self.id, self.version, event)

    def take_seed(self, seed: bytes | None) -> None:
        """Keep the seed if it is the one that was committed to. Any other counts as lost."""
        self.seed = seed if seed and commitment_to(seed) == self.commitment else None

    def add_seed(self, player: str, seed: str, at: datetime) -> Entry:
        move = "add the seed"
        if not 0 < len(seed) <= MAX_PLAYER_SEED_LENGTH or not seed.isprintable():
            wanted = f"it must be 1 to {MAX_PLAYER_SEED_LENGTH} printable characters"
            raise RefusedError(move, "shuffle", wanted)
        if len(self.player_seeds) == MAX_PLAYER_SEEDS:
            raise RefusedError(move, "shuffle", f"a shoe takes {MAX_PLAYER_SEEDS} seeds at most")
        return self.apply(PlayerSeedAdded(player, seed, at))

    def require_seed(self, move: str) -> None:
        if self.seed is None:
            raise RefusedError(
                move,
                "shuffle",
                f"the seed of shoe {self.name} is not in the private store. Restore that, or give "
                "the shoe up with `cutcard retire --without-seed`, which is a finding on each of "
                "its rounds",
            )

    def arrange(self, shuffle: Shuffle) -> None:
        """Put the cards in their committed order, if the seed is at hand."""
        if self.seed:
            player_seeds = [added.seed for added in self.player_seeds]
            self._cards = shuffle(self.seed, player_seeds, self._decks)

    def is_past(self, cut_card: Decimal) -> bool:
        """Say whether the cut card has come out. It is given as a share of the shoe."""
        return self.dealt >= cut_card * len(self._cards)

    def draw(self) -> Card:
        if self.dealt == len(self._cards):
            raise ShoeEmptyError
        self.dealt += 1
        return self._cards[self.dealt - 1]

    def retire(self, at: datetime, reason: str | None = None, by: str | None = None) -> Entry:
        """Take the shoe out of play, and reveal its seed."""
        seed = self.seed.hex() if self.seed else None
        return self.apply(ShoeRetired(self.dealt, at, seed, reason, by))


def mutate_shoe(entry: Entry, shoe: Shoe | None) -> Shoe:
    """Apply an entry to the shoe. The seed is secret, so no event gives a live shoe its seed."""
    if shoe:
        shoe.apply(entry.event)
        return shoe
    if not isinstance(entry.event, ShoeCommitted):
        raise DamagedJournalError(NO_COMMITMENT)
    return Shoe(entry.event)


project_shoe = aggregate_projector(mutate_shoe)
