"""Staff are told what a statement does to the sheet of adjustments to pay."""

from functools import cache

import pytest

from tests.support.rounds import box, hand, round_, win
from tests.support.sheets import at, statement

WHY = "--reason", "a mistake"


@pytest.fixture
def approved(cutcard, history, dashboard):
    """Players 0042 and q are each owed 3.00, and another source has a round too."""
    dashboard.user = cache(dashboard.user)
    short = [
        round_("TS 8H", box(hand("KH QD", paid=17), player=player), id=id_, time=at(0))
        for id_, player in (("r", "0042"), ("s", "q"))
    ]
    cutcard("import", history(*short, win("other", source="acme")))
    (incident,) = cutcard("incidents", "--json").lines
    dashboard.make_good(f"/incidents/{incident['id']}")
    return sheet(dashboard)


def sheet(dashboard):
    return [
        row["transaction"] for row in dashboard.user().get("/adjustments/for-the-wallet.csv").rows
    ]


@pytest.mark.parametrize(
    ("rows", "settled"),
    [
        (["1 adjustment 3 r 0042", "2 adjustment 3 s q"], 2),
        (["1 adjustment 3 r 0042", "2 adjustment 1 s q"], 1),
        (["1 adjustment 1 s q", "2 adjustment 2 s q"], 1),
        (["1 bet 10 s q", "2 win 20 s q", "3 bet 10 r 0042", "4 win 17 r 0042"], 1),
        (["1 deposit 3 - q"], 0),
    ],
)
def test_a_dry_run_says_how_many_lines_the_import_will_settle(
    cutcard, dashboard, approved, rows, settled
):
    file, words = statement(*rows), f"settles {settled} of the 2 lines on the sheet"
    foretold = cutcard("import", file, "--dry-run")
    assert (words in foretold.out, foretold.err, sheet(dashboard)) == (True, "", approved)
    assert words in cutcard("import", file).out
    assert len(sheet(dashboard)) == 2 - settled


@pytest.mark.parametrize("dry_run", [["--dry-run"], []])
@pytest.mark.parametrize(
    ("row", "options", "difference"),
    [
        ("1 adjustment 3 s q", ["--source", "acme"], "the source 'acme' where line"),
        ("1 adjustment 3 s q", ["--source", "nobody"], "the source 'nobody' where line"),
        ("1 adjustment 3 r 42", [], "the player '42' where line"),
        ("{id} deposit 3 - 0042", [], "the round '' where line"),
        ("{id} adjustment 3 elsewhere 0042", [], "the round 'elsewhere' where line"),
    ],
)
def test_a_payment_that_cannot_count_gets_a_warning(
    cutcard, dashboard, approved, row, options, difference, dry_run
):
    result = cutcard("import", statement(row.format(id=approved[0])), *options, *dry_run)
    assert (difference in result.err, "do not pay them again" in result.err) == (True, True)
    assert ("settles 0 of the 2 lines" in result.out, sheet(dashboard)) == (True, approved)


def test_an_extract_under_a_source_with_no_rounds_gets_a_warning(cutcard, history):
    cutcard("import", history(win()))
    result = cutcard("import", statement("1 bet 10"), "--extract", "--source", "nobody")
    assert "pass --source default" in result.err
    result = cutcard("import", statement("2 bet 10 elsewhere"), "--extract", "--source", "nobody")
    assert "this home's rounds are of others" in result.err


def test_retracting_the_statement_that_paid_says_who_is_back_on_the_sheet(
    cutcard, dashboard, approved
):
    paying, unrelated = (
        statement("1 adjustment 3 r 0042", "2 adjustment 1 s q"),
        statement("3 bet 1 x"),
    )
    cutcard("import", paying, unrelated)
    quiet = cutcard("retract", unrelated.name, *WHY, "--json")
    assert (quiet.json["unpaid_again"], quiet.err) == (0, "")
    result = cutcard("retract", paying.name, *WHY, "--json")
    assert (result.json["unpaid_again"], sheet(dashboard)) == (2, approved)
    assert "paid 2 lines of adjustments" in result.err


@pytest.mark.parametrize(("amounts", "settled"), [((1, 2), 1), ((3, 3), 1), ((1, 1), 0)])
def test_a_dry_run_of_several_statements_counts_each_line_once(cutcard, approved, amounts, settled):
    files = [statement(f"{id_} adjustment {amount} s q") for id_, amount in enumerate(amounts)]
    assert cutcard("import", *files, "--dry-run", "--json").json["settled_lines"] == settled
    assert cutcard("import", *files, "--json").json["settled_lines"] == settled


def test_part_payments_under_the_wrong_source_get_the_warning_each_time(
    cutcard, dashboard, approved
):
    assert "may have been paid" not in dashboard.user().get("/adjustments").text
    file = statement("1 adjustment 1 s q", "2 adjustment 2 s q")
    for _ in range(2):
        assert "2 rows may have paid an adjustment" in cutcard("import", file, "--source=acme").err
    listed = dashboard.user().get("/adjustments")
    for page in listed, listed.follow("A-"):
        assert "1 line on the sheet may have been paid already" in page.text


@pytest.mark.parametrize("recorded", [17, 25])
def test_a_wallet_that_moved_what_was_due_is_not_adjusted(cutcard, history, dashboard, recorded):
    cutcard("import", history(win(paid=recorded, time=at(0))), statement("1 bet 10", "2 win 20"))
    pages = {
        line["title"]: f"/incidents/{line['id']}" for line in cutcard("incidents", "--json").lines
    }
    ticked = {"takes_back": "on"} if recorded < 20 else {}
    of_wallet = dashboard.user().get(next(pages[title] for title in pages if "wallet" in title))
    assert "nothing to adjust" in of_wallet.submit("Propose", reason="as found", **ticked).text
    dashboard.make_good("/round?id=r", takes_back="on")
    assert (sheet(dashboard), cutcard("findings").status) == ([], 0)
    assert cutcard("balances", "--json").json["balance"] == "10.00"
