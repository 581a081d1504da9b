"""The rules of the worked live-dealer rounds, for tests that write rounds of their own."""

from importers.rulesets.loading import load_ruleset, ruleset_from, settings_of
from tests.support.paths import CASES
from tests.support.rounds import bet, imported, read, verdict_of

LIVE_FILE, FREE_BET_FILE = CASES / "live.toml", CASES / "free-bet.toml"
LIVE, FREE_BET = load_ruleset(str(LIVE_FILE)), load_ruleset(str(FREE_BET_FILE))


def verdict_under(base, written, **settings):
    record, ruleset = read(written, ruleset_from(settings_of(base) | settings))
    return verdict_of(imported(record, ruleset), ruleset)


def behind(*stakes_and_paid, player="b", opening=2, **more):
    """A bet behind, with a stake and a payment for each hand."""
    hands = [bet(stake, paid) for stake, paid in stakes_and_paid]
    return {"player": player, "bet": str(opening), "hands": hands, **more}


def cards_only(*hands, number=1, **more):
    """A box whose player is another operator's."""
    played = [{key: hand[key] for key in ("cards", "actions") if key in hand} for hand in hands]
    return {"box": number, "hands": played, **more}
