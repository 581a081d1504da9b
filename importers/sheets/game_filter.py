"""Pick the rows of the games that --game names out of a wallet statement."""

from collections.abc import Sequence

from domain.streams import RoundKey
from domain.wallet import BONUS_TYPES, CASHIER_TYPES
from importers.files.spool import UnreadableFileError
from importers.parsing.row_types import row_type_in
from importers.reading import Reading
from importers.sheets.data_row import DataRow
from importers.sheets.sheet import Sheet

_MAX_GAMES_NAMED = 20  # In a message.
_MAX_ROUNDS_WITHOUT_A_GAME = 1_000_000


class GameFilter:
    """Says which rows to import. With no games chosen, that is all of them."""

    def __init__(self, sheet: Sheet, reading: Reading, games: Sequence[str]) -> None:
        """Look through the sheet. Raises UnreadableFileError if no row is of a chosen game."""
        self._reading = reading
        self._chosen = {game.strip().casefold() for game in games}
        self._chosen_rounds: set[RoundKey] = set()  # Only those with a row that names no game.
        if not (self._chosen or sheet.has("game")):
            return
        found, rounds_without_a_game = self._find_games(sheet)
        self._report(found, games)
        if rounds_without_a_game:
            # Some wallets name the game on the bet, and not on its win.
            self._chosen_rounds = rounds_without_a_game.intersection(
                _round_of(row) for row in sheet.rows() if _game_of(row) in self._chosen
            )

    def takes(self, row: DataRow) -> bool:
        """Whether to import the row. A broken one is taken, as its cells may be out of place."""
        if not self._chosen or row.problem or _is_of_every_game(row):
            return True
        game = _game_of(row)
        if game in self._chosen or (not game and _round_of(row) in self._chosen_rounds):
            return True
        if not game:
            self._reading.warn('a row with no game is skipped: --game "" takes those too')
        return False

    def _find_games(self, sheet: Sheet) -> tuple[dict[str, str], set[RoundKey]]:
        """Return the sheet's games by their caseless names, and the rounds of rows with none."""
        games: dict[str, str] = {}
        rounds: set[RoundKey] = set()
        for row in sheet.rows():
            if not _is_of_every_game(row):
                game = row.text("game")
                if len(games) < _MAX_GAMES_NAMED or game.casefold() in self._chosen:
                    games.setdefault(game.casefold(), game[:40] or "none")
                if self._chosen and not game and len(rounds) < _MAX_ROUNDS_WITHOUT_A_GAME:
                    rounds.add(_round_of(row))
        return games, rounds

    def _report(self, found: dict[str, str], chosen_as_written: Sequence[str]) -> None:
        reading, names = self._reading, ", ".join(found.values())
        if not self._chosen:
            if len(found.keys() - {""}) > 1:
                reading.warn(
                    f"the rows of all its games are taken as blackjack ({names}). --game picks ours"
                )
        elif found and self._chosen.isdisjoint(found):
            raise UnreadableFileError(
                f"{reading.name}: no row is of the game {' or '.join(chosen_as_written)}. "
                f"Its games are: {names}."
            )
        elif others := [name for key, name in found.items() if key not in self._chosen]:
            reading.note(f"The games that were skipped: {', '.join(others)}.")


def is_outside_play(row: DataRow) -> bool:
    """Whether it is a deposit, a withdrawal, or a bonus that names no round."""
    type_ = row_type_in(row.text("type"))
    has_no_round = not (row.text("round") or row.problem)
    return type_ in CASHIER_TYPES or (type_ in BONUS_TYPES and has_no_round)


def _is_of_every_game(row: DataRow) -> bool:
    """Whether any choice of games takes the row. A bonus may be the only row of its round."""
    is_bonus = row_type_in(row.text("type")) in BONUS_TYPES
    return is_outside_play(row) or (is_bonus and not _game_of(row))


def _game_of(row: DataRow) -> str:
    return row.text("game").casefold()


def _round_of(row: DataRow) -> RoundKey:
    return row.text("source"), row.text("round")
