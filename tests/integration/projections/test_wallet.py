from decimal import Decimal
from itertools import permutations
from pathlib import Path
from random import Random

import pytest

from tests.support.rounds import bet, box, hand, round_, win
from tests.support.sheets import at, saved, statement

WIN = win(time=at(0))
VOID = round_("TS", hand("KH 5D", "", 10), status="void", reason="cut off", time=at(0))
OPEN = round_("TS", hand("KH QD", "", None), status="open", time=at(0))
PAID_UP = "1 bet 10", "2 win 20"


def found(cutcard):
    return [
        (x["round"], x["player"], x["kind"], x["owed"])
        for x in cutcard("reconcile", "--json").lines
    ]


def verdict(cutcard, name="r"):
    told = cutcard("replay", name, "--json").json
    return told["verdict"], "wallet" not in told["unchecked"]


@pytest.mark.parametrize(
    ("written", "rows", "owed", "words"),
    [
        (WIN, PAID_UP, None, ""),
        (WIN, ["1 bet 4", "2 bet 6", "3 win 15", "4 win 5"], None, ""),
        (WIN, [*PAID_UP, "3 bet 10"], "10.00", "a bet of 10.00 was taken twice"),
        (WIN, [*PAID_UP, "3 bet 10", "3 refund 10"], None, ""),
        (WIN, ["1 bet 10"], "20.00", "The round paid 20.00, and the wallet has no credit"),
        (
            WIN,
            ["1 bet 10", "2 win 17"],
            "3.00",
            "credited 17.00. The player's wallet is 3.00 EUR short",
        ),
        (WIN, [*PAID_UP, "3 win 20"], "-20.00", "20.00 EUR over"),
        (WIN, ["1 bet 10", "2 win 25", "3 adjustment -5"], None, ""),
        (
            VOID,
            ["1 bet 10"],
            "10.00",
            "The void round returned 10.00, and the wallet has no refund",
        ),
        (VOID, ["1 bet 10", "1 refund 10"], None, ""),
        (OPEN, ["1 bet 10"], None, ""),
        (OPEN, PAID_UP, "-20.00", "still open"),
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_the_wallet_is_held_against_the_round_in_either_order(
    cutcard, history, written, rows, owed, words, order
):
    for file in [history(written), statement(*rows)][::order]:
        cutcard("import", file)
    assert found(cutcard) == ([("r", "p", "amounts-differ", owed)] if owed else [])
    reconciled, replayed = cutcard("reconcile"), cutcard("replay", "r", "--json").json
    assert (reconciled.status, words in reconciled.out) == (bool(owed), True)
    assert [(x["kind"], x["owed"]) for x in replayed["findings"]] == [("wallet", owed)] * bool(owed)
    assert (replayed["owed"], "wallet" in replayed["unchecked"]) == ({}, False)


def test_what_the_wallet_owes_comes_on_top_of_what_the_referee_finds(cutcard, history):
    cutcard("import", history(win(paid=17)), statement("1 bet 10", "2 win 15"))
    assert cutcard("replay", "r", "--json").json["owed"] == {"p": "3.00"}
    assert found(cutcard) == [("r", "p", "amounts-differ", "2.00")]
    told = [line.split() for line in cutcard("verify").out.splitlines()]
    assert told.index(["p", "3.00", "0.00"]) < told.index(["p", "2.00", "0.00"])


def test_every_box_and_side_bet_of_a_player_counts(cutcard, history):
    first = box(hand("KH KD", paid=20), pairs=bet(2, 22), other_bets=[bet(1, 0, name="x")])
    boxes = first, box(hand("KS 5D"), number=2), box(hand("KC 5H"), number=3, player="q")
    rows = "1 bet 23", "2 win 42", "3 bet 10 r q"
    cutcard("import", history(round_("TS 8H", *boxes)), statement(*rows))
    assert found(cutcard) == []


def test_a_finding_keeps_its_id_until_a_later_statement_makes_it_good(cutcard, history):
    assert cutcard("import", history(WIN), statement("1 bet 10")).status == 1
    before = cutcard("findings", "--json").json
    cutcard("import", statement("2 win 15 r p 2000"))
    after = cutcard("findings", "--json").json
    assert (after["id"], after["owed"]) == (before["id"], "5.00")
    assert cutcard("import", statement("3 adjustment 5 r p 4000")).status == 0
    assert (verdict(cutcard), cutcard("verify").status) == (("verified", True), 0)


def test_rows_for_a_round_or_player_that_nobody_recorded(cutcard, history):
    assert cutcard("import", statement(*PAID_UP, "3 bet 7 r q")).status == 1
    lines = cutcard("reconcile", "--json").lines
    assert [(x["kind"], x["owed"], x["unmatched"]) for x in lines] == [
        ("no-round", None, "10.00"),
        ("no-round", None, "-7.00"),
    ]
    assert [x["id"] for x in cutcard("findings", "--json").lines] == [x["id"] for x in lines]
    assert cutcard("verify").status == 1
    cutcard("import", history(WIN))
    assert found(cutcard) == [("r", "q", "no-round", None)]


def test_only_a_round_in_the_time_that_statements_cover_is_missing_from_them(cutcard, history):
    minutes = {"before": 5, "first": 10, "missed": 15, "last": 20, "between": 25, "again": 30}
    files = [
        history(*(win(name, time=at(minute)) for name, minute in minutes.items()), win("undated")),
        statement("1 bet 10 first p 10", "2 win 20 first p 10", "3 deposit 5 - p 20"),
        statement("4 bet 10 again p 30", "5 win 20 again p 30"),
    ]
    for number, order in enumerate(permutations(files)):
        cutcard("--home", number, "import", *order)
        lines = cutcard("--home", number, "reconcile", "--json")
        assert [(x["round"], x["kind"], x["owed"]) for x in lines.lines] == [
            ("missed", "no-transactions", "10.00"),
            ("last", "no-transactions", "10.00"),
        ]
        assert "3 rounds could not be compared" in lines.err


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (["1 deposit 5 - p 0", "2 withdrawal 5 - p 9"], []),
        (["1 bet 10 a p 0", "2 win 20 a p 9"], ["--extract"]),
        (["1 bet 10 a p 0", "2 win 20 a p 9"], ["--source", "other"]),
    ],
)
def test_a_statement_that_cannot_tell_accuses_no_round(cutcard, history, rows, options):
    cutcard("import", history(win("a"), win(time=at(5))))
    cutcard("import", statement(*rows), *options)
    assert verdict(cutcard) == ("verified", False)


