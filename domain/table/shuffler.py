"""A table's two shoes: the one in play, and the next, which players can still add a seed to."""

from collections.abc import Callable
from datetime import datetime

from domain.errors import DamagedJournalError, RefusedError
from domain.events import ShoeCommitted, ShoeShuffled
from domain.rules import Ruleset
from domain.streams import Entry
from domain.table.shoe import NO_COMMITMENT, SeedsOf, Shoe
from domain.table.shuffle import SEED_BYTES, Shuffle, commitment_to

RandomBytes = Callable[[int], bytes]


def shoe_name(table: str, number: int) -> str:
    return f"{table}-s{number}"


class Shuffler:
    """Commits to a table's shoes, shuffles them and retires them."""

    next: Shoe  # Set when the table opens or resumes.

    def __init__(
        self, table: str, rules: Ruleset, random_bytes: RandomBytes, shuffle: Shuffle
    ) -> None:
        self.in_play: Shoe | None = None
        self.committed = 0  # How many shoes so far, which is also the number of `next`.
        self._table = table
        self._rules = rules
        self._random_bytes = random_bytes
        self._shuffle = shuffle

    def resume(
        self, committed: int, load: Callable[[str], Shoe | None], seeds_of: SeedsOf, dealt: int
    ) -> None:
        """Load the last two shoes by name. `dealt` is how far the last round took its shoe."""
        if (next_shoe := load(shoe_name(self._table, committed))) is None:
            raise DamagedJournalError(NO_COMMITMENT)
        self.committed, self.next = committed, next_shoe
        previous = load(shoe_name(self._table, committed - 1))
        self.in_play = previous if previous and not previous.retired else None
        seeds = seeds_of([shoe.commitment for shoe in self.live])
        for shoe in self.live:
            shoe.take_seed(seeds.get(shoe.commitment))
        if self.in_play:
            self.in_play.arrange(self._shuffle)
            self.in_play.dealt = dealt

    @property
    def live(self) -> list[Shoe]:
        """The shoes whose seeds are still secret."""
        return [self.in_play, self.next] if self.in_play else [self.next]

    def commit(self, at: datetime) -> Entry:
        """Draw the seed of a new next shoe, and commit to it."""
        self.committed += 1
        name, seed = shoe_name(self._table, self.committed), self._random_bytes(SEED_BYTES)
        decks = self._rules.deck_count
        assert decks, "The table refuses infinite decks."
        committed = ShoeCommitted(name, self._table, decks, commitment_to(seed), at)
        self.next = Shoe(committed)
        self.next.take_seed(seed)
        return Entry(self.next.id, 1, committed)

    def add_seed(self, player: str, seed: str, shown: str, at: datetime) -> list[Entry]:
        """Mix a player's seed into the next shoe, if `shown` is its commitment.

        A seed that was given before the player saw the commitment would prove nothing.
        """
        move = "add the seed"
        if self.in_play and shown == self.in_play.commitment:
            raise RefusedError(move, "shuffle", f"shoe {self.in_play.name} is already in play")
        if shown != self.next.commitment:
            reason = f"that is not the commitment of the next shoe, {self.next.name}"
            raise RefusedError(move, "shuffle", reason)
        return [self.next.add_seed(player, seed, at)]

    def shoe_for_the_deal(self, at: datetime) -> tuple[Shoe, list[Entry]]:
        """Return the shoe to deal from, with the entries of any change of shoe that is due."""
        if self.in_play:
            self.in_play.require_seed("deal")
            if not self.in_play.is_past(self._rules.cut_card):
                return self.in_play, []
        self.next.require_seed("deal")
        # A shoe past its cut card is still in play if its seed was lost when that card came out.
        retired = self.retire_at_the_cut_card(at)
        shoe = self.in_play = self.next
        shoe.arrange(self._shuffle)
        return shoe, [*retired, shoe.apply(ShoeShuffled(at)), self.commit(at)]

    def retire_at_the_cut_card(self, at: datetime) -> list[Entry]:
        """Retire the shoe in play if its cut card has come out."""
        shoe = self.in_play
        # A lost seed may yet be restored, so giving it up is left to staff.
        if shoe is None or shoe.seed is None or not shoe.is_past(self._rules.cut_card):
            return []
        self.in_play = None
        return [shoe.retire(at)]

    def retire(
        self, reason: str, at: datetime, *, by: str | None, without_seed: bool, and_next: bool
    ) -> list[Entry]:
        """Retire the shoe in play early.

        The next shoe is kept, since a player may have seeded it. It is retired too with `and_next`,
        or with `without_seed` if its seed is lost.
        """
        move = "retire the shoe"
        if not without_seed:
            for shoe in self.live if and_next else self.live[:1]:
                shoe.require_seed(move)
        gives_up_next = and_next or (without_seed and self.next.seed is None)
        if self.in_play is None and not gives_up_next:
            raise RefusedError(move, "shuffle", f"table {self._table} has no shoe in play")
        entries = [self.in_play.retire(at, reason, by)] if self.in_play else []
        self.in_play = None
        if gives_up_next:
            entries += [self.next.retire(at, reason, by), self.commit(at)]
        return entries
