"""A shoe of the built-in table: its commitment, the players' seeds and the revealed seed."""

import re
from collections.abc import Sequence
from functools import cached_property

from domain.events import PlayerSeedAdded, ShoeCommitted, ShoeRetired, ShoeShuffled
from domain.streams import Placed
from replay.shuffles.built_in import ShuffledShoe, is_commitment_to

# A shoe's events are spelt as letters, so that a pattern can state their proper order.
_LETTERS = {ShoeCommitted: "C", PlayerSeedAdded: "p", ShoeShuffled: "S", ShoeRetired: "R"}
_IN_ORDER = re.compile("Cp*S?R?")


class CommittedShoe:
    """What a shoe's stream says, read as it is even when its events are out of order."""

    def __init__(self, events: Sequence[Placed]) -> None:
        self.event_count = len(events)
        self.committed: ShoeCommitted | None = None
        self.player_seeds: list[PlayerSeedAdded] = []
        self.retired: ShoeRetired | None = None
        self.shuffled_position: int | None = None  # In the journal.
        self.retired_position: int | None = None
        letters = "".join(_LETTERS.get(type(entry.event), "?") for entry in events)
        self.is_in_order = _IN_ORDER.fullmatch(letters) is not None
        for position, event in events:
            match event:
                case ShoeCommitted() if self.committed is None:
                    self.committed = event
                case PlayerSeedAdded():
                    self.player_seeds.append(event)
                case ShoeShuffled():
                    self.shuffled_position = position
                case ShoeRetired() if self.retired is None:
                    self.retired, self.retired_position = event, position

    @cached_property
    def shuffled(self) -> ShuffledShoe | None:
        """The order of the cards, or None until a seed that fits the commitment is revealed."""
        seed = self.retired.seed if self.retired else None
        if (
            seed is None
            or self.committed is None
            or not is_commitment_to(self.committed.commitment, seed)
        ):
            return None
        return ShuffledShoe(seed, [added.seed for added in self.player_seeds], self.committed.decks)