def test_a_round_is_checked_only_when_all_its_players_are(cutcard, history):
    two = round_("TS 8H", box(hand("KH QD", paid=20)), box(hand("KH 5D"), number=2, player="q"))
    cutcard("import", history(two), statement(*PAID_UP))
    assert verdict(cutcard) == ("verified", False)


def test_another_currency_never_makes_up_for_one(cutcard, history):
    cutcard("import", history(WIN | {"currency": "USD"}), statement(*PAID_UP))
    assert found(cutcard) == [("r", "p", "amounts-differ", None)]


def test_play_money_never_meets_a_wallet(cutcard):
    cutcard("simulate", "--rounds", 1, "--seed", 1)
    cutcard("import", statement("1 bet 10 t1-1 sim-1"), "--source", "cutcard")
    assert cutcard("replay", "t1-1").status == 0


def test_only_deposits_and_withdrawals_move_the_balance_and_only_once(cutcard, history):
    file = statement("d deposit 100 -", *PAID_UP, "w withdrawal 30 - p 60", "d deposit 100 -")
    assert cutcard("import", history(WIN), file, "--json").json["recorded"] == 5
    size = cutcard("checkpoint").out
    assert cutcard("import", file, "--json").json["duplicates"] == 5
    assert cutcard("checkpoint").out == size
    assert cutcard("balances", "--json").json["balance"] == "80.00"
    assert cutcard("balances", "--json", "--as-of", at(59)).json["balance"] == "110.00"
    assert "blackjack, and the deposits and withdrawals" in cutcard("balances").out


@pytest.mark.parametrize("row", ["2 win 25", "2 win 20 other", "d deposit 99 -"])
def test_a_row_that_comes_again_with_other_content_is_a_conflict(cutcard, history, row):
    cutcard("import", history(WIN), statement("d deposit 100 -", *PAID_UP))
    again = cutcard("import", statement(row, row), "--json")
    assert (again.json["conflicts"], again.json["duplicates"], again.status) == (1, 1, 1)
    assert cutcard("findings", "--json").json["kind"] == "conflict"
    assert (found(cutcard), cutcard("reconcile").status) == ([], 1)
    assert cutcard("balances", "--json").json["balance"] == "110.00"


