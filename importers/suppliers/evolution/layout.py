"""Recognise Evolution's game history, and find where a file has its games."""

from collections.abc import Collection

from importers.files.json_file import JsonFile
from importers.files.path_search import PathNotFoundError
from importers.history.fast_load import Data
from importers.suppliers.evolution import flattened

_IN_AN_ENVELOPE = ("data", "games")


def path_to_games(file: JsonFile) -> tuple[str, ...] | None:
    """Return the keys that lead to the games or bets, or None if the file is not Evolution's."""
    rows = file.first_rows
    if any(_are_keys_of_a_game(row) or flattened.holds_bets(row) for row in rows):
        return ()
    if rows and not any(map(_may_be_an_envelope, rows)):
        return None
    # With no row, the first value was too long to be loaded: an envelope, or one crowded game.
    try:
        first = next(file.pieces(_IN_AN_ENVELOPE), None)
    except PathNotFoundError as error:
        if _are_keys_of_a_game(error.keys):
            return tuple(error.reached)  # A lone game, bare or under `data`.
        first = None
    if first and '"gameType"' in first.text:
        return _IN_AN_ENVELOPE
    has_no_games = first is None and {"uuid", "timestamp", "data"} == set(file.top_keys())
    is_empty = has_no_games and all(_has_only_days(row.get("data")) for row in rows)
    return _IN_AN_ENVELOPE if is_empty else None


def _are_keys_of_a_game(keys: Collection[str]) -> bool:
    return "gameType" in keys and "participants" in keys


def _may_be_an_envelope(row: Data) -> bool:
    return "data" in row and ("uuid" in row or isinstance(row["data"], list))


def _has_only_days(data: object) -> bool:
    return isinstance(data, list) and all(isinstance(day, dict) and "date" in day for day in data)
