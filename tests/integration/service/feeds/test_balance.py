"""A statement's running balance."""

from random import Random

import pytest

from projections.feeds import balances
from tests.support.feeds import problems, state, with_balances
from tests.support.sheets import as_xlsx, at, import_counts, saved, table
from tests.support.slices import check_since, snapshot

DEPOSIT, BET, WIN, LAST = "d deposit 100 0 100", "1 bet 10 1 90", "2 win 25 2 115", "3 bet 5 3 110"


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([DEPOSIT, BET, WIN, LAST], "agrees"),
        ([LAST, WIN, BET, DEPOSIT], "agrees"),
        ([DEPOSIT, "2 win 25 1 115", BET], "agrees"),
        ([DEPOSIT, "2 win 10 1 100", BET, "3 bet 5 3 95"], "agrees"),
        (["2 win 10 1 100", BET, "3 bet 5 3 95"], "agrees"),
        (["d deposit 10 1 10", "1 bet 10 1 0", "2 win 20 2 20"], "agrees"),
        ([DEPOSIT, "1 bet 10 1 -", WIN], "agrees"),
        ([DEPOSIT, "1 bet 10 1 many", WIN], "agrees"),
        ([DEPOSIT, "b bonus 7 1 107", "1 bet 10 2 97"], "agrees"),
        ([DEPOSIT, WIN, LAST], "differs"),
        ([DEPOSIT, "1 bet 10 1 -", LAST], "differs"),
        (["0 bet 10 0 90", "1 bet 10 1 90", "2 win 10 1 100", "3 bet 5 3 95"], "differs"),
        ([DEPOSIT, "1 bet 120 1 -20"], "overdrawn"),
        ([DEPOSIT, "1 bet 120 1 -30"], "differs overdrawn"),
        (["1 bet 10 1 -"], ""),
        ([BET], ""),
    ],
)
def test_a_balance_follows_from_its_rows_in_any_order_of_equal_times(cutcard, rows, expected):
    cutcard("import", with_balances(*rows))
    assert state(cutcard, "balance") == expected


GIFT_IN_IT = "g bonus 7 5 107", "5 bet 10 6 97", "f bonus_expired 7 7 90"
GIFT_APART = "g bonus 7 5 100", "5 bet 10 6 90", "f bonus_expired 7 7 90"


@pytest.mark.parametrize(
    ("rows", "lost"),
    [
        (GIFT_IN_IT, []),
        (GIFT_APART, []),
        (["g bonus 7 5 -", "5 bet 10 6 97"], []),
        (["g bonus 7 5 -", "5 bet 10 6 90"], []),
        (["5 bet 10 5 97", "g bonus 7 5 107"], []),
        (["g bonus 7 5 -", "5 bet 10 6 80"], [("5", "-10.00")]),
        ([*GIFT_IN_IT, "h bonus 5 9 85"], [("h", "-10.00")]),
        ([*GIFT_APART, "h bonus 5 9 80"], [("h", "-10.00")]),
        ([*GIFT_APART, "h bonus 50 9 140"], [("h", "50.00")]),  # The deposit that it matched.
        ([*GIFT_IN_IT, "h bonus 50 9 90"], [("h", "-50.00")]),
    ],
)
def test_a_balance_may_hold_bonuses_or_not_and_a_lost_row_shows_either_way(cutcard, rows, lost):
    cutcard("import", with_balances(*rows[1:]), with_balances(DEPOSIT, rows[0]))
    assert problems(cutcard, "balance", "transaction", "difference") == lost
    assert state(cutcard, "balance") == ("differs" if lost else "agrees")


def test_the_check_says_how_it_took_the_bonuses(cutcard):
    cutcard("import", with_balances(DEPOSIT, *GIFT_IN_IT), "--source=a")
    cutcard("import", with_balances(DEPOSIT, *GIFT_APART), "--source=b")
    first, second = " ".join(cutcard("feeds").out.split()).split("running balance.")[1:]
    assert "hold bonus money" in first
    assert "leave out bonus money" in second


@pytest.mark.parametrize(
    "later", [([BET],), ([BET], "--extract"), ([DEPOSIT, BET, WIN, LAST],), ([BET, WIN],)]
)
def test_a_lost_row_is_named_until_it_comes(cutcard, home, later):
    cutcard("import", with_balances(DEPOSIT), with_balances(WIN, LAST))
    assert problems(cutcard, "balance", "player", "transaction", "difference") == [
        ("p", "2", "-10.00")
    ]
    before = snapshot(home)
    cutcard("import", file := with_balances(*later[0]), *later[1:])
    assert state(cutcard, "balance") == "agrees"
    check_since(home, before)
    cutcard("retract", file.name, "--reason", "x")
    assert state(cutcard, "balance") == "differs"
    assert cutcard("verify", "--json").json["intact"]