GAMES = (
    "d deposit 50 - p 0 -",
    "1 bet 10 r p 0 BlackJack",
    "2 win 20 r p 0 blackjack",
    "3 spin ? s p 9 Slots",
)


def test_the_rows_of_other_games_are_skipped_unread(cutcard, history):
    cutcard("import", history(WIN, win("missed", time=at(5))))
    counts = cutcard(
        "import", statement(*GAMES, extra=",game"), "--game", "blackjack", "--json"
    ).json
    assert (counts["recorded"], counts["skipped"], counts["rejected"]) == (3, 1, 0)
    assert found(cutcard) == [("missed", "p", "no-transactions", "10.00")]


def test_a_row_with_no_game_goes_with_the_rest_of_its_round(cutcard, history):
    rows = "2 win 20 r p 0 -", "1 bet 10 r p 0 bj", "3 win 5 s p 0 -", "4 bet 5 t p 0 BJ-VIP"
    told = cutcard("import", history(WIN), statement(*rows, extra=",game"), "--game", "bj")
    assert "skipped: none, BJ-VIP" in told.out
    assert "line 4: a row with no game is skipped" in told.err
    assert (found(cutcard), verdict(cutcard)) == ([], ("verified", True))


def test_a_row_that_its_own_statement_repeats_is_warned_of(cutcard):
    assert (
        "line 3: a transaction comes twice" in cutcard("import", statement(*["1 bet 10"] * 2)).err
    )


def test_a_game_that_is_not_picked_or_not_there_is_said(cutcard, home):
    file = statement(*GAMES, extra=",game")
    assert "Its games are: BlackJack, Slots" in cutcard("import", file, "--game", "21").err
    assert "no row is of the game 21" in cutcard("import", statement(*PAID_UP), "--game", "21").err
    assert not home.exists()
    assert "--game picks ours" in cutcard("import", file, "--dry-run").err


def test_sources_that_do_not_fit_are_warned_of(cutcard, history):
    cutcard("import", history(WIN), "--source", "acme")
    file = statement("d deposit 5 -", *PAID_UP)
    assert "needs the same --source" in cutcard("import", file).err
    assert "count them twice" in cutcard("import", file, "--source", "acme").err


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("2 win 2O", "amount: '2O' is not an amount"),
        ("2 win -20", "only an adjustment or a bonus has a sign"),
        ("2 prize 20", "type: must be one of"),
        ("- win 20", "transaction: is missing"),
        ("2 win 20,00", "8 cells, for 7 columns"),
    ],
)
def test_a_round_is_not_judged_on_the_rest_of_its_rows(cutcard, history, row, cause):
    cutcard("import", history(WIN))
    file = statement("1 bet 10", row)
    for _ in range(2):
        assert cause in cutcard("import", file).err
        assert (found(cutcard), verdict(cutcard)) == ([], ("verified", False))
    assert "1 round with a row that was rejected" in cutcard("reconcile").out
    cutcard("import", statement("2 win 17"))
    assert found(cutcard) == [("r", "p", "amounts-differ", "3.00")]


def test_only_the_row_itself_mends_a_rejected_one(cutcard, history):
    cutcard("import", history(WIN), statement("1 bet 10", "3 bet 10,00", "4 bet 1,00"))
    for row in "2 win 20", "3 bet 10":
        cutcard("import", statement(row))
        assert verdict(cutcard) == ("verified", False)
    cutcard("import", statement("4 bet 1"))
    cutcard("import", statement("3 bet 10,00"))
    assert found(cutcard) == [("r", "p", "amounts-differ", "11.00")]


def test_a_row_whose_type_was_wrong_is_known_by_its_id_and_time(cutcard, history):
    cutcard("import", history(WIN), statement(*PAID_UP, "3 win -5"), statement("2 payout 20"))
    cutcard("import", statement("3 refund 1 r p 9"))
    assert verdict(cutcard) == ("verified", False)
    cutcard("import", statement("3 adjustment -5"))
    assert found(cutcard) == [("r", "p", "amounts-differ", "4.00")]


