"""Tell Evolution's kinds of game apart, and choose the rules for each."""

import re
from collections.abc import Callable
from typing import Any

from domain.rounds.record import RoundRecord
from domain.rules import Ruleset
from importers.history.fast_load import Data
from importers.history.reader import RoundReader
from importers.rulesets.schedule import Schedule
from importers.suppliers.evolution.schema import as_object, as_word

USUAL_RULES = "evolution-assumed"
OTHER_SHARED_RULES = "evolution-other"  # For a game that is not known, and has no seats.
# The shipped ruleset for each `gameType` that is known.
RULESETS = {
    "blackjack": USUAL_RULES,
    "rng-blackjack": "evolution-first-person",
    "scalableblackjack": "evolution-infinite",
    "freebet": "evolution-free-bet",
    "lightningscalablebj": "evolution-lightning",
    "powerscalableblackjack": "evolution-power",
}
# Whether a user's ruleset can be one for the game. No settings describe the games left out.
_DESCRIBES: dict[str, Callable[[Ruleset], bool]] = {
    USUAL_RULES: lambda rules: not rules.shared_hand,
    "evolution-first-person": lambda rules: not rules.shared_hand,
    "evolution-infinite": lambda rules: rules.shared_hand and not rules.free_bets,
    "evolution-free-bet": lambda rules: rules.shared_hand and bool(rules.free_bets),
}
_NAME_OF_BLACKJACK = re.compile(r"black.?jack|freebet|(?<![a-z])bj|bj(?![a-z])", re.IGNORECASE)


def type_to_skip(row: Any) -> str | None:
    """Return the type of a game or a bet, if it has one and nothing in it looks like blackjack."""
    row = as_object(row)
    game_type = row.get("gameType")
    if not game_type or not isinstance(game_type, str) or _NAME_OF_BLACKJACK.search(game_type):
        return None
    bets = [row, *(bet for each in _objects(row, "participants") for bet in _objects(each, "bets"))]
    has_its_bets = any("BJ_" in str(bet.get("code")) for bet in bets)
    result = as_object(row.get("result"))
    seats = map(as_object, as_object(result.get("seats")).values())
    has_its_cards = "dealtToPlayer" in result or any("bonusCards" in seat for seat in seats)
    return None if has_its_bets or has_its_cards else as_word(game_type)


def _objects(parent: Data, key: str) -> list[Data]:
    return list(map(as_object, parent[key])) if isinstance(parent.get(key), list) else []


def rules_for(reader: RoundReader, record: RoundRecord, shipped: Ruleset) -> Ruleset:
    """Return the user's rules if they are meant for this kind of game, and else the shipped ones.

    One file mixes all kinds, and the rules of one would accuse another. Raises ValidationError.
    """
    if reader.options.rules is None:
        return shipped
    is_known = all(what != "game" for what, _ in record.unknown)
    describes = _DESCRIBES.get(shipped.name) if is_known else None
    if describes and (rules := _users_rules(reader, record, shipped)) and describes(rules):
        return rules
    reader.reading.note(
        f"--ruleset does not describe every game: some rounds were recorded under {shipped.name}."
    )
    return shipped


def _users_rules(reader: RoundReader, record: RoundRecord, shipped: Ruleset) -> Ruleset | None:
    given = reader.options.rules
    if shipped.name == USUAL_RULES:
        return reader.options.rules_for(record)
    # Rules with seats are taken to be for the live tables, unless a schedule names this one.
    if not isinstance(given, Schedule):
        return given if shipped.shared_hand else None
    entry = given.entry_for(record)
    return entry.rules if entry and (entry.table or shipped.shared_hand) else None
