"""Put games together from the flattened form, which has a row for each bet.

The rows of one game may lie anywhere in the file, so they are gathered on disk.
"""

import json
import pickle
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from operator import itemgetter
from typing import Any, NamedTuple

from marshmallow import ValidationError

from domain.rounds.record import MAX_PLAYERS
from importers.files.json_text import Piece, parse
from importers.files.scratch import content_of, numbers_by_key, scratch_database
from importers.files.text import MAX_ROUND_LENGTH, too_long
from importers.history.fast_load import Data, FastSchema
from importers.parsing import fields
from importers.suppliers.evolution import games, schema

_MAX_ROWS = 20 * MAX_PLAYERS  # Of one game.
_KEYS_OF_A_BET = frozenset(("gameType", "playerId", "code", "stake"))
_PARTICIPANTS = re.compile(r'"participants"\s*:')  # Only a whole game has them.
_ROWS = "rowsOfOneGame"  # Our key for a game's gathered rows, which `--rejects` saves together.

_ROW = FastSchema("a bet", schema.GAME_FIELDS | schema.PLAYER_FIELDS | schema.BET_FIELDS)
_GATHERED = FastSchema(
    "a game", {_ROWS: fields.Items(_ROW.load, _MAX_ROWS, least=1, required=True)}
)


class _Row(NamedTuple):
    piece: Piece
    player: str
    result: str  # In a form that is equal for equal results.


def holds_bets(row: Any) -> bool:
    """Whether the row is one bet, or the bets that `gathered` put together."""
    return isinstance(row, dict) and (
        _ROWS in row or ("participants" not in row and _KEYS_OF_A_BET.issubset(row))
    )


def gathered(pieces: Iterator[Piece], file_name: str) -> Iterator[Piece]:
    """Yield a piece with the rows of each game of blackjack. Other pieces come first, unchanged."""
    with scratch_database(file_name) as database:
        database.execute("CREATE TABLE data (number INTEGER PRIMARY KEY, key TEXT, content BLOB)")
        for piece in pieces:
            if (bet := _bet_in(piece)) is None:
                yield piece
                continue
            row = _Row(piece, _as_key(bet.get("playerId")), _result_as_key(bet.get("result")))
            values = _as_key(bet["id"]), pickle.dumps(row)
            database.execute("INSERT INTO data VALUES (NULL, ?, ?)", values)
        for of_one_game in numbers_by_key(database):
            yield from _pieces_of(content_of(database, number) for number in of_one_game)


def _bet_in(piece: Piece) -> Data | None:
    """Return the bet on a game of blackjack that the piece holds, however damaged, if any."""
    with suppress(ValidationError):
        row = None if piece.problem or _PARTICIPANTS.search(piece.text) else parse(piece.text)
        if isinstance(row, dict) and row.get("id"):
            return None if games.type_to_skip(row) else row
    return None


def _as_key(value: object) -> str:
    return ascii(str(value).strip())


def _result_as_key(result: object) -> str:
    with suppress(ValidationError):
        result = schema.read_result(result)
    return json.dumps(result, sort_keys=True, default=str)


def _pieces_of(rows: Iterator[_Row]) -> Iterator[Piece]:
    """Yield the rows of one game as one piece.

    Players who were given another result get a piece of their own, which is then a conflict.
    """
    taken, length = [], 0
    for row in rows:
        taken.append(row)
        if (length := length + len(row.piece.text)) > MAX_ROUND_LENGTH:
            problem = f"the rows of its game are {too_long(MAX_ROUND_LENGTH)}"
            yield from (each.piece._replace(problem=problem) for each in chain(taken, rows))
            return
    first_results: dict[str, str] = {}  # By player.
    by_result: dict[str, list[Piece]] = {}
    for row in taken:
        by_result.setdefault(first_results.setdefault(row.player, row.result), []).append(row.piece)
    for pieces in by_result.values():
        text = f'{{"{_ROWS}": [{", ".join(piece.text for piece in pieces)}]}}'
        yield Piece(pieces[0].place, text, None)


def load_game(value: Data) -> Data:
    """Return the game that the rows make, as `schema.load_game` would. Raises ValidationError."""
    rows = _GATHERED.load(value)[_ROWS] if _ROWS in value else [_ROW.load(value)]
    first = rows[0]
    participants: dict[tuple[object, ...], Data] = {}
    for index, row in enumerate(rows):
        for key in "id", "gameType", "result":
            if row[key] != first[key]:
                raise fields.error_at(
                    f"{_ROWS}[{index}].{key}", "differs from the game's first row"
                )
        # Exports that overlap repeat a row, which is still one bet.
        identity = itemgetter("playerId", "code", "transactionId", "stake", "payout")(row)
        participants.setdefault(identity, row | {"bets": [row], "status": None, "hands": None})
    status = next((row["status"] for row in rows if not schema.is_resolved(row)), first["status"])
    game: Data = first | {"status": status, "participants": list(participants.values())}
    return game
