"""Make one move at a user's table. Each loads the table afresh, so any server can take it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal, NamedTuple

from domain.errors import InputError, RefusedError
from domain.events import BetPlaced, TableAction
from domain.streams import Entry
from domain.table.limits import bankroll_of
from domain.table.table import Table
from service.auth.users import User
from service.core.home import Home, now
from service.core.retry import retry_if_stale
from service.play import seats, tables
from service.play.seats import Seat

Spot = Literal["main", "pairs"]
ChipMove = Literal["bet", "remove", "clear", "new-game", "repeat"]  # These record nothing.
Name = Literal[
    ChipMove,
    TableAction,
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
    """An amount on one spot of the felt, in major units."""

    box: int
    spot: Spot
    amount: Decimal


@dataclass(frozen=True)
class Move:
    """What the page sends for one click."""

    name: Name
    version: str  # The seat's, as the page last showed it.
    # Chips are no event before the deal, so the page hands them back with each move.
    bets: Sequence[Chips] | None = None  # None while the last round lies on the table.
    box: int = 0
    spot: Spot = "main"
    amount: Decimal = Decimal(0)
    seed: str = ""


class SeatView(NamedTuple):
    """What to show the player after a move or a look."""

    seat: Seat
    is_betting: bool  # The last round has been cleared away.
    since: int | None = None  # The round's version before a move that added to it.


class StaleMoveError(InputError):
    """The move was made on a page that no longer shows the table as it is."""

    def __init__(self) -> None:
        super().__init__(
            "The table had moved on, by an earlier click, another tab or a member of staff, so "
            "that move was not made."
        )


def look(home: Home, user: User, game: str, move: Move | None = None) -> SeatView:
    """Return the seat as it is, with the chips that `move` came with if it is not stale."""
    seat = seats.seat_of(home, user, game)
    bets = move.bets if move and move.version == seat.version else None
    return _view_with_chips(seat, bets)


def play(home: Home, user: User, game: str, move: Move) -> SeatView:
    """Make a move and save it. If the table has moved on meanwhile, raise StaleMoveError."""

    def attempt() -> SeatView:
        seat = seats.seat_of(home, user, game)
        if move.version != seat.version:
            raise StaleMoveError
        if move.name == "sit":
            return SeatView(seats.sit(home, seat), is_betting=True)
        if seat.table is None:
            raise RefusedError(move.name, "turn", "you have not sat down")
        return _make_move(home, seat, seat.table, move)

    return look(home, user, game, move) if move.name == "look" else retry_if_stale(attempt)


def _make_move(home: Home, seat: Seat, table: Table, move: Move) -> SeatView:
    player, at = seat.account.player, now()
    since = table.round.version if table.round else 0
    entries: list[Entry]
    match name := move.name:
        case "hit" | "stand" | "double" | "split" | "surrender":
            entries = table.decide(player, name, at)
        case "insure" | "decline":
            entries = table.answer_insurance(player, name == "insure", at)
        case "deal":
            _require_betting(seat, table, name)
            _place_chips(seat, table, move.bets or ())
            entries, since = table.deal(at), 0
        case "seed" | "new-shoe" | "top-up":
            tables.record(home, table, _shoe_or_cashier_move(seat, table, move))
            return _view_with_chips(seat, move.bets)
        case _:
            _move_chips(seat, table, move)
            return SeatView(seat, is_betting=True)
    tables.record(home, table, entries)
    return SeatView(seat, is_betting=False, since=since)


def _shoe_or_cashier_move(seat: Seat, table: Table, move: Move) -> list[Entry]:
    account, at = seat.account, now()
    if move.name == "seed":
        # The version vouches that this is the commitment which the player was shown.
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
        _place_chips(seat, table, [*bets, Chips(move.box, move.spot, move.amount)])
    elif move.name == "repeat":
        _place_chips(seat, table, _last_bets(table))
    elif move.name == "remove":
        _view_with_chips(seat, bets)
        remove = table.bets.remove if move.spot == "main" else table.bets.remove_pairs
        remove(seat.account, move.box)


def _require_betting(seat: Seat, table: Table, move: str) -> None:
    table.require_between_rounds(move)
    if reason := seat.why_no_bets:
        raise RefusedError(move, "turn", reason)


def _place_chips(seat: Seat, table: Table, bets: Sequence[Chips]) -> None:
    for box, spot, amount in bets:
        try:
            minor = table.currency.to_minor(amount)
        except ValueError as error:
            raise RefusedError("bet", "limits", str(error)) from None
        (table.bets.add if spot == "main" else table.bets.add_pairs)(seat.account, box, minor)


def _view_with_chips(seat: Seat, bets: Sequence[Chips] | None) -> SeatView:
    """Put the chips back on the felt between rounds, as far as they are still allowed."""
    table = seat.table
    if table is None or table.round is None:
        bets = bets or ()
    if bets is None or (table and table.is_in_a_round):
        return SeatView(seat, is_betting=False)
    if table and not seat.why_no_bets:
        with suppress(RefusedError):
            _place_chips(seat, table, bets)
    return SeatView(seat, is_betting=True)


def _last_bets(table: Table) -> list[Chips]:
    if table.round is None:
        raise RefusedError("repeat the bets", "turn", "no round has been dealt here")
    to_major = table.currency.to_major
    return [
        Chips(bet.box, "main" if isinstance(bet, BetPlaced) else "pairs", to_major(bet.stake))
        for bet in table.last_bets
    ]
