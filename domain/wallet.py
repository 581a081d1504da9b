"""A row of a wallet statement."""

from datetime import datetime

from msgspec import Struct

from domain.events import TransactionType
from domain.money import Currency

CASHIER_TYPES = ("deposit", "withdrawal")  # The others name a round.


class Transaction(Struct, frozen=True, gc=False):
    """One movement of money in a player's wallet.

    Source, id and type together identify it, since some wallets give a refund the id of its bet.
    """

    source: str
    id: str
    type: TransactionType
    player: str
    currency: Currency
    amount: int  # Never negative, except in an adjustment.
    at: datetime
    round: str | None
    position: int = 0  # In the journal. This and `import_id` are set once it is recorded.
    import_id: str = ""

    @property
    def to_player(self) -> int:
        """The signed amount: positive when the player's balance rises."""
        return -self.amount if self.type in ("bet", "withdrawal") else self.amount
