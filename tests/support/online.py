"""The rules of the worked online rounds, for tests that write rounds of their own."""

from importers.rulesets.loading import load_ruleset, ruleset_from, settings_of
from tests.support.paths import CASES
from tests.support.rounds import bet, box, hand, imported, outcome, read, round_, verdict_of

ONLINE_FILE = CASES / "online.toml"
ONLINE = load_ruleset(str(ONLINE_FILE))
FIVE_CARDS, HITS = "2H 3D 4C 2S 5H", "hit hit hit"
SPLIT_21 = [hand("KH AS 5D", "split double", 0, 20), hand("KS 9D", paid=20)]


def online(**settings):
    return ruleset_from(settings_of(ONLINE) | settings)


def verdict_under(written, **settings):
    record, ruleset = read(written, online(**settings))
    return verdict_of(imported(record, ruleset), ruleset)


def outcome_under(written, **settings):
    return outcome(verdict_under(written, **settings))


def with_side_bet(name, paid, cards="KH 9H", dealer="TH 9S", main=10, actions="stand", **more):
    """A side bet of 1. As it stands, a flush beside a push."""
    side_bets = [bet(1, paid, name=name)]
    return round_(dealer, box(hand(cards, actions, main), other_bets=side_bets), **more)


def insured(stake, paid, dealer="AS 8D", main=20, **more):
    actions = "stand" if main else ""
    return round_(dealer, box(hand("KH QC", actions, main), insurance=bet(stake, paid), **more))
