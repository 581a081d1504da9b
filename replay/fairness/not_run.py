"""Say why a test is not run. Each reason is a fact that the monitor has counted."""

from domain.rules import PAIRS, Ruleset, side_bets_of
from domain.words import counted
from replay.fairness.catalogue import (
    IMPOSSIBLE,
    MAIN_RETURN,
    PAIR_TESTS,
    PAIRS_RETURN,
    RETURN_OF,
    SUIT_TESTS,
    TEN_TESTS,
    VALUE_TESTS,
    WINS_OF,
    is_of_a_return,
    tests_under,
)
from replay.fairness.monitor import ROUNDS_PER_BLOCK, MonitorResults
from replay.fairness.sums import UNIT

MIN_EXPECTED = 5  # A test of a count is not run until this many are expected.
MIN_BETS = 100  # Nor a test of a return, until it has this many.

_NEED_SUITS = {*SUIT_TESTS.values(), *PAIR_TESTS.values(), PAIRS_RETURN}


def why_not_run(test: str, results: MonitorResults, rules: Ruleset) -> str:
    """Return the reason that a test is not run, or "" if it is. One that will last comes first."""
    if why := results.gaps.why_not_run(test, rules) or _ruled_out(test, rules):
        return why
    if results.rounds < ROUNDS_PER_BLOCK:
        since = " since the alarm was closed" if results.restarts else ""
        return (
            f"the first look comes at {ROUNDS_PER_BLOCK} rounds{since}, "
            f"with {results.rounds_to_go} to go"
        )
    if not results.tested:
        return "each round up to the last look was not understood, or came during a pause"
    if test == IMPOSSIBLE:
        if results.without_shoe < results.rounds - results.left_out:
            return ""
        return "no round has a known shoe" if results.has_shoe_ids else "no round has a shoe id"
    trials, _, expected = results.totals.get(test, [0, 0, 0])[:3]
    if not trials:
        return _why_no_trial(test, results, rules)
    if is_of_a_return(test):
        too_few = f"it needs {MIN_BETS} bets, and had {trials} at the last look"
        return too_few if trials < MIN_BETS else ""
    # Rounded down, so that it never reads as enough.
    cases = expected * 10 // UNIT / 10
    too_few = f"it needs {MIN_EXPECTED} expected cases, and had {cases} at the last look"
    return too_few if expected < MIN_EXPECTED * UNIT else ""


def _ruled_out(test: str, rules: Ruleset) -> str:
    if test == MAIN_RETURN and not rules.expected_rtp:
        return "the ruleset does not say what return to expect (`expected_rtp`)"
    if test == PAIRS_RETURN and PAIRS not in side_bets_of(rules):
        return "the ruleset has no Perfect Pairs bet"
    if test == IMPOSSIBLE and rules.deck_count is None:
        return "infinite decks can deal any card"
    if test == PAIR_TESTS["perfect"] and rules.decks == 1:
        return "one deck holds no perfect pair"
    return ""


def _why_no_trial(test: str, results: MonitorResults, rules: Ruleset) -> str:
    totals = results.totals
    if test != MAIN_RETURN and test.startswith((RETURN_OF, WINS_OF)):
        bet = test.partition("-")[2]
        if not any(key.rsplit(" ", 2)[0] == bet for key in results.money):
            return f"no settled round has a {'Perfect Pairs' if bet == PAIRS else bet} bet"
    has_cards = VALUE_TESTS[-1] in totals
    needs_suits = test in _NEED_SUITS or test.startswith(WINS_OF)
    if has_cards and needs_suits and SUIT_TESTS["S"] not in totals:
        return "the cards tested so far are recorded without their suits"
    if has_cards and test in TEN_TESTS.values() and totals[VALUE_TESTS[-1]][1]:
        return "the ten-value cards tested so far are recorded without their ranks"
    needs = tests_under(rules)[test].needs
    return f"the {counted(results.tested, 'round')} tested so far gave no {needs} to count"
