from itertools import permutations
from pathlib import Path

import pytest

from tests.support.manual import example
from tests.support.rounds import box, hand, round_, win
from tests.support.sheets import as_xlsx, at, import_counts, saved

MAPPING = 'columns.win = "win"\nconstants.currency = "EUR"\n'
WITH_STATUS = "round,player,time,bet,win,status"


def lost(name, minute):
    return round_("TS 8H", hand("KH 7D"), id=name, time=at(minute))


@pytest.fixture
def imported(cutcard):
    """Import rows, in which @5 is the time of minute 5."""

    def run(*rows, header="round,player,time,bet,win", mapping="", options=("--json",)):
        cells = [
            [at(int(cell[1:])) if cell.startswith("@") else cell for cell in row.split(",")]
            for row in (header, *rows)
        ]
        text = "".join(",".join(row) + "\n" for row in cells)
        return cutcard("import", saved(text), "--mapping", saved(mapping + MAPPING), *options)

    return run


def findings(cutcard):
    return [(x["round"], x["rule"], x["owed"]) for x in cutcard("findings", "--json").lines]


def is_compared(cutcard, name="r"):
    return "wallet" not in cutcard("replay", name, "--json").json["unchecked"]


@pytest.mark.parametrize("form", ["csv", "xlsx", "joined"])
def test_the_manuals_feed_reconciles(cutcard, history, form):
    feed = example("docs/mappings.md", "csv", 1)
    lines = feed.splitlines(keepends=True)
    content = {
        "csv": feed,
        "xlsx": as_xlsx([line.strip().split(",") for line in lines]),
        "joined": "".join([*lines[:3], "timepoint=1772396200000\n", lines[1], *lines[3:]]),
    }[form]
    played = [("7001", "KH QD", 20, 15), ("7002", "KH 7D", 0, 17), ("7003", "KH QD", 20, 17)]
    rounds = [
        round_("TS 8H", box(hand(cards, paid=paid), player="p-17"), id=name, time=at(1200 + minute))
        for name, cards, paid, minute in played
    ]
    cutcard("import", history(*rounds))
    mapping = saved(example("docs/mappings.md", "toml", 4))
    result = cutcard("import", saved(content), "--mapping", mapping, "--game", "bj-1", "--json")
    assert (import_counts(result), result.json["skipped"]) == ([4, 0, 0, 0], 2)
    assert findings(cutcard) == []
    assert [is_compared(cutcard, name) for name, *_ in played] == [True, True, False]


@pytest.mark.parametrize("nothing", ["0", "0.00", "", "-", "null"])
def test_a_lost_round_needs_no_win(cutcard, history, imported, nothing):
    cutcard("import", history(lost("r", 0), win("unpaid", time=at(0))))
    result = imported(f"r,p,@0,10,{nothing}", f"unpaid,p,@0,10,{nothing}")
    assert import_counts(result) == [2, 0, 0, 0]
    assert (findings(cutcard), is_compared(cutcard)) == (
        [("unpaid", "amounts-differ", "20.00")],
        True,
    )


@pytest.mark.parametrize(
    ("rows", "header", "mapping"),
    [
        (["r,p,@0,10,20"], "", ""),
        (["r,p,@0,10,", "r,p,@1,,20"], "", ""),
        (["r,p,@0,10,0.00", "r,p,@1,0.00,20"], "", ""),
        (["r,p,@0,4,0,a", "r,p,@0,6,0,b", "r,p,@1,0,20,a"], ",transaction", ""),
        (["r,p,@0,5,10,1", "r,p,@0,5,10,2"], ",box", 'columns.transaction = ["round", "box"]\n'),
        (["r,p,@0,-10,20"], "", "signed = true\n"),
        (["r,p,@0,1000,2000"], "", "minor_units = true\n"),
        (["r,p,@0,10,10"], "", 'payout = "net"\n'),
    ],
)
def test_each_way_to_write_a_bet_and_its_win(cutcard, history, imported, rows, header, mapping):
    cutcard("import", history(win(time=at(0))))
    options = {"header": "round,player,time,bet,win" + header, "mapping": mapping}
    recorded, *others = import_counts(imported(*rows, **options))
    assert (others, findings(cutcard), is_compared(cutcard)) == ([0, 0, 0], [], True)
    assert import_counts(imported(*rows, **options)) == [0, recorded, 0, 0]


