"""Work out whose bet each row of a round is, on which box, and of what type."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from unicodedata import normalize

from importers.history.fast_load import Data
from importers.history.schema import MAX_BOX_NUMBER
from importers.mappings.mapping import Mapping
from importers.mappings.vocabulary import BEHIND, MAIN, bet_type_of, unknown_game_or_status
from importers.parsing.fields import WholeNumber, read_yes_or_no
from importers.parsing.play import sort_actions
from importers.sheets.columns import NONE, NOT_KNOWN, ROUNDS
from importers.sheets.data_row import DataRow

BOX_NUMBER = WholeNumber(1, MAX_BOX_NUMBER)

Seat = int | str | None  # A box's number, or its player where seats have none. None if unreadable.


@dataclass(slots=True)
class BetRow:
    """A row of a round, with what it leaves to the rows above filled in."""

    row: DataRow
    seat: Seat = None
    player: str = ""
    is_behind: bool = False
    type: str = MAIN  # Or `double`, a side bet's name, or the source's word.
    is_type_known: bool = True
    continues: bool = False  # It names no seat of its own.
    unknown_actions: Sequence[str] = ()
    unknown_of_round: list[Data] = field(default_factory=list)

    @property
    def is_a_hand(self) -> bool:
        fields = self.row.fields
        return self.type == MAIN and ("stake" in fields or "cards" in fields)

    @property
    def is_of_an_unknown_game(self) -> bool:
        return any(entry["what"] == "game" for entry in self.unknown_of_round)


def read_bet_rows(rows: Sequence[DataRow], mapping: Mapping) -> list[BetRow]:
    """Return the rows with one round's id. Only under a mapping can a word be unknown."""
    bets = [_with_meanings(row, mapping) if mapping.name else BetRow(row) for row in rows]
    for bet in bets:
        bet.player = normalize("NFC", bet.row.text("player"))
        if "behind" in bet.row.fields:
            _read_behind(bet, is_mapped=bool(mapping.name))
    _seat(bets, by_player=mapping.columns.get("box") == [] and "box" not in mapping.constants)
    # Another game may have no seats, or several players on one.
    if any(bet.is_of_an_unknown_game for bet in bets) and not _has_one_owner_to_a_seat(bets):
        for bet in bets:
            bet.is_behind = False
        _seat(bets, by_player=True)
    return bets


def _with_meanings(row: DataRow, mapping: Mapping) -> BetRow:
    """Sort the row's translated words into ours and those that are not known."""
    bet = BetRow(row, unknown_of_round=unknown_game_or_status(row.text("game"), row.text("status")))
    if any(entry["what"] == "status" for entry in bet.unknown_of_round):
        bet.row = row._replace(fields={k: cell for k, cell in row.fields.items() if k != "status"})
    if (actions := row.text("actions")).lower() not in ("", NONE, NOT_KNOWN):
        bet.unknown_actions = sort_actions(actions)[1]
    ours = bet_type_of(written := row.text("bet_type"), mapping)
    bet.is_behind, bet.is_type_known = ours == BEHIND, ours is not None
    bet.type = MAIN if bet.is_behind else ours or written
    return bet


def _read_behind(bet: BetRow, *, is_mapped: bool) -> None:
    written = bet.row.text("behind")
    try:
        bet.is_behind |= written.lower() == BEHIND or read_yes_or_no(written)
    except ValueError as error:
        if not is_mapped:
            bet.row = bet.row.with_problem(f"behind: {error}")
        elif written.lower() != MAIN:
            bet.type, bet.is_type_known = written, False


def _seat(bets: Sequence[BetRow], *, by_player: bool) -> None:
    """Give each row its seat. One that leaves out its box or its player goes with a row above."""
    seats_of: defaultdict[str, set[Seat]] = defaultdict(set)
    for bet in bets:
        has_own_seat = by_player and bool(bet.player)
        bet.continues = not has_own_seat and "box" not in bet.row.fields
        bet.seat = bet.player if has_own_seat else None if bet.continues else _box_number(bet.row)
        if bet.seat is not None:
            seats_of[bet.player].add(bet.seat)
    above: BetRow | None = None
    last_on_seat: dict[Seat, BetRow] = {}
    for bet in bets:
        if bet.continues and above:
            bet.seat = _seat_left_out(bet, above, seats_of[bet.player])
        if not bet.player and (earlier := last_on_seat.get(bet.seat)) and _goes_with(bet, earlier):
            bet.player, bet.is_behind = earlier.player, earlier.is_behind
        above = last_on_seat[bet.seat] = bet


def _seat_left_out(bet: BetRow, above: BetRow, own_seats: set[Seat]) -> Seat:
    """Return the seat of a row that names none. `own_seats` are those that its player has."""
    if bet.player in ("", above.player) or not above.player:
        return above.seat
    if bet.type != MAIN and len(own_seats) == 1:
        return next(iter(own_seats))
    if not bet.is_type_known:
        return bet.player  # A box of their own, so that the money is kept.
    return None if bet.is_behind else above.seat


def _goes_with(bet: BetRow, earlier: BetRow) -> bool:
    """Whether a row without a player is a further row of the one who was last on its seat."""
    if bet.is_behind and not earlier.is_behind:
        return False
    has_money = not bet.row.fields.keys().isdisjoint(ROUNDS.amounts)
    return bet.continues or (has_money and not (earlier.is_behind and "bet" in bet.row.fields))


def _box_number(row: DataRow) -> int | None:
    try:
        return BOX_NUMBER.read(row.fields["box"])
    except ValueError:
        return None


def _has_one_owner_to_a_seat(bets: Sequence[BetRow]) -> bool:
    owners = {(bet.seat, bet.player) for bet in bets if bet.is_a_hand and not bet.is_behind}
    seats = {seat for seat, _ in owners}
    return len(seats) == len(owners) and all(bet.seat is not None for bet in bets)
