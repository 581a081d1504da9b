"""What all commands share, and the output of `replay`, `simulate` and `export`."""

import re
import socket
from pathlib import Path

import pytest

from domain.money import currency_named
from service.core.home import open_home
from service.play.tables import load_account
from tests.support.rounds import bet, box, hand, round_, win


@pytest.mark.parametrize(
    "command",
    ["verify", "balances", "rebuild", "export", "findings", "serve", "key", "checkpoint", "shoes"],
)
def test_a_command_that_only_reads_says_that_the_home_is_missing(cutcard, home, command):
    result = cutcard(command)
    assert (result.status, result.out, home.exists()) == (2, "", False)
    assert re.search("is missing|no journal in the PostgreSQL", result.err)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["check", "nowhere.jsonl"], "Cannot read nowhere.jsonl: no such file"),
        (["check", "."], "is a directory"),
        (["import", "history-1.jsonl", "nowhere.jsonl"], "Cannot read nowhere.jsonl"),
        (["check", "history-1.jsonl", "--ruleset", "six-box"], "Unknown ruleset 'six-box'"),
        (["rules", "six-box"], "Unknown ruleset 'six-box'"),
        (["replay", "r-404"], "Unknown round 'r-404'"),
        (["--home", "history-1.jsonl", "verify"], "has to be a folder"),
        (["--home", "history-1.jsonl/home", "import", "history-1.jsonl"], "Not a directory"),
        (["simulate", "--rounds", "1"], "not a sandbox"),
        (["verify", "--home", "x"], "--home goes before the command"),
        (["--json", "verify"], "--json goes after the command"),
        (["demo"], "not a sandbox"),
    ],
)
def test_a_wrong_call_gets_one_clear_line(cutcard, history, arguments, cause):
    cutcard("import", history(win()))
    result = cutcard(*arguments)
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert cause in result.err


@pytest.mark.sqlite
def test_a_journal_that_is_no_database_is_named(cutcard, home):
    home.mkdir()
    (home / "journal.db").write_text("not a database, and long enough to look like one" * 9)
    result = cutcard("balances")
    assert result.status == 2
    assert "journal.db: file is not a database" in result.err


@pytest.mark.sqlite
def test_the_home_comes_from_the_environment_and_may_have_any_name(cutcard, history, monkeypatch):
    monkeypatch.setenv("CUTCARD_HOME", "a b?#%20/home")
    cutcard("import", history(win()))
    files = {"journal.db", "views.db", "private.db", "signing.key", "verifier.key"}
    assert {path.name for path in Path("a b?#%20/home").iterdir()} == files


def test_a_closed_pipe_ends_the_command_quietly_and_not_as_a_finding(history, spawn):
    with spawn("check", history(win("a", paid=0), win("b", paid=0))) as command:
        command.stdout.close()
        assert (command.stderr.read(), command.wait()) == (b"", 141)


def test_a_port_in_use_is_named(cutcard, history):
    cutcard("import", history(win()))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = cutcard("serve", "--port", taken.getsockname()[1])
    assert result.status == 2
    assert "--port" in result.err


def test_replay_tells_the_round_with_running_totals_then_due_beside_paid(cutcard, history):
    hands = hand("8S 3D KH", "split double", 40, 20), hand("8H 9C", "stand", 0)
    split = box(*hands, pairs=bet(2, 12), insurance=bet(5, 0))
    cutcard("import", history(round_("AS 6H", split)))
    told = " ".join(cutcard("replay", "r").out.split())
    in_order = [
        "history-1.jsonl, line 1",
        "Box 1 gets 8H. 8S 8H = 16",
        "The pairs bet on box 1 is paid 12.00.",
        "Box 1 puts 5.00 on insurance.",
        "Box 1 splits.",
        "Box 1, hand 1 gets KH. 8S 3D KH = 21",
        "The dealer's hole card is 6H. AS 6H = soft 17",
        "hand 2 10.00 10.00 0.00 EUR 10.00 short",
        "Verdict: fault",
        "p is owed 10.00 EUR.",
    ]
    places = [told.index(words) for words in in_order]
    assert places == sorted(places)


@pytest.mark.parametrize("game", ["five-box", "chips"])
def test_simulated_rounds_verify_and_a_second_run_goes_on_from_the_first(cutcard, home, game):
    for seed in (1, 2):
        assert cutcard("simulate", "--rounds", 300, "--seed", seed, "--ruleset", game).status == 0
    verified = cutcard("verify", "--json").json
    assert (verified["rounds"], verified["verified"], verified["intact"]) == (600, 600, True)
    boxes = [box for written in cutcard("export").lines for box in written["boxes"]]
    assert any("insurance" in box for box in boxes)
    assert any(len(box["hands"]) > 1 for box in boxes)
    assert any("pairs" in box for box in boxes) == (game == "five-box")
    balances = cutcard("balances", "--json").lines
    assert [(row["book"], row["player"]) for row in balances] == [
        ("play", f"sim-{number}") for number in range(1, 5)
    ]
    with open_home(home) as opened:
        for projected in balances:
            account = load_account(
                opened, projected["player"], currency_named(projected["currency"])
            )
            assert account.currency.format(account.balance) == projected["balance"]


def test_the_seed_decides_the_cards(cutcard):
    def dealers(home, seed):
        cutcard("--home", home, "simulate", "--rounds", 9, "--seed", seed)
        return [written["dealer"] for written in cutcard("--home", home, "export").lines]

    assert dealers("a", 7) == dealers("b", 7) != dealers("c", 8)


def test_export_can_leave_play_money_out(cutcard, history):
    cutcard("simulate", "--rounds", 2)
    assert "sandbox" in cutcard("import", history(win())).err
    assert [len(cutcard("export", "--book", book).lines) for book in ("play", "real")] == [2, 1]
