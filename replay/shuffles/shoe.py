"""What a shoe's own events say: its commitment, the seeds mixed in, and its reveal."""

import re
from collections.abc import Sequence
from functools import cached_property

from domain import events as e
from domain.streams import Placed
from replay.shuffles.built_in import Shuffled, opens

_LETTERS = {e.ShoeCommitted: "C", e.PlayerSeedAdded: "p", e.ShoeShuffled: "S", e.ShoeRetired: "R"}
_IN_ORDER = re.compile("Cp*S?R?")


class CommittedShoe:
    def __init__(self, events: Sequence[Placed]) -> None:
        self.events = len(events)
        self.committed: e.ShoeCommitted | None = None
        self.player_seeds: list[e.PlayerSeedAdded] = []
        self.retired: e.ShoeRetired | None = None
        self.shuffled_at: int | None = None  # Positions in the journal.
        self.retired_at: int | None = None
        letters = "".join(_LETTERS.get(type(event), "?") for _, event in events)
        self.is_in_order = _IN_ORDER.fullmatch(letters) is not None
        for position, event in events:
            match event:
                case e.ShoeCommitted() if self.committed is None:
                    self.committed = event
                case e.PlayerSeedAdded():
                    self.player_seeds.append(event)
                case e.ShoeShuffled():
                    self.shuffled_at = position
                case e.ShoeRetired() if self.retired is None:
                    self.retired, self.retired_at = event, position

    @cached_property
    def shuffled(self) -> Shuffled | None:
        """None unless the seed has been revealed, and is the one committed to."""
        seed = self.retired.seed if self.retired else None
        if seed is None or self.committed is None or not opens(self.committed.commitment, seed):
            return None
        return Shuffled(seed, [added.seed for added in self.player_seeds], self.committed.decks)
