"""Evolution's game history: its forms, its rules, and the wallet."""

import json
from pathlib import Path
from random import Random

import pytest

from tests.support.evolution import (
    SAMPLE,
    bet,
    envelope,
    flattened,
    hand,
    sample_game,
    sample_games,
    shared_game,
)
from tests.support.sheets import saved

AS_INVENTED = ["verified"] * 7 + ["unverifiable"]
ROULETTE = {"id": "r", "gameType": "roulette", "participants": [{"bets": [bet("ROU_1", 1, 0)]}]}
FREE_BET = """
extends = "evolution"
shared_hand = true
dealer_22 = "pushes"
free_bets = { double = "9-11", split = "all-but-tens" }
"""


def stream(values, between="", **layout):
    return between.join(json.dumps(value, **layout) for value in values)


def shuffled(rows):
    Random(1).shuffle(rows)
    return rows


def verdicts(checked):
    return [line["verdict"] for line in sorted(checked.lines, key=lambda line: line["round"])]


def file_of(*games):
    return saved(stream(games, "\n"))


FORMS = {
    "envelope": lambda games: json.dumps(envelope(games)),
    "envelope with its keys in order": lambda games: json.dumps(envelope(games), sort_keys=True),
    "envelopes": lambda games: stream([envelope(games[:3]), envelope([]), envelope(games[3:])]),
    "games under data": lambda games: stream([{"uuid": "u", "data": game} for game in games]),
    "stream": stream,
    "stream in lines": lambda games: stream(games, "\n"),
    "streams that were joined": lambda games: stream(games[:1]) + "\n" + stream(games[1:]),
    "indented stream": lambda games: stream(games, indent=2),
    "array": json.dumps,
    "flattened array": lambda games: json.dumps(shuffled(flattened(games)), indent=1),
    "flattened lines": lambda games: stream(shuffled(flattened(games)), "\n"),
    "flattened twice": lambda games: stream(flattened(games) * 2),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_verdicts_and_names_what_it_skips(cutcard, form):
    roulette = sample_game(1) | ROULETTE | {"result": {}}
    roulette["participants"] = [{"playerId": "p", "bets": [bet("ROU_1", 1, 0)]}]
    checked = cutcard("check", saved(FORMS[form]([roulette, *sample_games()])), "--json")
    assert (verdicts(checked), checked.status) == (AS_INVENTED, 0)
    assert "they are not blackjack: roulette (" in checked.err
    assert ("read as XXX" in checked.err) == form.startswith("flattened")


@pytest.mark.parametrize("indent", [None, 4])
def test_a_lone_game_is_read(cutcard, indent):
    found = cutcard("check", saved(json.dumps(sample_game(5), indent=indent)), "--json").json
    assert (found["source"], found["verdict"]) == ("evolution", "verified")


@pytest.mark.parametrize("days", [[], [{"date": "2026-01-01", "games": []}]])
def test_a_history_without_games_is_no_error(cutcard, days):
    assert cutcard("check", saved(json.dumps(envelope([]) | {"data": days}))).status == 0


def test_a_stream_that_is_cut_off_keeps_the_games_before(cutcard):
    checked = cutcard("check", saved(stream(sample_games())[:-50]), "--json")
    assert (verdicts(checked), checked.status) == (AS_INVENTED[:7], 2)
    assert "line 1, item 8: broken JSON" in checked.err


def test_the_money_is_recorded_and_personal_data_is_not(cutcard):
    cutcard("import", SAMPLE)
    exported = cutcard("export").out
    for personal in "Example", "Windows", "esktop", "/api/", "exampleplayer", "8c8d357b":
        assert personal not in exported
    seats = json.loads(exported.splitlines()[6])["boxes"]
    assert [seat.get("player") for seat in seats] == ["player-ada", None]
    behind = [(each["currency"], each["hands"]) for seat in seats for each in seat["behind"]]
    assert behind == [("SEK", [{"stake": "50.00", "paid": paid}]) for paid in ("100.00", "0.00")]


def test_a_damaged_bet_rejects_its_whole_game_which_can_be_mended(cutcard):
    rows = shuffled(flattened(sample_games()))
    next(row for row in rows if row["code"] == "BJ_InsuranceSeat4")["stake"] = "ten"
    first = cutcard("import", file_of(*rows), "--rejects", "rejects", "--json")
    assert (first.json["recorded"], first.json["rejected"]) == (7, 1)
    assert "stake: 'ten' is not an amount" in first.err
    mended = saved(Path("rejects").read_text().replace('"ten"', "10"))
    assert cutcard("import", mended, "--json").json["recorded"] == 1
    again = cutcard("import", file_of(*flattened(sample_games())), "--json").json
    assert (again["duplicates"], again["conflicts"]) == (8, 0)


def test_the_rows_of_one_game_have_a_limit(cutcard, monkeypatch):
    monkeypatch.setattr("importers.suppliers.evolution.flattened.MAX_ROUND_LENGTH", 1000)
    checked = cutcard("check", file_of(*flattened([sample_game(4), sample_game(7)])[1:]), "--json")
    assert checked.err.count("the rows of its game are longer than the limit") == 3
    assert len(checked.lines) == 1


def test_a_flattened_game_with_its_currency_is_a_duplicate(cutcard):
    in_euros = [sample_game(number) for number in (1, 3, 4, 5, 6, 8)]
    cutcard("import", file_of(*in_euros))
    again = cutcard("import", file_of(*flattened(in_euros)), "--currency", "eur", "--json").json
    assert (again["duplicates"], again["conflicts"]) == (6, 0)


@pytest.mark.parametrize("order", [1, -1])
def test_a_flattened_shared_hand_has_no_cards_to_disagree_on(cutcard, order):
    game = shared_game()
    game["participants"][0]["hands"]["hand2"] = hand("5S 2C")
    first, second = [file_of(game), file_of(*flattened([game]))][::order]
    cutcard("import", first, "--currency=EUR")
    assert cutcard("import", second, "--currency=EUR", "--json").json["duplicates"] == 1
    more = file_of(*flattened([shared_game(players=3)]))
    assert cutcard("import", more, "--currency=EUR", "--json").json["recorded"] == 1
    game["participants"][1]["bets"][0]["payout"] = 21
    other = file_of(*flattened([game]))
    assert cutcard("import", other, "--currency=EUR", "--json").json["conflicts"] == 1


@pytest.mark.parametrize("game", [sample_game(2), sample_game(7), shared_game()])
def test_two_casinos_files_make_one_round(cutcard, game):
    for participant in game["participants"]:
        part = file_of(game | {"participants": [participant]})
        assert cutcard("import", part, "--json").json["recorded"] == 1
    assert cutcard("import", file_of(game), "--json").json["duplicates"] == 1
    assert cutcard("findings", "--json").lines == []


def test_a_rule_that_varies_is_a_fault_only_under_rules_that_were_given(cutcard):
    game = sample_game(3)
    game["participants"][0]["bets"][0]["payout"] = 33
    assumed = cutcard("check", file_of(game), "--json").json
    assert (assumed["verdict"], assumed["findings"]) == ("unverifiable", [])
    assert [reason["word"] for reason in assumed["reasons"]] == ['blackjack_pays = "6:5"']
    schedule = saved('[[schedule]]\ntable = "exampletable0001"\nruleset = "evolution"', "s.toml")
    for rules in "evolution", schedule:
        given = cutcard("check", file_of(game), "--ruleset", rules, "--json").json
        assert given["owed"] == {"player-ada": "4.50"}


def other_games():
    types = "lightningscalablebj", "scalableblackjack", "powerscalableblackjack", "freebet", "newbj"
    games = [*map(shared_game, types), sample_game(1) | {"id": "rng", "gameType": "rng-blackjack"}]
    for game in games:
        game["participants"][0]["bets"][0]["payout"] = 77
        game["table"] = {"id": game["id"]}
    return games


@pytest.mark.parametrize("rules", [None, "evolution", 'table = "t-1"', "start = 2020-01-01"])
def test_other_games_are_not_judged_by_the_rules_of_the_seven_seats(cutcard, rules):
    if rules and "=" in rules:
        rules = saved(f'[[schedule]]\n{rules}\nruleset = "evolution"', "s.toml")
    option = ["--ruleset", rules] if rules else []
    checked = cutcard("check", file_of(*other_games()), *option, "--json")
    assert (verdicts(checked), checked.status) == (["unverifiable"] * 6, 0)
    assert all(line["reasons"][0]["word"].startswith(line["round"]) for line in checked.lines)
    assert ("--ruleset does not describe every game" in checked.err) == bool(rules)


def test_rules_are_used_for_the_game_that_they_describe(cutcard):
    file = file_of(*other_games(), sample_game(7))

    def judged(rules):
        lines = cutcard("check", file, "--ruleset", rules, "--json").lines
        return {line["round"][:4]: line["verdict"] for line in lines if not line["reasons"]}

    assert judged(saved(FREE_BET, "free.toml")) == {"free": "fault", "e000": "verified"}
    entries = '{table = "rng", ruleset = "evolution"}, {ruleset = "free.toml"}'
    by_table = judged(saved(f"schedule = [{entries}]", "s.toml"))
    assert by_table == {"free": "fault", "rng": "fault", "e000": "verified"}


def test_a_hand_that_leaves_the_common_row_is_no_finding(cutcard):
    game = shared_game("freebet", players=4)
    game["participants"][1]["hands"]["hand1"]["cards"][2] = "7D"
    found = cutcard("check", file_of(game), "--ruleset", saved(FREE_BET, "f.toml"), "--json").json
    assert (found["findings"], found["reasons"][0]["word"]) == ([], "dealtToPlayer")


def test_an_export_is_judged_as_the_history_was(cutcard):
    file = file_of(*sample_games(), *other_games())
    cutcard("import", file)
    cutcard("export", "--output", "out")
    assert cutcard("check", "out", "--json").lines == cutcard("check", file, "--json").lines


def test_a_game_may_have_5000_players(cutcard):
    indented = json.dumps(envelope([shared_game(players=5000)]), indent=4)
    assert cutcard("import", saved(indented), "--json").json["recorded"] == 1
    cutcard("export", "--output", "out")
    line = json.loads(Path("out").read_text())
    assert len(line["boxes"]) == 5000
    spaced_out = saved(json.dumps(line, separators=(", " + " " * 20, ": ")))
    assert cutcard("import", spaced_out, "--json").json["duplicates"] == 1


def statement(games, short_by=0):
    """A debit for each bet and a credit for each that paid, under the player's id for the game."""
    rows = ["transaction,time,player,type,amount,currency,round,source"]
    for game in games:
        for player in game["participants"]:
            for each in player["bets"]:
                for type_, amount in ("bet", each["stake"] + short_by), ("win", each["payout"]):
                    cells = len(rows), game["settledAt"], player["playerId"], type_, amount
                    rest = player["currency"], player["playerGameId"], "evolution"
                    rows += [",".join(map(str, cells + rest))] * bool(amount)
    return saved("\n".join(rows))


@pytest.mark.parametrize("form", ["envelope", "flattened lines"])
def test_a_statement_reconciles_whether_or_not_the_rounds_name_a_currency(cutcard, form):
    games = sample_games()
    cutcard("import", saved(FORMS[form](games)))
    assert cutcard("import", statement(games)).status == 0
    assert "wallet" not in cutcard("replay", games[1]["id"], "--json").json["unchecked"]
    assert cutcard("findings", "--json").lines == []


def test_a_statement_may_come_before_a_game_that_has_only_some_of_its_players(cutcard):
    game = sample_game(2)
    cutcard("import", statement([game]))
    first, second = game["participants"]
    assert cutcard("import", file_of(game | {"participants": [first]})).err == ""
    assert [found["player"] for found in cutcard("findings", "--json").lines] == [
        second["playerId"]
    ]
    cutcard("import", file_of(game))
    assert cutcard("findings", "--json").lines == []
    assert cutcard("verify").status == 0


def test_a_wallet_that_took_too_much_is_found_without_a_currency_too(cutcard):
    games = [sample_game(1)]
    cutcard("import", file_of(*flattened(games)))
    cutcard("import", statement(games, short_by=3))
    assert "wallet is 3.00 XXX short" in cutcard("findings", "--json").json["message"]
