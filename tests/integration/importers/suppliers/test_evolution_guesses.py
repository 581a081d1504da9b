"""A game of Evolution's that does not fit a guess keeps its money, and accuses nobody."""

import json
from collections import Counter
from decimal import Decimal
from random import Random

import pytest

from importers.read_file import open_reading
from importers.reading import Options, ReadRound
from tests.support.evolution import bet, hand, sample_game, sample_games, shared_game
from tests.support.sheets import saved

GONE = object()
BETS, FLAGS = "participants.0.bets", "participants.0.seats"
SEAT, DEALER = "result.seats.Seat3", "result.dealer"
SECOND = hand("8C 6H TC", "Hit")


def only_of_unknown_words(warning):
    assert "is not understood" in warning


def changed(number, changes):
    """A sample game with the value at each path replaced, or added at the end of its list."""
    game = sample_game(number)
    for path, value in changes.items():
        *steps, last = (int(step) if step.isdigit() else step for step in path.split("."))
        parent = game
        for step in steps:
            parent = parent[step]
        if value is GONE:
            del parent[last]
        elif last == "+":
            parent.append(value)
        else:
            parent[last] = value
    return game


def money_in(game):
    totals = Counter()
    for player in game["participants"]:
        for each in player["bets"]:
            for key in "stake", "payout":
                totals[str(player["playerId"]), key] += Decimal(str(each.get(key) or 0))
    return +totals


def money_read(record):
    totals = Counter()
    for box in record.bettors:
        totals[box.player, "stake"] += box.currency.to_major(box.staked_in_all)
        totals[box.player, "payout"] += box.currency.to_major(box.paid_in_all)
    return +totals


def items_of(file):
    with open_reading(file, Options(), only_of_unknown_words) as reading:
        return list(reading.items)


