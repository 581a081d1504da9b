"""The rules of the worked live-dealer rounds, for tests that write rounds of their own."""

from importers.rulesets.loading import load_ruleset, ruleset_from, settings_of
from tests.support.paths import CASES
from tests.support.rounds import bet, box, hand, imported, read, round_, verdict_of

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


def shared_hand(players, short=0, **more):
    """Players p-1 and so on all beat 17, and every other one draws. The last `short` get 3 less."""
    boxes = []
    for number in range(1, players + 1):
        cards, actions = ("AH 7D", "stand") if number % 2 else ("AH 7D 2C", "hit stand")
        paid = 17 if number > players - short else 20
        boxes.append(box(hand(cards, actions, paid), number=number, player=f"p-{number}"))
    return round_("TS 7H", *boxes, **more)


def crowd_behind(players, short=0, **more):
    """Players p-1 and so on win behind a box with cards only. The last `short` get 3 less."""
    bets = [
        behind((10, 17 if number > players - short else 20), player=f"p-{number}", opening=10)
        for number in range(1, players + 1)
    ]
    return round_("TS 8H", cards_only(hand("KH QD"), behind=bets), **more)
