"""Double entry: what each event moves between player, funds on game, house and cashier.

The books hold what was paid, right or wrong. What is owed is the referee's business.
"""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

from msgspec import Struct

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
_Bet = tuple[str, int | None]  # Its kind as stored, and its number.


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
        if type(event) in _HANDLERS:
            _HANDLERS[type(event)](poster, event)
    return poster.postings


class _Bettor(Struct, gc=False):
    """A box's player, or a player behind it, with the stakes that they have on the game."""

    holder: Holder
    on_game: dict[_Bet, int] = {}
    names: dict[_Bet, str] = {}  # A side bet that has rules is booked under its name.


class _RoundPoster:
    """Builds one round's postings, an event at a time."""

    def __init__(self, opened: e.RoundOpened, played_at: datetime | None, rules: Ruleset) -> None:
        self._rules = rules
        self.postings: Postings = {}
        self._book = opened.book
        self._played_at = played_at
        self._at = played_at or opened.recorded_at
        self._bettors: dict[object, _Bettor] = {}

    def on_bet(self, event: e.BetPlaced) -> None:
        holder = self._book, event.player, event.currency, event.digits
        self._bettors[_key_of(event)] = _Bettor(holder, {("main", 1): event.stake})
        self._put_on_game((holder, self._at, "main"), event.stake)

    def on_side_bet(self, event: e.SideBetPlaced) -> None:
        bettor, number = self._bettors[_key_of(event)], None
        if event.bet == "other":
            number = 1 + sum(kind == "other" for kind, _ in bettor.on_game)
            if event.name and (offer := side_bet_for(self._rules, event.name)):
                bettor.names[event.bet, number] = offer.name
        self._stake(bettor, (event.bet, number), event.stake, event.at)

    def on_stake_change(self, event: e.StakeChanged) -> None:
        self._stake(self._bettors[_key_of(event)], ("main", event.hand), event.amount, event.at)

    def on_settlement(self, event: e.BetSettled) -> None:
        bettor = self._bettors[_key_of(event)]
        on_game = bettor.on_game
        if event.bet == "main" and event.hand is None:
            kinds = ("main", "insurance") if event.with_insurance else ("main",)
            stakes = {bet: stake for bet, stake in on_game.items() if bet[0] in kinds}
            staked, has_moved = sum(stakes.values()), any(stakes.values())
            on_game |= dict.fromkeys(stakes, 0)
        else:
            bet = event.bet, event.hand or event.number
            staked, on_game[bet] = on_game.get(bet, 0), 0
            has_moved = staked != 0
        if has_moved or event.paid:
            self._settle(bettor, (event.bet, event.number), staked, event.paid, event.at)

    def on_ending(self, event: e.RoundClosed | e.RoundVoided) -> None:
        """Give the house every stake that the round never settled."""
        for bettor in self._bettors.values():
            for bet, stake in bettor.on_game.items():
                if stake:
                    self._settle(bettor, bet, stake, 0, event.at)

    def on_continuation(self, event: e.RoundContinued) -> None:
        self._at = max(self._at, event.played_at or self._played_at or event.recorded_at)

    def _stake(self, bettor: _Bettor, bet: _Bet, amount: int, at: datetime | None) -> None:
        bettor.on_game[bet] = bettor.on_game.get(bet, 0) + amount
        self._put_on_game((bettor.holder, at or self._at, bettor.names.get(bet, bet[0])), amount)

    def _put_on_game(self, key: tuple[Holder, datetime, str], staked: int) -> None:
        """Move a stake from the player to the game. A bet of nothing still opens the account."""
        accounts = self.postings.setdefault(key, [0, 0, 0, 0, 0])
        accounts[PLAYER] -= staked
        accounts[ON_GAME] += staked

    def _settle(
        self, bettor: _Bettor, bet: _Bet, stake: int, paid: int, at: datetime | None
    ) -> None:
        """Move the stake to the house, and the payment from the house to the player."""
        key = bettor.holder, at or self._at, bettor.names.get(bet, bet[0])
        accounts = self.postings.setdefault(key, [0, 0, 0, 0, 0])
        accounts[ON_GAME] -= stake
        accounts[HOUSE] += stake - paid
        accounts[PLAYER] += paid
        accounts[PAID] += paid


def _key_of(event: e.MoneyEvent) -> object:
    if type(event) in e.MONEY_BEHIND:  # Several times quicker than `isinstance`.
        return event.box, event.player  # type: ignore[union-attr]
    return event.box


_HANDLERS: dict[type[e.Event], Callable[[_RoundPoster, Any], None]] = {
    e.BetPlaced: _RoundPoster.on_bet,
    e.SideBetPlaced: _RoundPoster.on_side_bet,
    e.StakeChanged: _RoundPoster.on_stake_change,
    e.BetSettled: _RoundPoster.on_settlement,
    e.BetPlacedBehind: _RoundPoster.on_bet,
    e.SideBetPlacedBehind: _RoundPoster.on_side_bet,
    e.StakeChangedBehind: _RoundPoster.on_stake_change,
    e.BetSettledBehind: _RoundPoster.on_settlement,
    e.RoundClosed: _RoundPoster.on_ending,
    e.RoundVoided: _RoundPoster.on_ending,
    e.ErasableVoid: _RoundPoster.on_ending,
    e.RoundContinued: _RoundPoster.on_continuation,
}
