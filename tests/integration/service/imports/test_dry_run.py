"""`import --dry-run` and `--rejects`."""

import json
from pathlib import Path

import pytest

from tests.support.rounds import OPEN, SETTLED, box, hand, round_, win
from tests.support.sample_files import typed
from tests.support.sheets import CLEAN, as_csv, as_xlsx, saved, statement, table


def test_a_dry_run_shows_how_the_file_was_read_and_makes_no_home(cutcard, home):
    file = saved(("March\n" + as_csv(table(), ";")).encode("cp1252"))
    result = cutcard("import", file, "--dry-run", "--timezone", "Europe/Malta")
    for words in (
        *(
            "separated by semicolons, Windows-1252",
            "line 2",
            "Europe/Malta",
            "Would record 2 rounds",
        ),
        *("box 1, Zoë: 8S 3D KH (split double) stake 2500.00 EUR, paid 5000.00", "1 with a fault"),
    ):
        assert words in result.out
    assert (result.status, home.exists()) == (1, False)


def test_a_dry_run_knows_what_the_home_holds_and_changes_none_of_it(cutcard, history):
    cutcard("import", history(win("a"), win("b"), OPEN))
    before = cutcard("checkpoint").out
    result = cutcard(
        "import", history(win("a"), win("b", paid=0), SETTLED, win("c")), "--dry-run"
    ).out
    assert "Would record 2 rounds in cutcard-data, with 1 duplicate, 1 conflict" in result
    assert "3 rounds: 2 verified, 1 with a fault" in result
    assert cutcard("checkpoint").out == before


def test_a_dry_run_of_a_statement_adds_it_up_and_judges_nothing(cutcard):
    result = cutcard("import", statement("1 bet 10", "2 bet 5", "3 deposit 7 -"), "--dry-run")
    assert ["bet", "2", "rows", "15.00", "EUR"] in [
        line.split() for line in result.out.splitlines()
    ]
    assert result.status == 0


@pytest.mark.parametrize(
    ("player", "is_personal"),
    [
        *(
            (player, True)
            for player in ("a.b@example.com", "First Last", "Last, First", "first.last", "É. Läst")
        ),
        *(
            (player, False)
            for player in ("p-17", "player", "Player 17", "0042", "9f1c2ab0", "user_name9")
        ),
    ],
)
def test_a_dry_run_warns_of_ids_that_look_personal(cutcard, history, player, is_personal):
    file = history(round_("TS 8H", box(hand("KH 5D"), player=player)))
    assert (
        "Nothing recorded can be removed" in cutcard("import", file, "--dry-run").err
    ) == is_personal


BROKEN = table(CLEAN.replace("8H 9C", "1H 9C").replace("Zoë", "=Zoë"))


@pytest.mark.parametrize(
    "save",
    [
        as_csv,
        lambda rows: as_csv(rows, ";"),
        lambda rows: as_xlsx(
            typed(rows),
            finish=lambda book: [setattr(cell, "data_type", "s") for cell in book.active["H"]],
        ),
    ],
)
def test_rejected_rows_are_saved_ready_to_mend_and_send_again(cutcard, save):
    cutcard("import", saved(save(BROKEN)), "--rejects", "first")
    cutcard("import", "first", "--rejects", "second")
    text = Path("second").read_text(encoding="utf-8")
    assert (text.count("\n"), text.count("rejected_because"), text.count("'=Zoë")) == (3, 1, 2)
    assert "line 3: cards: unknown card '1H'" in text
    mended = cutcard("import", saved(text.replace("1H 9C", "8H 9C")), "--rejects", "second")
    assert (mended.status, mended.err, Path("second").read_text()) == (0, "", "")
    assert cutcard("import", saved(CLEAN.replace("Zoë", "=Zoë")), "--json").json["duplicates"] == 2


def test_rejected_json_is_saved_too_and_each_layout_gets_a_file(cutcard, history):
    cut_off = json.dumps(win("b"))[:-1]
    array = saved(json.dumps([win("c", currency="EURO")], indent=1))
    files = history(win("a", currency="EURO"), cut_off, "junk"), array, statement("1 bet ?")
    assert "to bad-2.txt" in cutcard("import", *files, "--rejects", "bad.txt").err
    first, second, junk, third = Path("bad.txt").read_text().splitlines()
    assert "unknown currency" in json.loads(first)["rejected_because"]
    assert json.loads(junk)["text"] == "junk"
    mended = history(
        first.replace('"EURO"', '"EUR"'), second + "}", third.replace('"EURO"', '"EUR"')
    )
    again = cutcard("import", mended, "--json")
    assert (again.json["recorded"], again.err) == (3, "")
    assert Path("bad-2.txt").read_text().startswith("rejected_because,transaction")


def test_rejects_come_back_whole_under_the_same_encoding_option(cutcard):
    file = saved(as_csv(BROKEN).replace("=Zoë", "Dvořák").encode("cp1250"))
    cutcard("import", file, "--encoding", "cp1250", "--rejects", "bad")
    cutcard(
        "import", saved(Path("bad").read_bytes().replace(b"1H 9", b"8H 9")), "--encoding", "cp1250"
    )
    assert "Dvořák" in cutcard("balances").out


def test_a_dry_run_judges_its_rounds_beside_a_statement(cutcard, history):
    result = cutcard("import", history(win(paid=17)), statement("1 bet 10 x"), "--dry-run")
    assert (result.status, "no-round" in result.out, "1 with a fault" in result.out) == (
        1,
        False,
        True,
    )


@pytest.mark.parametrize("target", ["rounds", "cutcard-data/journal.db", "nowhere/bad"])
def test_rejects_overwrite_nothing_that_is_needed(cutcard, target):
    cutcard("import", saved(CLEAN, "rounds"))
    assert "Cannot write" in cutcard("import", "rounds", "--rejects", target).err
    assert cutcard("import", "rounds", "--json").json["duplicates"] == 2