# The sample game, its changes, and the word that the verdict has to show.
MISFITS = [
    (1, {f"{SEAT}.decisions.0.type": "Surrender", f"{BETS}.0.payout": 5}, "Surrender"),
    (6, {"result.seats.Seat4.decisions.+": {"type": "Insure"}}, "Insure"),
    (1, {f"{SEAT}.outcome": "EarlyCashOut", f"{BETS}.0.payout": 7}, "EarlyCashOut"),
    (1, {"status": "Cancelled", "result": GONE, f"{BETS}.0.payout": 10}, "Cancelled"),
    (1, {"participants.0.status": "Cancelled", f"{BETS}.0.payout": 10}, "Cancelled"),
    (1, {"participants.0.playMode": "PlayForFun"}, "PlayForFun"),
    (1, {"gameType": "easybj", f"{BETS}.0.payout": 15}, "easybj"),
    (1, {"gameType": "pontoon"}, "pontoon"),
    (1, {"gameSubType": "turbo"}, "blackjack turbo"),
    (1, {f"{FLAGS}.Seat3.buyTo18": True}, "buyTo18"),
    (1, {f"{FLAGS}.Seat3.doubleDown": True, f"{BETS}.0.payout": 40}, "doubleDown"),
    (1, {f"{SEAT}.bonusCards": ["2C"]}, "bonusCards"),
    (1, {f"{SEAT}.score": 17, f"{BETS}.0.payout": 0}, "score 17"),
    (1, {f"{DEALER}.score": 20, f"{BETS}.0.payout": 0}, "score 20"),
    (1, {f"{DEALER}.isBlackjack": True}, "isBlackjack"),
    (1, {f"{DEALER}.cards.1": "**"}, "cards"),
    (1, {SEAT: GONE}, "no Seat3"),
    (1, {"result.seats.Seat9": SECOND}, "Seat9"),
    (1, {f"{BETS}.0.code": "BJ_Wager"}, "BJ_Wager"),
    (1, {"status": "Unresolved", f"{BETS}.0.payout": GONE}, "Unresolved"),
    (1, {f"{BETS}.+": bet("BJ_PlaySeat3", 5, 10)}, "BJ_PlaySeat3"),
    (1, {f"{BETS}.+": bet("BJ_21Plus3Seat3", 5, 30)}, "BJ_21Plus3Seat3"),
    (1, {f"{BETS}.+": bet("BJ_21Plus3Seat5", 5, 30)}, "BJ_21Plus3Seat5"),
    (1, {f"{BETS}.+": bet("BJ_PrizeSeat3", 0, 20), f"{BETS}.0.payout": 0}, "BJ_PrizeSeat3"),
    (1, {f"{BETS}.+": bet("BJ_DoubleDownSeat3", 10, 20), FLAGS: GONE}, "BJ_DoubleDownSeat3"),
    (1, {f"{BETS}.+": bet("BJ_SplitSeat3", 10, 0), FLAGS: GONE}, "BJ_SplitSeat3"),
    (2, {"participants.1.bets.0.code": "BJ_PlaySeat1"}, "BJ_PlaySeat1"),
    (3, {DEALER: {"cards": ["AD", "6C"]}, f"{BETS}.0.payout": 30}, "even money"),
    (4, {f"{BETS}.1.code": "BJ_RaiseSeat2"}, "DoubleDown without a bet"),
    (4, {"result.seats.Seat2.decisions.+": {"type": "Hit"}}, "DoubleDown"),
    (4, {f"{BETS}.+": bet("BJ_BetBehindPlaySeat2", 5, 15), FLAGS: GONE}, "after DoubleDown"),
    (5, {f"{SEAT}.splitHand": GONE, f"{SEAT}.hands": [SECOND]}, "hands"),
    (5, {f"{SEAT}.splitHand": GONE, "result.seats.Seat3Split": SECOND}, "Seat3Split"),
    (5, {f"{SEAT}.splitHand": True}, "splitHand"),
    (5, {f"{SEAT}.decisions.0": GONE}, "splitHand"),
    (5, {f"{SEAT}.splitHand.decisions": GONE}, "splitHand"),
    (6, {f"{DEALER}.cards": ["KC", "AH"]}, "ace second"),
    (5, {f"{SEAT}.decisions.+": {"type": "Stand"}}, "splitHand"),
    (1, {f"{SEAT}.decisions.+": {"type": "EarlyCashOut"}}, "with Stand"),
    (7, {"result.seats.Seat7.decisions": []}, "without decisions"),
    (6, {BETS: [bet("BJ_PlaySeat4", 30, 30)], FLAGS: GONE}, "insuranceOutcome"),
    (3, {BETS: [bet("BJ_PlaySeat3", 3.33, 8.32), bet("BJ_XSeat3", 1.665, 0)]}, "further decimals"),
]


@pytest.mark.parametrize(("number", "changes", "word"), MISFITS)
def test_a_misfit_is_unverifiable_even_under_given_rules(cutcard, number, changes, word):
    game = changed(number, changes)
    file = saved(json.dumps(game))
    found = cutcard("check", file, "--ruleset", "evolution", "--json").json
    assert (found["verdict"], found["findings"]) == ("unverifiable", [])
    assert any(word in (reason["word"] or "") for reason in found["reasons"])
    (item,) = items_of(file)
    assert money_read(item.record) == money_in(game)


@pytest.mark.parametrize(
    ("number", "changes", "kind", "owed"),
    [
        (1, {f"{BETS}.0.payout": 19}, "payout", {"player-ada": "1.00"}),
        (1, {f"{BETS}.0.payout": 0, f"{SEAT}.outcome": "Lose"}, "payout", {"player-ada": "20.00"}),
        (1, {f"{BETS}.0.payout": 0, f"{BETS}.+": bet("BJ_PairSeat3", 1, 0)}, "payout", None),
        (1, {f"{BETS}.0.payout": 0, "result.seats.Seat5.bonusCards": ["2C"]}, "payout", None),
        (1, {DEALER: {"cards": ["TD", "6S"], "score": 16}}, "dealer", None),
        (3, {f"{BETS}.1.payout": 0}, "payout", {"player-ada": "10.00"}),
        (3, {f"{BETS}.0.payout": 30}, "payout", {"player-ada": "7.50"}),
        (4, {f"{BETS}.1.payout": 10}, "payout", {"player-ben": "10.00"}),
        (5, {f"{BETS}.0.payout": 0}, "payout", {"player-ada": "20.00"}),
        (6, {f"{BETS}.1.payout": 20}, "payout", {"player-ben": "10.00"}),
        (7, {"participants.1.bets.0.payout": 50}, "payout", {"player-cai": "50.00"}),
        (8, {f"{BETS}.0.payout": 41}, "payout", None),
    ],
)
def test_a_plain_mistake_is_a_fault_under_the_assumed_rules(cutcard, number, changes, kind, owed):
    found = cutcard("check", saved(json.dumps(changed(number, changes))), "--json").json
    assert [finding["kind"] for finding in found["findings"]] == [kind]
    assert owed in (None, found["owed"])


