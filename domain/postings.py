"""Double entry: what each event moves between player, funds on game, house and cashier.

The books hold what was paid, right or wrong. What is owed is the referee's business.
"""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

from domain import events as e
from domain.casework.events import AdjustmentListed
from domain.rounds.fold import opening_of
from domain.rules import Ruleset, side_bet_for

PLAYER, ON_GAME, HOUSE, CASHIER, PAID = range(5)
NOT_BETS = ("deposit", "withdrawal", "adjustment")

Holder = tuple[str, str, str, int]  # Book, player, currency, digits.
# By holder, time and kind (of bet, or one of NOT_BETS): the change to each of the four accounts,
# and then what the bets returned.
Postings = dict[tuple[Holder, datetime, str], list[int]]
_Bet = tuple[int, str, int | None]  # Its box, its kind as stored, and its number.


def cashier_postings(event: e.CashierEvent) -> Postings:
    kind = "deposit" if isinstance(event, e.DepositMade) else "withdrawal"
    holder = (event.book, event.player, event.currency, event.digits)
    return _cashier_transfer(holder, event.at, kind, event.amount)


def transaction_postings(event: e.TransactionRecorded) -> Postings:
    """Post a deposit or a withdrawal. A wallet's other rows are counted in their rounds."""
    holder = ("real", event.player, event.currency, event.digits)
    return _cashier_transfer(holder, event.at, event.type, event.amount)


def _cashier_transfer(holder: Holder, at: datetime, kind: str, amount: int) -> Postings:
    amount = amount if kind == "deposit" else -amount
    return {(holder, at, kind): [amount, 0, 0, -amount, 0]}


def adjustment_postings(line: AdjustmentListed, approved_at: datetime) -> Postings:
    """Post an approved line. If only the wallet was wrong, our balance was right and stays."""
    if line.corrects == "wallet":
        return {}
    holder = ("real", line.player, line.currency, line.digits)
    return {(holder, approved_at, "adjustment"): [line.amount, 0, -line.amount, 0, 0]}


def round_postings(events: Sequence[e.Event], rules: Ruleset) -> Postings:
    """Post a round's stakes and payments. The events must be ones that `fold` has accepted."""
    opened = opening_of(events)
    played_at = opened.played_at
    if played_at is None:
        later = (event.played_at for event in events if type(event) is e.RoundContinued)
        played_at = next(filter(None, later), None)
    poster = _RoundPoster(opened, played_at, rules)
    for event in events:
        if type(event) is not e.CardDealt and (post := _HANDLERS.get(type(event))):
            post(poster, event)
    return poster.postings


class _RoundPoster:
    """Builds one round's postings, an event at a time."""

    def __init__(self, opened: e.RoundOpened, played_at: datetime | None, rules: Ruleset) -> None:
        self._rules = rules
        self.postings: Postings = {}
        self._book = opened.book
        self._played_at = played_at
        self._at = played_at or opened.recorded_at
        self._holders: dict[int, Holder] = {}
        self._on_game: dict[_Bet, int] = {}
        self._names: dict[_Bet, str] = {}  # A side bet that has rules is booked under its name.

    def on_bet(self, event: e.BetPlaced) -> None:
        self._holders[event.box] = (self._book, event.player, event.currency, event.digits)
        self._stake(event.box, "main", 1, event.stake, None)

    def on_side_bet(self, event: e.SideBetPlaced) -> None:
        number = None
        if event.bet == "other":
            number = 1 + sum(key[:2] == (event.box, "other") for key in self._on_game)
            if event.name and (offer := side_bet_for(self._rules, event.name)):
                self._names[event.box, event.bet, number] = offer.name
        self._stake(event.box, event.bet, number, event.stake, event.at)

    def on_stake_change(self, event: e.StakeChanged) -> None:
        self._stake(event.box, "main", event.hand, event.amount, event.at)

    def on_settlement(self, event: e.BetSettled) -> None:
        box, bet, on_game = event.box, event.bet, self._on_game
        if bet == "main" and event.hand is None:
            bets = ("main", "insurance") if event.with_insurance else ("main",)
            keys = [key for key in on_game if key[0] == box and key[1] in bets]
        else:
            keys = [(box, bet, event.hand or event.number)]
        staked, has_moved = 0, event.paid != 0
        for key in keys:
            if stake := on_game.get(key):
                staked, has_moved = staked + stake, True
            on_game[key] = 0
        if has_moved:
            self._settle((box, bet, event.number), staked, event.paid, event.at)

    def on_ending(self, event: e.RoundClosed | e.RoundVoided) -> None:
        """Give the house every stake that the round never settled."""
        for key, stake in self._on_game.items():
            if stake:
                self._settle(key, stake, 0, event.at)

    def on_continuation(self, event: e.RoundContinued) -> None:
        self._at = max(self._at, event.played_at or self._played_at or event.recorded_at)

    def _stake(
        self, box: int, bet: str, number: int | None, amount: int, at: datetime | None
    ) -> None:
        """Move a stake from the player to the game. A bet of nothing still opens the account."""
        key = box, bet, number
        self._on_game[key] = self._on_game.get(key, 0) + amount
        accounts = self._accounts(key, at)
        accounts[PLAYER] -= amount
        accounts[ON_GAME] += amount

    def _settle(self, key: _Bet, stake: int, paid: int, at: datetime | None) -> None:
        """Move the stake to the house, and the payment from the house to the player."""
        accounts = self._accounts(key, at)
        accounts[ON_GAME] -= stake
        accounts[HOUSE] += stake - paid
        accounts[PLAYER] += paid
        accounts[PAID] += paid

    def _accounts(self, key: _Bet, at: datetime | None) -> list[int]:
        box, bet, _ = key
        kind = self._names.get(key, bet) if self._names else bet
        return self.postings.setdefault((self._holders[box], at or self._at, kind), [0] * 5)


_HANDLERS: dict[type[e.Event], Callable[[_RoundPoster, Any], None]] = {
    e.BetPlaced: _RoundPoster.on_bet,
    e.SideBetPlaced: _RoundPoster.on_side_bet,
    e.StakeChanged: _RoundPoster.on_stake_change,
    e.BetSettled: _RoundPoster.on_settlement,
    e.RoundClosed: _RoundPoster.on_ending,
    e.RoundVoided: _RoundPoster.on_ending,
    e.RoundContinued: _RoundPoster.on_continuation,
}
