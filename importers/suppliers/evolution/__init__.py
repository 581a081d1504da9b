"""Read the blackjack in Evolution's game history (docs/suppliers.md).

`layout` finds the games in a file, and `flattened` puts them together from a row for each bet.
`schema` reads a game's fields. `translate` makes round history of it, with the cards from `hands`
and the money from `bets`. `games` tells the kinds of game apart, and chooses their rules.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from importers.files.json_file import JsonFile
from importers.files.path_search import PathNotFoundError, PathSearch
from importers.history.fast_load import Data
from importers.history.reader import RoundReader
from importers.reading import Item
from importers.supplier import Supplier
from importers.suppliers.evolution import flattened, games
from importers.suppliers.evolution.layout import path_to_games
from importers.suppliers.evolution.schema import load_game
from importers.suppliers.evolution.translate import history_of

_MAX_SKIPPED_TYPES = 1000  # That are counted by name.
_SKIPPED_TYPES_SHOWN = 10


class Evolution(Supplier):
    name = "evolution"
    title = "Evolution's game history"

    def recognises(self, file: JsonFile) -> bool:
        return path_to_games(file) is not None

    def read(self, file: JsonFile, reader: RoundReader) -> Iterator[Item]:
        reading, skipped = reader.reading, Counter[str]()
        search = PathSearch(path_to_games(file) or ())
        pieces = flattened.gathered(file.search(search), reading.name)
        translate = partial(_translate, reader, skipped)
        with suppress(PathNotFoundError):  # An envelope with no day in it.
            yield from reader.read(pieces, translate, partial(games.rules_for, reader))
        reading.place = None
        for warning in search.warnings():
            reading.warn(warning)
        if skipped:
            reading.note(f"Skipped, since they are not blackjack: {_in_words(skipped)}.")


def _translate(reader: RoundReader, skipped: Counter[str], row: Any) -> Data | None:
    """Translate a game into round history, or count it and return None if it is not blackjack."""
    if game_type := games.type_to_skip(row):
        if game_type in skipped or len(skipped) < _MAX_SKIPPED_TYPES:
            skipped[game_type] += 1
        return None
    game = flattened.load_game(row) if flattened.holds_bets(row) else load_game(row)
    for participant in game["participants"]:
        participant["currency"] = participant["currency"] or reader.options.currency
        if participant["currency"] is None:
            participant["currency"] = "XXX"
            reader.reading.note(
                "Bets that name no currency were read as XXX; --currency names theirs."
            )
    return history_of(game) | {"source": Evolution.name}


def _in_words(skipped: Counter[str]) -> str:
    named = [f"{name} ({rows:,})" for name, rows in skipped.most_common(_SKIPPED_TYPES_SHOWN)]
    return ", ".join(named) + (" and others" if len(skipped) > len(named) else "")


SUPPLIER = Evolution()