def test_players_who_share_a_round_have_rows_of_their_own(cutcard, history, imported):
    boxes = box(hand("KH QD", paid=20)), box(hand("KS 7D"), number=2, player="q")
    cutcard("import", history(round_("TS 8H", *boxes)))
    assert import_counts(imported("r,p,@0,10,20", "r,q,@0,10,0")) == [3, 0, 0, 0]
    assert (findings(cutcard), is_compared(cutcard)) == ([], True)


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_an_open_row_accuses_nobody_and_gives_way_to_the_settled_one(
    cutcard, history, imported, order
):
    cutcard("import", history(lost("a", 0), win(time=at(5)), lost("b", 9)))
    around = "a,p,@0,10,0,settled", "b,p,@9,10,0,settled"
    # The bet of an open row may still grow.
    files = [*around, "r,p,null,5,0,open"], ["r,p,@5,7,0,open"], ["r,p,@6,10,20,settled"]
    for step, number in enumerate(order):
        assert imported(*files[number], header=WITH_STATUS).status == 0
        assert (findings(cutcard), is_compared(cutcard)) == ([], 2 in order[: step + 1])


def test_a_file_of_open_rows_keeps_its_rounds_from_being_judged(cutcard, history, imported):
    cutcard("import", history(lost("a", 0), win(time=at(5)), lost("b", 9)))
    result = imported("r,p,,10,0,open", header=WITH_STATUS, options=())
    assert "Skipped 1 row" in result.out
    imported("a,p,@0,10,0", "b,p,@9,10,0")
    assert findings(cutcard) == []
    assert "1 round with a row that was rejected or is still open" in cutcard("reconcile").out


@pytest.mark.parametrize("order", [1, -1])
def test_one_file_may_have_a_row_both_open_and_settled(cutcard, history, imported, order):
    cutcard("import", history(win(time=at(0))))
    imported(*["r,p,,10,0,open", "r,p,@0,10,15,settled"][::order], header=WITH_STATUS)
    assert findings(cutcard) == [("r", "amounts-differ", "5.00")]


@pytest.mark.parametrize("wins", [(0, 20), (20, 0), (20, 25)])
def test_a_settled_row_that_comes_again_with_another_win_is_a_conflict(imported, wins):
    results = [imported(f"r,p,@0,10,{paid},settled", header=WITH_STATUS) for paid in wins]
    assert import_counts(results[1]) == [0, 1, 1, 0]


def test_a_row_that_a_file_repeats_counts_once(imported):
    result = imported("r,p,@0,10,20", "s,p,@0,10,0", "r,p,@0,10,20")
    assert (import_counts(result), "comes twice" in result.err) == ([3, 2, 0, 0], True)


def test_two_bets_that_no_id_tells_apart_leave_the_round_unchecked(cutcard, history, imported):
    cutcard("import", history(win(time=at(0)), lost("s", 0)))
    for counts in [2, 0, 0, 1], [0, 2, 0, 1]:
        result = imported("r,p,@0,4,0", "s,p,@0,10,0", "r,p,@0,6,20")
        assert (import_counts(result), "line 4: this player has" in result.err) == (counts, True)
        assert (findings(cutcard), is_compared(cutcard)) == ([], False)