def test_an_extract_lacks_rows_on_purpose(cutcard):
    cutcard("import", with_balances(DEPOSIT), with_balances(BET))
    cutcard("import", with_balances(LAST, "9 bet 1 9 7"), "--extract")
    assert state(cutcard, "balance") == "agrees"


def test_rows_of_other_games_move_the_balance_too(cutcard):
    rows = f"{DEPOSIT} -", f"{BET} slots", f"{WIN} slots", f"{LAST} blackjack"
    file = with_balances(*rows, extra=",game")
    assert cutcard("import", file, "--game", "blackjack", "--json").json["skipped"] == 2
    assert state(cutcard, "balance") == "agrees"
    assert cutcard("import", file, "--game", "blackjack", "--json").json["imports"] == []


def test_a_row_with_a_bet_and_a_win_moves_it_by_both(cutcard):
    mapping = saved('[columns]\nwin = "won"\nbalance = "after"\n')
    rows = f"{at(1)},p,10,25,EUR,a,25\n{at(2)},p,30,40,EUR,b,35\n"
    cutcard(
        "import", saved(f"time,player,bet,won,currency,round,after\n{rows}"), "--mapping", mapping
    )
    assert problems(cutcard, "balance", "bet", "funds") == [("30.00", "25.00")]


def test_exactly_the_lost_rows_show_whatever_order_the_files_come_in(cutcard, monkeypatch):
    monkeypatch.setattr("service.imports.importer.ITEMS_PER_BATCH", 7)
    random, balance, rows = Random(3), 10_000, []
    for number in range(90):
        type_, amount = random.choice(("bet", "win")), random.randrange(1, 4)
        balance += amount if type_ == "win" else -amount
        rows.append(f"{number} {type_} {amount} {number} {balance}")
    kept = [row for number, row in enumerate(rows) if number not in (20, 61)]
    cutcard("import", *(with_balances(*part) for part in (kept[55:], kept[:30], kept[25:60][::-1])))
    assert problems(cutcard, "balance", "transaction") == [("21",), ("62",)]
    assert cutcard("verify", "--json").json["intact"]


@pytest.mark.parametrize("settled_at", [2, 3])
def test_an_open_row_counts_once_it_is_settled(cutcard, settled_at):
    mapping = saved('columns.win = "won"')
    for rows in (
        f"{at(1)},p,10,0,EUR,a,settled,90\n{at(2)},p,10,,EUR,b,open,80\n",
        f"{at(settled_at)},p,10,20,EUR,b,settled,100\n{at(4)},p,5,0,EUR,c,settled,95\n",
    ):
        file = saved(f"time,player,bet,won,currency,round,status,balance\n{rows}")
        cutcard("import", file, "--mapping", mapping)
    assert state(cutcard, "balance") == "agrees"


def test_balances_that_cannot_be_used_do_not_keep_the_rows_out(cutcard):
    header, row = table(with_balances(BET).read_text())
    closing = [["time", "player", "currency", "balance"], [at(9), "p", "EUR", "90"]]
    twice = [[*header, "balance"], [*row, "100"]]
    for number, content in enumerate([as_xlsx([header, [*row[:-1], "=100-10"]], closing), twice]):
        result = cutcard("import", saved(content), f"--source={number}", "--json")
        assert (import_counts(result), "balance" in result.err) == ([1, 0, 0, 0], True)
    assert state(cutcard, "balance") == ""


def test_an_earlier_statement_reaches_past_rows_that_state_no_balance(cutcard):
    cutcard("import", with_balances("1 bet 10 1 -", "2 bet 10 2 -", "3 bet 10 3 60"))
    cutcard("import", earlier := with_balances(DEPOSIT))
    assert problems(cutcard, "balance", "transaction", "expected") == [("3", "70.00")]
    cutcard("retract", earlier.name, "--reason", "x")
    assert problems(cutcard, "balance") == []
    assert cutcard("verify", "--json").json["intact"]


def test_a_backlog_that_comes_newest_first_writes_each_row_at_most_twice(cutcard, monkeypatch):
    written, write = [], balances._write
    monkeypatch.setattr(balances, "_write", lambda *x: written.extend(x[-1]) or write(*x))
    cutcard("import", *(with_balances(f"{n} deposit 1 {n} {n}") for n in range(10, 0, -1)))
    assert (state(cutcard, "balance"), len(written)) == ("agrees", 19)
