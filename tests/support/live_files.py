"""The worked live-dealer rounds, laid out as suppliers lay out their sheets and JSON."""

import json
from collections import Counter

from importers.mappings.loading import load_mapping
from importers.read_file import open_reading
from importers.reading import Options, Rejection
from tests.support.paths import CASES
from tests.support.rounds import imported, verdict_of
from tests.support.sheets import saved

CODES = {"hit": "H", "stand": "S", "double": "D", "split": "P", "cash-out": "Take Offer"}
ACTION_VALUES = "[values.actions]\n" + "".join(f'"{k}" = "{word}"\n' for word, k in CODES.items())

BET_HEADER = [
    *("Round", "Game", "State", "Currency", "Dealer", "Seat", "Player"),
    *("Type", "Amount", "Paid", "Cards", "Moves"),
]
BET_MAPPING = f"""
[columns]
game = "Game"
status = "State"
box = "Seat"
bet_type = "Type"
bet = "Amount"
stake = "Amount"
actions = "Moves"

[values.game]
Classic = "blackjack"
Roulette = "skip"

[values.status]
Done = "settled"
Cancelled = "void"

[values.bet_type]
Play = "main"
Back = "behind"
Ins = "insurance"
Dbl = "double"
T3 = "21+3"

{ACTION_VALUES}"""


def worked(name):
    """The whole, settled rounds of a file of cases, with the ids that come once."""
    rounds = list(map(json.loads, (CASES / f"{name}.rounds.jsonl").read_text().splitlines()))
    times = Counter(round_["round"] for round_ in rounds)
    return [r for r in rounds if times[r["round"]] == 1 and not r.keys() & {"partial", "status"}]


def moves(hand):
    return ", ".join(CODES[action] for action in hand.get("actions", ()))


def bet_rows(round_, *, cards_behind=True):
    """A row under `BET_HEADER` for each hand, double and insurance of each player."""
    rows = []
    for box in round_["boxes"]:
        for bettor in box, *box.get("behind", ()):
            currency = bettor.get("currency", round_["currency"])
            start = [round_["round"], "Classic", "Done", currency, " ".join(round_["dealer"])]
            start += [box["box"], bettor.get("player", "")]
            for hand, money in zip(box["hands"], bettor["hands"], strict=True):
                is_shown = cards_behind or bettor is box
                play = [" ".join(hand["cards"]), moves(hand)] if is_shown else ["", ""]
                stake, paid = money.get("stake", ""), money.get("paid", "")
                if stake and not float(stake) and not float(paid) and bettor is not box:
                    continue  # The split was not followed.
                is_doubled = stake and float(stake) == 2 * float(bettor["bet"])
                kind = "Play" if bettor is box else "Back"
                rows.append([*start, kind, bettor["bet"] if is_doubled else stake, paid, *play])
                if is_doubled:
                    rows.append([*start, "Dbl", bettor["bet"], "", *play])
            if insurance := bettor.get("insurance"):
                rows.append([*start, "Ins", insurance["stake"], insurance["paid"], "", ""])
    return rows


def read_items(content, rules, mapping=None):
    """What the reader makes of a file, and its warnings."""
    warnings = []
    options = Options(rules, mapping=mapping and load_mapping(saved(mapping)))
    with open_reading(saved(content), options, warnings.append) as reading:
        return list(reading.items), warnings


def records(content, rules, mapping=None):
    items, _ = read_items(content, rules, mapping)
    rejections = [str(item) for item in items if isinstance(item, Rejection)]
    assert not rejections, rejections
    return [item.record for item in items]


def verdict_on(record, rules):
    return verdict_of(imported(record, rules), rules)


def money_of(record):
    """What each player staked and was paid in all."""
    staked, paid = Counter(), Counter()
    for bettor in record.bettors:
        staked[bettor.player] += bettor.staked_in_all
        paid[bettor.player] += bettor.paid_in_all
    return +staked, +paid
