"""A table's two shoes: the one in play, and the next, which players can still add a seed to."""

from collections.abc import Callable, Sequence
from datetime import datetime

from domain import events as e
from domain.errors import RefusedError
from domain.rules import Ruleset
from domain.streams import Entry, shoe_stream
from domain.table.shoe import SeedOf, Shoe
from domain.table.shuffle import SEED_BYTES, Shuffle, commitment_to

RandomBytes = Callable[[int], bytes]


def shoe_name(table: str, number: int) -> str:
    return f"{table}-s{number}"


class Shuffler:
    next: Shoe  # From the moment that the table opens or resumes.

    def __init__(
        self, table: str, rules: Ruleset, random_bytes: RandomBytes, shuffle: Shuffle
    ) -> None:
        self.in_play: Shoe | None = None
        self.committed = 0  # The number of the next shoe.
        self._table = table
        self._rules = rules
        self._random_bytes = random_bytes
        self._shuffle = shuffle

    def resume(
        self, committed: int, read: Callable[[str], Sequence[e.Event]], seed_of: SeedOf, dealt: int
    ) -> None:
        """`dealt` is how far the last round took its shoe."""
        self.committed = committed
        self.next = Shoe.resumed(read(shoe_stream(shoe_name(self._table, committed))), seed_of)
        before = read(shoe_stream(shoe_name(self._table, committed - 1)))
        if before and not isinstance(before[-1], e.ShoeRetired):
            self.in_play = Shoe.resumed(before, seed_of)
            self.in_play.arrange(self._shuffle)
            self.in_play.dealt = dealt

    @property
    def live(self) -> list[Shoe]:
        return [self.in_play, self.next] if self.in_play else [self.next]

    def commit(self, at: datetime) -> Entry:
        self.committed += 1
        name, seed = shoe_name(self._table, self.committed), self._random_bytes(SEED_BYTES)
        decks = self._rules.deck_count
        assert decks, "The table refuses infinite decks."
        committed = e.ShoeCommitted(name, self._table, decks, commitment_to(seed), at)
        self.next = Shoe(committed, seed)
        return Entry(shoe_stream(name), 1, committed)

    def add_seed(self, player: str, seed: str, shown: str, at: datetime) -> list[Entry]:
        """`shown` is the commitment that the player saw. A seed given any sooner proves nothing."""
        move = "add the seed"
        if self.in_play and shown == self.in_play.commitment:
            raise RefusedError(move, "shuffle", f"shoe {self.in_play.name} is already in play")
        if shown != self.next.commitment:
            reason = f"that is not the commitment of the next shoe, {self.next.name}"
            raise RefusedError(move, "shuffle", reason)
        return [self.next.add_seed(player, seed, at)]

    def shoe_for_the_deal(self, at: datetime) -> tuple[Shoe, list[Entry]]:
        if self.in_play:
            self.in_play.require_seed("deal")
            if not self.in_play.is_past(self._rules.cut_card):
                return self.in_play, []
        self.next.require_seed("deal")
        # Still in play only if its seed was lost when the cut card came out.
        retired = self.retire_at_the_cut_card(at)
        shoe = self.in_play = self.next
        shoe.arrange(self._shuffle)
        return shoe, [*retired, shoe.next(e.ShoeShuffled(at)), self.commit(at)]

    def retire_at_the_cut_card(self, at: datetime) -> list[Entry]:
        shoe = self.in_play
        # A lost seed may yet be restored, so giving it up is left to staff.
        if shoe is None or shoe.seed is None or not shoe.is_past(self._rules.cut_card):
            return []
        self.in_play = None
        return [shoe.retire(at)]

    def retire(
        self, reason: str, at: datetime, by: str | None, without_seed: bool, and_next: bool
    ) -> list[Entry]:
        """The shoe in play. The next, which a player may have seeded, only if lost or asked for."""
        move = "retire the shoe"
        if not without_seed:
            for shoe in self.live if and_next else self.live[:1]:
                shoe.require_seed(move)
        gives_up_next = and_next or (without_seed and self.next.seed is None)
        if self.in_play is None and not gives_up_next:
            raise RefusedError(move, "shuffle", f"table {self._table} has no shoe in play")
        made = [self.in_play.retire(at, reason, by)] if self.in_play else []
        self.in_play = None
        if gives_up_next:
            made += [self.next.retire(at, reason, by), self.commit(at)]
        return made
