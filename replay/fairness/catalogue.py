"""The list of tests: each one's wording, and its weight in the sharing of alpha."""

from functools import lru_cache
from typing import NamedTuple

from domain.cards import SUIT_NAMES, rank_in_plural
from domain.rules import PAIRS, Ruleset, SideBet
from replay.fairness.side_bets import is_decided_by_the_deal


class Test(NamedTuple):
    """What is fixed about one statistical test."""

    weight: int  # For its share of alpha. The faults that gain a house most have the most.
    title: str
    observation: str  # What was counted, as a format string with `seen` and `trials`.
    needs: str  # What the rounds lacked, if there was nothing to count.


IMPOSSIBLE = "impossible-cards"
RETURN_OF, WINS_OF = "return-", "wins-"  # The name of a bet follows.
MAIN_RETURN, PAIRS_RETURN = f"{RETURN_OF}main", f"{RETURN_OF}{PAIRS}"

VALUE_TESTS = tuple(f"rank-{rank}" for rank in (*"A23456789", "ten-value"))
TEN_TESTS = {rank: f"rank-{rank}" for rank in "TJQK"}
SUIT_TESTS = {suit: f"suit-{name}" for suit, name in SUIT_NAMES.items()}
PAIR_TESTS = {tier: f"pairs-{tier}" for tier in ("mixed", "coloured", "perfect")}


def _frequency_test(weight: int, what: str, among: str = "cards", needs: str = "cards") -> Test:
    return Test(weight, what.capitalize(), f"{{seen}} of {{trials}} {among} were {what}", needs)


TESTS: dict[str, Test] = {
    IMPOSSIBLE: Test(
        0,
        "Cards that the decks cannot hold",
        "{seen} of {trials} rounds had a card that the declared decks could not still hold",
        "rounds",
    ),
    "dealer-busts": Test(
        40,
        "The dealer's busts",
        "the dealer bust on {seen} of the {trials} draws that could bust him",
        "draws that could bust the dealer",
    ),
    "player-busts": Test(
        20,
        "Players' busts",
        "players bust on {seen} of the {trials} hits and doubles that could bust them",
        "hits that could bust a player",
    ),
    "double-tens": Test(
        8,
        "Ten-value cards on a double",
        "{seen} of {trials} doubles drew a ten-value card",
        "doubles among the recorded decisions",
    ),
    "player-blackjacks": Test(
        10,
        "Players' blackjacks",
        "players had {seen} blackjacks from {trials} first cards that could make one",
        "first cards that could make a blackjack",
    ),
    "dealer-blackjacks": Test(
        10,
        "The dealer's blackjacks",
        "the dealer had {seen} blackjacks from {trials} up cards that could make one",
        "hole cards under an ace or a ten-value card",
    ),
    "hole-card-tens": Test(
        8, "Ten-value hole cards", "{seen} of {trials} hole cards had a value of ten", "hole cards"
    ),
    "hole-card-17s": Test(
        8,
        "Hole cards that make 17 or more",
        "{seen} of {trials} hole cards gave the dealer 17 or more",
        "hole cards",
    ),
    **{
        name: Test(
            16 if tier == "perfect" else 6,
            f"{tier.capitalize()} pairs",
            f"{{seen}} of {{trials}} boxes were dealt a {tier} pair",
            "first two cards with ranks and suits",
        )
        for tier, name in PAIR_TESTS.items()
    },
    **{
        name: _frequency_test(12 if rank == "X" else 3, rank_in_plural(rank))
        for rank, name in zip("A23456789X", VALUE_TESTS, strict=True)
    },
    **{
        name: _frequency_test(
            1,
            rank_in_plural(rank),
            among="ten-value cards",
            needs="ten-value cards with their rank",
        )
        for rank, name in TEN_TESTS.items()
    },
    **{
        name: _frequency_test(1, SUIT_NAMES[suit], needs="cards with ranks and suits")
        for suit, name in SUIT_TESTS.items()
    },
    MAIN_RETURN: Test(
        12,
        "The main bet's return",
        "with {trials} rounds counted alike, the main bet returned {seen}",
        "settled rounds",
    ),
    PAIRS_RETURN: Test(
        8,
        "The return of Perfect Pairs",
        "with {trials} bets counted alike, Perfect Pairs returned {seen}",
        "Perfect Pairs bets on cards with ranks and suits",
    ),
}


def is_of_a_return(test: str) -> bool:
    return test.startswith(RETURN_OF)


def is_of_a_box(test: str) -> bool:
    """Whether all of the test's trials rest on players' cards."""
    return test.startswith(("player-", "double-", "pairs-", WINS_OF))


@lru_cache(maxsize=256)
def tests_under(rules: Ruleset) -> dict[str, Test]:
    """Return the tests of every table, and those of this ruleset's own side bets."""
    tests = dict(TESTS)
    for bet in rules.side_bets:
        tests |= _tests_of(bet)
    return tests


def _tests_of(bet: SideBet) -> dict[str, Test]:
    name = bet.name.replace("{", "{{").replace("}", "}}")  # It goes into a format string.
    wins = Test(
        6,
        f"Wins of {bet.name}",
        f"{name} won on {{seen}} of the {{trials}} cards that could make it win",
        f"{bet.name} bets on cards with ranks and suits",
    )
    returned = Test(
        2,
        f"The return of {bet.name}",
        f"with {{trials}} rounds counted alike, {name} returned {{seen}}",
        f"settled {bet.name} bets",
    )
    of_wins = {WINS_OF + bet.name: wins} if is_decided_by_the_deal(bet) else {}
    return of_wins | {RETURN_OF + bet.name: returned}
