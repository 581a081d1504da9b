"""Cutcard's words for games, statuses and types of bet, into which a mapping translates."""

from typing import Any, get_args

from domain.rounds.record import Status
from importers.mappings.mapping import Mapping
from importers.parsing.unknown import unknown_word

BLACKJACK = "blackjack"  # A game that is played under the given rules.
SKIP = "skip"  # A game whose rows are left out.

MAIN = "main"  # The bet on a hand.
BEHIND = "behind"
DOUBLE = "double"  # What was added to a hand.
OWN_SIDE_BETS = ("insurance", "pairs")

NO_REASON = "The source gives no reason."  # For a void round.

_BET_TYPES = {word: word for word in (MAIN, BEHIND, DOUBLE, *OWN_SIDE_BETS)} | {"split": MAIN}


def unknown_game_or_status(game: str, status: str) -> list[dict[str, Any]]:
    """Return an entry for each of the two translated values that is given and is not ours."""
    unknown = [] if game.lower() in ("", BLACKJACK) else [unknown_word("game", game)]
    if status.lower() not in ("", *get_args(Status)):
        unknown.append(unknown_word("status", status))
    return unknown


def bet_type_of(translated: str, mapping: Mapping) -> str | None:
    """Return one of our types, or a side bet's name that the mapping gives, or else None."""
    if ours := _BET_TYPES.get(translated.lower() or MAIN):
        return ours
    values = mapping.values.get("bet_type")
    return translated if values and values.gives(translated) else None
