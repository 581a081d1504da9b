"""A row of a wallet statement."""

from datetime import datetime

from msgspec import Struct

from domain.events import TransactionType
from domain.money import Currency

CASHIER_TYPES = ("deposit", "withdrawal")  # The others name a round.


class Transaction(Struct, frozen=True, gc=False):
    """Known by its source, id and type, since some wallets give a refund the id of its bet."""

    source: str
    id: str
    type: TransactionType
    player: str
    currency: Currency
    amount: int  # Only an adjustment's has a sign.
    at: datetime
    round: str | None
    position: int = 0  # This and the import are known once it is recorded.
    import_id: str = ""

    @property
    def to_player(self) -> int:
        return -self.amount if self.type in ("bet", "withdrawal") else self.amount