def test_a_statement_covers_its_time_whatever_becomes_of_another(cutcard, history):
    wrong, right = (statement(f"{n} bet 0 a p {n}", f"{n} win 0 a p {9 - n}") for n in (1, 2))
    cutcard("import", history(win(time=at(5))), wrong, right)
    cutcard("retract", wrong, "--reason", "why")
    assert verdict(cutcard) == ("fault", True)


def test_a_file_of_rejects_covers_no_time(cutcard, history):
    files = statement("1 deposit 5 - p 0", "2 bet ? a p 0"), statement("3 bet ? b p 9")
    cutcard("import", history(win(time=at(5))), *files, "--rejects", "rejects")
    mended = cutcard("import", saved(Path("rejects").read_text().replace(",?,", ",10,")))
    assert "Recorded 2 wallet rows" in mended.out
    assert verdict(cutcard) == ("verified", False)


def test_a_statement_that_repeated_a_retracted_one_accuses_no_round(cutcard, history):
    first, both = statement(*PAID_UP), statement(*PAID_UP, "3 deposit 5 - p 9")
    cutcard("import", history(WIN), first, both)
    cutcard("retract", first, "--reason", "why")
    assert verdict(cutcard) == ("verified", False)
    cutcard("import", both)
    assert verdict(cutcard) == ("verified", True)


def test_a_statement_with_no_readable_row_leaves_only_its_receipt(cutcard):
    assert (
        "round: is missing, and a bet" in cutcard("import", statement("1 bet ?", "2 bet 1 -")).err
    )
    assert cutcard("checkpoint", "--json").json["size"] == 1
    assert cutcard("feeds", "--json").json["state"] == "open"


def test_with_no_statement_nothing_is_said_to_agree(cutcard, history):
    cutcard("import", history(WIN))
    assert "nothing was checked" in cutcard("reconcile").out
    assert "is a wallet statement" in cutcard("check", statement(*PAID_UP)).err


def test_a_hundred_planted_errors_among_many_batches_of_rounds(cutcard, monkeypatch):
    for size, smaller in {
        "service.imports.importer.ITEMS_PER_BATCH": 250,
        "projections.runner.views.EVENTS_PER_BATCH": 1000,
        "projections.db.worklist.ROWS_PER_CHUNK": 50,
        "projections.db.bulk._KEYS_PER_QUERY": 100,
        "journal.reader._STREAMS_PER_QUERY": 100,
    }.items():
        monkeypatch.setattr(size, smaller)
    random = Random(4)
    planted = dict(zip(random.sample(range(1, 999), 100), range(100), strict=True))
    rounds = ["round,time,ruleset,currency,dealer,box,player,bet,cards,stake,paid,status,reason"]
    rows, expected = [], set()
    for n in range(1000):
        error = planted[n] % 7 if n in planted else None
        name, player, stake = f"r{n}", f"p{n % 97}", Decimal(random.randrange(100, 9999)) / 100
        outcomes = [("K Q", 2 * stake, ","), ("K 5", stake, "void,lost"), ("K 7", 0, ",")]
        cards, paid, status = outcomes[{1: 0, 2: 0, 3: 1, 6: 0}.get(error, random.randrange(3))]
        if error != 5:
            played = f"{player},{stake},{cards},{stake},{paid}"
            rounds.append(f"{name},{at(n)},five-box,EUR,T 8,1,{played},{status}")
        debit, credit = ("bet", stake), ("refund" if "void" in status else "win", paid)
        moved, kind, owed = {
            None: ([debit, credit], None, None),
            0: ([debit, debit, credit], "amounts-differ", stake),
            1: ([debit], "amounts-differ", paid),
            2: ([debit, ("win", paid - Decimal("0.01"))], "amounts-differ", Decimal("0.01")),
            3: ([debit], "amounts-differ", stake),
            4: ([], "no-transactions", paid - stake),
            5: ([debit, credit], "no-round", None),
            6: ([debit, credit, credit], "amounts-differ", -paid),
        }[error]
        rows += [
            f"{n}-{i} {x} {amount} {name} {player} {n}"
            for i, (x, amount) in enumerate(moved)
            if amount
        ]
        if kind:
            expected.add((name, player, kind, None if owed is None else f"{owed:.2f}"))
    random.shuffle(rows)
    cutcard("import", statement(*rows[:800]), saved("\n".join(rounds)), statement(*rows[800:]))
    assert len(expected) == 100
    assert sorted(found(cutcard)) == sorted(expected)
