"""One move at a user's table. All is read from the journal each time, so any server can take it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal, NamedTuple

from domain import events as e
from domain.errors import InputError, RefusedError
from domain.streams import Entry
from domain.table.limits import bankroll_of
from domain.table.table import Table
from service.auth.users import User
from service.core.home import Home, now
from service.core.plans import until_it_commits
from service.play import seats, tables
from service.play.seats import Seat

Spot = Literal["main", "pairs"]
WithChips = Literal["bet", "remove", "clear", "new-game", "repeat"]  # These record nothing.
Name = Literal[
    WithChips,
    e.TableAction,
    "look",
    "sit",
    "deal",
    "insure",
    "decline",
    "seed",
    "new-shoe",
    "top-up",
]


class Chips(NamedTuple):
    box: int
    spot: Spot
    amount: Decimal


@dataclass(frozen=True)
class Move:
    name: Name
    version: str
    # Chips are no event before the deal, so the page hands them back with each move.
    bets: Sequence[Chips] | None = None  # None while the last round lies on the table.
    box: int = 0
    spot: Spot = "main"
    amount: Decimal = Decimal(0)
    seed: str = ""


class Played(NamedTuple):
    seat: Seat
    is_betting: bool  # The last round has been cleared away.
    since: int | None = None  # The round's version before a move that added to it.


class StaleMoveError(InputError):
    def __init__(self) -> None:
        super().__init__(
            "The table had moved on, by an earlier click, another tab or a member of staff, so "
            "that move was not made."
        )


def look(home: Home, user: User, game: str, move: Move | None = None) -> Played:
    """With the chips that `move` came with, if they still belong there."""
    seat = seats.seat_of(home, user, game)
    bets = move.bets if move and move.version == seat.version else None
    return _with_chips(seat, bets)


def play(home: Home, user: User, game: str, move: Move) -> Played:
    def attempt() -> Played:
        seat = seats.seat_of(home, user, game)
        if move.version != seat.version:
            raise StaleMoveError
        if move.name == "sit":
            return Played(seats.sit(home, seat), is_betting=True)
        if seat.table is None:
            raise RefusedError(move.name, "turn", "you have not sat down")
        return _make(home, seat, seat.table, move)

    return look(home, user, game, move) if move.name == "look" else until_it_commits(attempt)


def _make(home: Home, seat: Seat, table: Table, move: Move) -> Played:
    player, at, since = seat.account.player, now(), table.round.version if table.round else 0
    entries: list[Entry]
    match name := move.name:
        case "hit" | "stand" | "double" | "split" | "surrender":
            entries = table.decide(player, name, at)
        case "insure" | "decline":
            entries = table.answer_insurance(player, name == "insure", at)
        case "deal":
            _require_betting(seat, table, name)
            _lay(seat, table, move.bets or ())
            entries, since = table.deal(at), 0
        case "seed" | "new-shoe" | "top-up":
            tables.record(home, table, _beside_the_game(seat, table, move))
            return _with_chips(seat, move.bets)
        case _:
            _move_chips(seat, table, move)
            return Played(seat, is_betting=True)
    tables.record(home, table, entries)
    return Played(seat, False, since)


def _beside_the_game(seat: Seat, table: Table, move: Move) -> list[Entry]:
    account, at = seat.account, now()
    if move.name == "seed":
        # The version vouches that this is the commitment which he was shown.
        shown = table.shuffler.next.commitment
        return table.shuffler.add_seed(account.player, move.seed, shown, at)
    if move.name == "new-shoe":
        return table.retire_shoe("the player asked for a new shoe", at, account.player)
    _require_betting(seat, table, "top up")
    if (missing := bankroll_of(table.rules) - account.balance) <= 0:
        full = table.currency.format(bankroll_of(table.rules))
        raise RefusedError("top up", "funds", f"the cashier fills a balance up to {full} only")
    return [account.deposit(missing, at)]


def _move_chips(seat: Seat, table: Table, move: Move) -> None:
    _require_betting(seat, table, "change the bets")
    bets = move.bets or ()
    if move.name == "bet":
        _lay(seat, table, [*bets, Chips(move.box, move.spot, move.amount)])
    elif move.name == "repeat":
        _lay(seat, table, _last_bets(table))
    elif move.name == "remove":
        _with_chips(seat, bets)
        remove = table.bets.remove if move.spot == "main" else table.bets.remove_pairs
        remove(seat.account, move.box)


def _require_betting(seat: Seat, table: Table, move: str) -> None:
    table.require_between_rounds(move)
    if reason := seat.why_no_bets:
        raise RefusedError(move, "turn", reason)


def _lay(seat: Seat, table: Table, bets: Sequence[Chips]) -> None:
    for box, spot, amount in bets:
        try:
            minor = table.currency.to_minor(amount)
        except ValueError as error:
            raise RefusedError("bet", "limits", str(error)) from None
        (table.bets.add if spot == "main" else table.bets.add_pairs)(seat.account, box, minor)


def _with_chips(seat: Seat, bets: Sequence[Chips] | None) -> Played:
    """Chips that can no longer be afforded stay off the table."""
    table = seat.table
    if table is None or table.round is None:
        bets = bets or ()
    if bets is None or (table and table.is_in_a_round):
        return Played(seat, is_betting=False)
    if table and not seat.why_no_bets:
        with suppress(RefusedError):
            _lay(seat, table, bets)
    return Played(seat, is_betting=True)


def _last_bets(table: Table) -> list[Chips]:
    if table.round is None:
        raise RefusedError("repeat the bets", "turn", "no round has been dealt here")
    major = table.currency.to_major
    return [
        Chips(x.box, "main" if isinstance(x, e.BetPlaced) else "pairs", major(x.stake))
        for x in table.last_bets
    ]