def natural(currency, stake, payout):
    return {"participants.0.currency": currency, BETS: [bet("BJ_PlaySeat3", stake, payout)]}


@pytest.mark.parametrize(
    ("number", "changes"),
    [
        (4, {f"{BETS}.0.payout": 40, f"{BETS}.1.payout": 0}),
        (5, {f"{BETS}.0.payout": 0, f"{BETS}.1.payout": 20}),
        (6, {f"{BETS}.0.payout": 30, f"{BETS}.1.payout": 0}),
        (1, {f"{SEAT}.decisions": GONE, f"{SEAT}.newKey": {"a": 1}, "newKey": [1]}),
        (1, {f"{SEAT}.decisions.+": {"type": "AutoStand", "recordedAt": "soon"}}),
        (3, natural("EUR", 0.1 + 0.2, 0.7500000000000001)),
        (1, {f"{SEAT}.score": 19.0, "participants.0.playMode": "realMoney"}),
        (3, natural("EUR", "0.05", "0.12500")),
        (3, natural("JPY", 5, 12.5)),
        (3, natural("JPY", 100.0, 250)),
        (3, natural("KWD", 1.002, 2.505)),
        (3, natural("BTC", 2e-7, 5e-7)),
        (3, natural("VN2", 3e9, 7500000000.000001)),
    ],
)
def test_what_makes_no_difference_is_verified(cutcard, number, changes):
    found = cutcard("check", saved(json.dumps(changed(number, changes))), "--json").json
    assert found["verdict"] == "verified"


def test_a_settled_bet_without_its_payout_is_rejected(cutcard):
    checked = cutcard("check", saved(json.dumps(changed(1, {f"{BETS}.0.payout": GONE}))))
    assert (checked.status, "payout: is missing from the bet BJ_PlaySeat3" in checked.err) == (
        2,
        True,
    )


def places_in(value):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(inner, dict | list):
            yield from places_in(inner)


STRANGE = [GONE, None, "Novel", "", "\0\ud800", "x" * 300, 7, -1, 1e300, True, [], ["Z"], {"k": {}}]


def test_no_damage_to_a_game_crashes_or_loses_money_without_a_rejection():
    random, games = Random(1), []
    for number in range(1500):
        game = json.loads(json.dumps(random.choice([*sample_games(), shared_game()])))
        for _ in range(random.randint(1, 3)):
            parent, key = random.choice(list(places_in(game)))
            if (value := random.choice(STRANGE)) is GONE:
                del parent[key]
            else:
                parent[key] = value if value is None else json.loads(json.dumps(value))
        games.append(game | {"id": number + 1})
    items = items_of(saved("\n".join(map(json.dumps, games))))
    read = [item.record for item in items if isinstance(item, ReadRound)]
    assert (len(items), len(read) > 1000) == (len(games), True)
    for record in read:
        assert money_read(record) == money_in(games[int(record.round) - 1])


def test_no_strange_word_gives_a_finding(cutcard):
    games = []
    for game in sample_games():
        for parent, key in list(places_in(game)):
            if isinstance(word := parent[key], str) and key not in ("id", "startedAt"):
                parent[key] = "NOVEL"
                games.append(json.dumps(game | {"id": len(games) + 1}))
                parent[key] = word
    checked = cutcard("check", saved("\n".join(games)), "--ruleset", "evolution", "--json")
    assert len(checked.lines) == len(games)
    assert [line for line in checked.lines if line["findings"]] == []
