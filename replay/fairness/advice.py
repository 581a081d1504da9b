"""What to check after an alarm. Faults of the record come first, since they are quick to find."""

from collections.abc import Iterable

from replay.fairness.catalogue import (
    IMPOSSIBLE,
    MAIN_RETURN,
    PAIR_TESTS,
    SUIT_TESTS,
    WINS_OF,
    is_of_a_box,
    is_of_a_return,
)

_DECKS = (
    "Compare the ruleset's decks with the table's: how many, and whether any cards are taken out."
)
_SHOE_IDS = "See that a shoe id changes at every shuffle, and is never used again."
_DUPLICATES = "Look for a deal that is recorded twice, under another id or once for each seat."
_RANKS = "Compare some rounds with the supplier's own view, for a rank that the mapping misreads."
_SUITS = (
    "Compare some rounds with the supplier's own view, for a suit that is misread or filled in."
)
_ORDER = "See that each hand's cards are in the order dealt, and not sorted."
_DEALER = "See that the up card and the hole card are not swapped, and the ruleset's peek is right."
_EXTRACT = (
    "Ask whether the records are of the whole table. One player's extract can skew the cards."
)
_MISSING = "Look for rounds that are missing, void or still open, and whether their cards are why."
_EXPECTED = (
    "Compare the ruleset's expected_rtp with the game's published return under the best play."
)
_PAYTABLE = "Compare the ruleset's side bet with the table's: what wins, and at what odds."
_LOSING_BETS = "See that the records have the losing side bets as well as the winning ones."
_PAYMENTS = (
    "Look at the table's findings, for wrong payments, and for a promotion paid with the bet."
)
_SUPPLIER = (
    "If the records are right, send the supplier these rounds. Ask for its shuffle logs, or the "
    "video of a live table, and what changed at that time."
)


def what_to_check(tests: Iterable[str]) -> list[str]:
    """Return the steps for the alarms of these tests, each step once."""
    steps = list(dict.fromkeys(step for test in tests for step in _steps_for(test)))
    return [*steps, _SUPPLIER] if steps else []


def _steps_for(test: str) -> tuple[str, ...]:
    if test == IMPOSSIBLE:
        return _DECKS, _SHOE_IDS, _DUPLICATES, _RANKS, _SUITS
    if test == MAIN_RETURN:
        return _EXPECTED, _PAYMENTS, _MISSING
    if is_of_a_return(test):
        return _PAYTABLE, _PAYMENTS, _LOSING_BETS
    if test.startswith(WINS_OF):
        return _PAYTABLE, _LOSING_BETS, _DECKS
    if test in SUIT_TESTS.values():
        return _SUITS, _DECKS
    if test in PAIR_TESTS.values():
        return _DECKS, _SUITS, _ORDER, _MISSING
    if test.startswith("rank-"):
        return _DECKS, _RANKS, _EXTRACT, _MISSING
    if is_of_a_box(test):
        return _ORDER, _EXTRACT, _MISSING
    return _DEALER, _ORDER, _DUPLICATES, _MISSING
