"""A row of a wallet statement, and the ids by which it may name a round."""

import re
from datetime import datetime
from typing import get_args

from msgspec import Struct

from domain.events import BonusType, RowType
from domain.money import Currency

CASHIER_TYPES = ("deposit", "withdrawal")  # They name no round.
PLAY_TYPES = ("bet", "win", "refund")  # They name a round, as does an adjustment.
BONUS_TYPES = get_args(BonusType)  # They may name a round.
DEBIT_TYPES = ("bet", "withdrawal")  # They take money from the player's balance.

# Evolution gives each player an id for a shared round: the round's, a hyphen and 16 characters.
_SHARED_ROUND_ID = re.compile(r"[0-9a-fA-F]{24}")
_PLAYER_ROUND_ID = re.compile(rf"({_SHARED_ROUND_ID.pattern})-.{{16}}")


def is_shared_round_id(round_id: str) -> bool:
    """Whether a player's round id could begin with this id."""
    return _SHARED_ROUND_ID.fullmatch(round_id) is not None


def shared_round_id(round_id: str) -> str | None:
    """Return the shared round's id within a player's round id, or None for any other id."""
    match = _PLAYER_ROUND_ID.fullmatch(round_id)
    return match[1] if match else None


def round_ids_meant_by(round_id: str) -> list[str]:
    """Return the ids under which the round may be recorded, in the order in which to try them."""
    shared = shared_round_id(round_id)
    return [round_id, shared] if shared else [round_id]


class Transaction(Struct, frozen=True, gc=False):
    """One movement of money in a player's wallet.

    Source, id and type together identify it, since some wallets give a refund the id of its bet.
    """

    source: str
    id: str
    type: RowType
    player: str
    currency: Currency
    amount: int  # Never negative, except in an adjustment, or a bonus that is taken back.
    at: datetime
    round: str | None
    position: int = 0  # In the journal. This and `import_id` are set once it is recorded.
    import_id: str = ""

    @property
    def is_bonus(self) -> bool:
        return self.type in BONUS_TYPES

    @property
    def to_player(self) -> int:
        """The signed amount: positive when the player's balance rises."""
        return -self.amount if self.type in DEBIT_TYPES else self.amount
