import csv
from pathlib import Path

import pytest

from tests.support.hands_csv import HEADER, HONEST, RULES, row
from tests.support.rounds import outcome


@pytest.fixture
def run(cutcard):
    Path("rules.toml").write_text(RULES)

    def call(command, *rows):
        Path("hands.txt").write_text("\n".join([HEADER, *rows]))
        return cutcard(command, "hands.txt", "--ruleset", "rules.toml", "--json")

    return call


def test_honest_rows_verify_and_their_wins_are_the_balance(run, cutcard):
    rows = [row(*played, left=300 - 9 * number) for number, played in enumerate(HONEST)]
    assert (
        run("import", *rows).json["recorded"] == cutcard("verify", "--json").json["verified"] == 8
    )
    balance = cutcard("balances", "--json").json
    assert (balance["player"], balance["currency"], balance["balance"]) == ("player", "XXX", "4.50")
    assert cutcard("replay", "4-300", "--json").json["unchecked"][:2] == ["ranks", "suits"]


def test_an_export_of_them_is_the_same_rounds(run, cutcard, history):
    run("import", *(row(*played, left=number) for number, played in enumerate(HONEST)))
    exported = history(*cutcard("export").lines)
    assert cutcard("import", exported, "--json").json["duplicates"] == 8
    assert cutcard("check", exported).status == 0


@pytest.mark.parametrize("played", HONEST)
def test_a_win_that_is_short_is_owed_even_if_it_loses_more_than_the_stake(run, played):
    verdict = run("check", row(*played[:3], played[3] - 1)).json
    assert verdict["findings"][0]["kind"] == "payout"
    assert outcome(verdict)[1] == {"player": "1.00"}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[9, 8]", "[9, 12]", "dealer_final[1]: unknown card 12"),
        ("[9, 8]", "__import__", "dealer_final: '__import__' is not a list"),
        ("'S'", "'S', 'I'", "actions_taken: I or N"),
        ("['S']", "['S'], []", "actions_taken: needs one list for each hand"),
        (",0,0,1", ",0,0,1.0005", "win: 1.0005 is finer than XXX"),
        (",0,0,1", ",0,0", "win: is missing"),
        (",0,0,1", ",0,0,1,5", "the row has 13 cells"),
        ("300,9", "300,8", "dealer_up: is not the first card"),
        ('"[10, 9]"', '"[10, 8]"', "initial_hand: is not how player_final starts"),
    ],
)
def test_an_unreadable_row_is_rejected_by_line_and_column(run, old, new, cause):
    good = row([9, 8], [[10, 9]], [["S"]], 1)
    result = run("check", good.replace(old, new), good)
    assert f"line 2: {cause}" in result.err
    assert (result.json["verdict"], result.status) == ("verified", 2)


def test_the_format_names_no_rules_so_they_must_be_given(run, cutcard):
    run("check", row(*HONEST[0]))
    refused = cutcard("check", "hands.txt")
    assert (refused.status, refused.err.count("\n")) == (2, 1)
    assert "--ruleset" in refused.err


@pytest.mark.parametrize("delimiter", ";\t")
def test_a_spreadsheets_delimiters_and_empty_rows_make_no_difference(run, cutcard, delimiter):
    clean = run("check", row(*HONEST[1]))
    with Path("saved.csv").open("w", newline="") as file:
        rows = [*csv.reader([HEADER.upper(), row(*HONEST[1])]), [""] * 12]
        csv.writer(file, delimiter=delimiter).writerows(rows)
    assert cutcard("check", "saved.csv", "--ruleset", "rules.toml", "--json") == clean