@pytest.mark.parametrize(
    ("row", "mapping", "cause"),
    [
        ("r,p,@5,ten,20,settled", "", "bet: "),
        ("r,p,@5,10,lots,settled", "", "win (win): "),
        ("r,p,@5,-10,20,settled", "", "say signed = true"),
        ("r,p,@5,10,-20,settled", "", "'-20' is below zero"),
        ("r,p,@5,10,-20,settled", 'payout = "net"\n', "a loss of more than the bet"),
        ("r,p,@5,10,,settled", 'payout = "net"\n', "win (win): is missing"),
        ("r,p,@5,,,settled", "", "is missing, and so is the bet"),
        ("r,p,@5,n/a,20,settled", "", "bet: is missing"),
        ("r,p,,10,20,settled", "", "time: is missing"),
        ("r,,@5,10,20,settled", "", "player: is missing"),
        ("r,,,10,0,open", "", "player: is missing"),
        ("r,p,@5,10,20,F", "", "'F' is neither settled nor open"),
        ("r,p,@5,10,20,", "", "is neither settled nor open"),
        ("r,p,@5,10,20,00,settled", "", "7 cells, for 6 columns"),
    ],
)
def test_a_rejected_row_records_neither_amount_and_its_round_waits_for_it(
    cutcard, history, imported, row, mapping, cause
):
    cutcard("import", history(lost("a", 0), win(time=at(5)), lost("b", 9)))
    loss = -10 if mapping else 0
    rows = f"a,p,@0,10,{loss},settled", row, f"b,p,@9,10,{loss},settled"
    result = imported(*rows, header=WITH_STATUS, mapping=mapping)
    assert (import_counts(result), cause in result.err) == ([4, 0, 0, 1], True)
    assert (findings(cutcard), is_compared(cutcard)) == ([], False)
    imported("r,p,@5,10,20,settled", header=WITH_STATUS)
    assert (findings(cutcard), is_compared(cutcard)) == ([], True)


def test_a_rejected_row_is_saved_once_and_can_be_mended(cutcard, history, imported):
    cutcard("import", history(lost("a", 0), lost("r", 0)))
    imported("a,p,@0,10,0", "r,p,@0,10,oops", options=("--rejects", "rejects.csv"))
    _, row = Path("rejects.csv").read_text().splitlines()
    assert row.endswith(",10,oops")
    mended = saved(Path("rejects.csv").read_text().replace(",oops", ",0"))
    assert import_counts(cutcard("import", mended, "--mapping", saved(MAPPING), "--json"))[0] == 1
    assert (findings(cutcard), is_compared(cutcard)) == ([], True)


def test_a_dry_run_shows_the_bets_and_the_wins(imported):
    shown = imported("r,p,@0,10,20", "s,p,@1,5,0", "Total,,,15,20", options=("--dry-run",)).out
    assert "line 2: bet r/p of 10.00 EUR" in shown
    assert "line 2: win r/p of 20.00 EUR" in shown
    assert ["bet", "2", "rows", "15.00", "EUR"] in [line.split() for line in shown.splitlines()]
    assert "Would record 3 wallet rows" in shown
    assert "counts as two wallet rows" in shown


@pytest.mark.parametrize(
    ("mapping", "cause"),
    [
        ('columns = {win = "win", cards = "hand"}', "which has no cards"),
        ('columns.win = "win"\nvalues.type.R = "bet"', "which has no type"),
        ("constants.win = 0", "columns.win must name"),
        ("columns.win = false", "columns.win must name"),
        ('columns.win = "payout"', "Missing: payout (win)"),
        ("minor_units = true", "the header is not recognised"),
    ],
)
def test_only_a_mapping_that_names_the_win_reads_such_a_sheet(cutcard, mapping, cause):
    sheet = saved(f"round,player,time,bet,win,currency\nr,p,{at(0)},10,20,EUR\n")
    refused = cutcard("import", sheet, "--mapping", saved(mapping))
    assert (refused.status, cause in refused.err) == (2, True)


def test_a_row_above_the_header_is_not_lost(imported):
    refused = imported("round,player,time,bet,win", "s,p,@0,10,0", header="r,p,@0,10,20")
    assert (refused.status, "no header stands above it" in refused.err) == (2, True)
