"""Double entry: what each event moves between player, funds on game, house and cashier.

The books hold what was paid, right or wrong. What is owed is the referee's business.
"""

from collections.abc import Sequence
from datetime import datetime

from domain import events as e
from domain.desk_events import AdjustmentListed
from domain.fold import opening_of

PLAYER, ON_GAME, HOUSE, CASHIER, PAID = range(5)
NOT_BETS = ("deposit", "withdrawal", "adjustment")

Holder = tuple[str, str, str, int]  # Book, player, currency, digits.
# By holder, time and kind (of bet, or one of NOT_BETS): the change to each of the four accounts,
# and then what the bets returned.
Postings = dict[tuple[Holder, datetime, str], list[int]]


def cashier_postings(event: e.CashierEvent) -> Postings:
    kind = "deposit" if isinstance(event, e.DepositMade) else "withdrawal"
    holder = (event.book, event.player, event.currency, event.digits)
    return _at_the_cashier(holder, event.at, kind, event.amount)


def transaction_postings(event: e.TransactionRecorded) -> Postings:
    """For a deposit or a withdrawal. A wallet's other rows are counted in their rounds."""
    holder = ("real", event.player, event.currency, event.digits)
    return _at_the_cashier(holder, event.at, event.type, event.amount)


def _at_the_cashier(holder: Holder, at: datetime, kind: str, amount: int) -> Postings:
    amount = amount if kind == "deposit" else -amount
    return {(holder, at, kind): [amount, 0, 0, -amount, 0]}


def adjustment_postings(line: AdjustmentListed, approved_at: datetime) -> Postings:
    """Where only the wallet was wrong, our balance was right and stays as it is."""
    if line.corrects == "wallet":
        return {}
    holder = ("real", line.player, line.currency, line.digits)
    return {(holder, approved_at, "adjustment"): [line.amount, 0, -line.amount, 0, 0]}


def round_postings(events: Sequence[e.Event]) -> Postings:
    """For events that `fold` has accepted."""
    opened = opening_of(events)
    later = (event.played_at for event in events if type(event) is e.RoundContinued)
    books = _RoundBooks(opened, opened.played_at or next(filter(None, later), None))
    for event in events:
        if type(event) is not e.CardDealt:
            books.post(event)
    return books.postings


class _RoundBooks:
    def __init__(self, opened: e.RoundOpened, played_at: datetime | None) -> None:
        self.postings: Postings = {}
        self._book = opened.book
        self._played_at = played_at
        self._at = played_at or opened.recorded_at
        self._holders: dict[int, Holder] = {}
        self._on_game: dict[tuple[int, str, int | None], int] = {}  # By box, bet and its number.

    def post(self, event: e.Event) -> None:
        if type(event) is e.BetPlaced:
            self._holders[event.box] = (self._book, event.player, event.currency, event.digits)
            self._stake(event.box, "main", 1, event.stake, None)
        elif type(event) is e.BetSettled:
            self._settle(event)
        elif type(event) is e.RoundClosed or type(event) is e.RoundVoided:
            # The house has kept whatever the round never settled.
            for (box, bet, _), stake in self._on_game.items():
                self._move(box, bet, stake, ON_GAME, HOUSE, event.at)
        elif type(event) is e.StakeChanged:
            self._stake(event.box, "main", event.hand, event.amount, event.at)
        elif type(event) is e.SideBetPlaced:
            number = None
            if event.bet == "other":
                number = 1 + sum(key[:2] == (event.box, "other") for key in self._on_game)
            self._stake(event.box, event.bet, number, event.stake, event.at)
        elif type(event) is e.RoundContinued:
            self._at = max(self._at, event.played_at or self._played_at or event.recorded_at)

    def _stake(
        self, box: int, bet: str, number: int | None, amount: int, at: datetime | None
    ) -> None:
        self._on_game[box, bet, number] = self._on_game.get((box, bet, number), 0) + amount
        self._move(box, bet, amount, PLAYER, ON_GAME, at)

    def _settle(self, event: e.BetSettled) -> None:
        if event.bet == "main" and event.hand is None:
            bets = ("main", "insurance") if event.with_insurance else ("main",)
            keys = [key for key in self._on_game if key[0] == event.box and key[1] in bets]
        else:
            keys = [(event.box, event.bet, event.hand or event.number)]
        for key in keys:
            self._move(event.box, event.bet, self._on_game.get(key, 0), ON_GAME, HOUSE, event.at)
            self._on_game[key] = 0
        self._move(event.box, event.bet, event.paid, HOUSE, PLAYER, event.at)

    def _move(
        self, box: int, bet: str, amount: int, source: int, target: int, at: datetime | None
    ) -> None:
        if amount or source == PLAYER:  # A bet of nothing still opens the account.
            key = self._holders[box], at or self._at, bet
            accounts = self.postings.setdefault(key, [0, 0, 0, 0, 0])
            accounts[source] -= amount
            accounts[target] += amount
            if source == HOUSE:
                accounts[PAID] += amount
