"""A supplier's control totals, and a file's own row of totals."""

from datetime import datetime

import pytest

from tests.support.feeds import (
    MARCH_1,
    TOTALS_HEADER,
    checks,
    line,
    problems,
    sheet,
    state,
    total_line,
    totals,
)
from tests.support.rounds import bet, box, hand, round_, win
from tests.support.sheets import STATEMENT, as_xlsx, at, import_counts, saved, statement, table


def test_totals_differ_by_what_is_missing_until_it_comes(cutcard):
    assert cutcard("import", totals(f"{MARCH_1},EUR,3,30.00,60.00"), sheet(1, 3)).status == 0
    missing = {"rounds": 1, "staked": "10.00", "paid": "20.00"}
    assert problems(cutcard, "totals", "missing") == [(missing,)]
    assert "1 round fewer, 10.00 less staked and 20.00 less paid" in cutcard("feeds").out
    cutcard("import", late := sheet(2))
    assert state(cutcard, "totals") == "agrees"
    cutcard("retract", late.name, "--reason", "x")
    assert state(cutcard, "totals") == "differs"
    assert cutcard("verify").status == 0


@pytest.mark.parametrize("figures", ["2,30,60", "3,31,60", "3,30,60.01"])
def test_each_of_the_three_figures_counts(cutcard, figures):
    cutcard("import", sheet(1, 2, 3), totals(f"{MARCH_1},EUR,{figures}"))
    assert state(cutcard, "totals") == "differs"


def test_totals_are_of_one_source_currency_table_and_period(cutcard):
    other = line(2, table="t2"), line(3, currency="USD"), line(1440)
    cutcard("import", sheet(1, *other), "--source", "a")
    cutcard("import", sheet(5), "--source", "b")
    rows = "EUR,2,20,40,", "EUR,1,10,20,t2", "USD,1,10,20,", "EUR,0,0,0,t3"
    cutcard("import", totals(*(f"{MARCH_1},{row}" for row in rows), extra=",table"), "--source=a")
    assert [(row["source"], row["state"]) for row in checks(cutcard, "totals")] == [("a", "agrees")]


@pytest.mark.parametrize(
    ("period", "rounds"),
    [
        ("2026-03-01T00:02:00Z,2026-03-01T00:14:00Z", 1),
        ("2026-03-01T00:02:01Z,2026-03-01T00:31:01Z", 3),
        ("2026-03-01 00:00,2026-03-01 23:59:59", 5),
        ("2026-03-01 00:00,2026-03-01 23:59", 5),
        ("2026-03-01T00:00+05:30,2026-03-01T05:59+05:30", 4),
        ("2026-03-01,2026-03-01", 5),
        ("2026-03-01,2026-03-02", 5),
        ("2026-03-01,2026-03-31", 6),
        ("2026-02-01,2026-03-01", 0),
        ("2026-02-23,2026-03-01", 5),
    ],
)
def test_a_period_ends_where_its_writer_meant(cutcard, period, rounds):
    stated = totals(f"{period},EUR,{rounds},{rounds * 10},{rounds * 20}")
    cutcard("import", sheet(2, 14, 20, 29, 1439, 1440), stated)
    assert state(cutcard, "totals") == "agrees"


def test_a_workbooks_days_are_in_the_given_zone(cutcard):
    days = datetime(2026, 3, 1), datetime(2026, 3, 1)  # noqa: DTZ001
    book = as_xlsx([TOTALS_HEADER.split(","), [*days, "EUR", 1, 10, 20]])
    cutcard("import", sheet(1, 1400), saved(book), "--timezone", "Europe/Malta")
    assert state(cutcard, "totals") == "agrees"


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("2026-03-01,2026-03-04,EUR,1,1,1", "does not say whether 2026-03-04 is included"),
        ("2026-03-02 10:00,2026-03-01 10:00,EUR,1,1,1", "end: is not after the start"),
        (f"{MARCH_1},EUR,1.5,1,1", "is not a whole number"),
        (f"{MARCH_1},EUR,1e999,1,1", "is not a whole number"),
        (f"{MARCH_1},EUR,1,-1,1", "staked: is below zero"),
        (f"{MARCH_1},EUR,1,1.001,1.00", "finer than EUR"),
        (f"{MARCH_1},EURO,1,1,1", "unknown currency"),
        (f"{MARCH_1},EUR,1,1,1\n{MARCH_1},EUR,2,1,1", "line 2 has other totals for this period"),
    ],
)
def test_a_row_of_totals_that_cannot_be_read_is_rejected(cutcard, row, cause):
    result = cutcard("import", totals(row))
    assert (result.status, cause in result.err) == (2, True), result.err


def test_void_rounds_count_either_way_and_side_bets_always(cutcard, history):
    void = round_("TS", hand("KH 5D", "", 10), id="v", status="void", reason="x", time=at(1))
    with_pairs = round_("TS 8H", box(hand("KH QD", paid=20), pairs=bet(2, 0)), time=at(2))
    cutcard("import", history(void, with_pairs, win("untimed")))
    morning = "2026-03-01 00:00,2026-03-01 12:00"
    cutcard("import", totals(f"{MARCH_1},EUR,2,22,30", f"{morning},EUR,1,12,20"))
    (check,) = checks(cutcard, "totals")
    assert (check["state"], "1 round with no time" in check["compared"]) == ("agrees", True)


def test_a_round_in_parts_counts_once_with_all_its_money(cutcard, history):
    for number, currency in enumerate(("EUR", "USD", "EUR"), 1):
        seat = box(hand(f"{'TJQ'[number - 1]}H KD", paid=20), number=number, player=f"p{number}")
        part = round_("TS 8H", seat, partial=True, time=at(1), currency=currency)
        cutcard("import", history(part))
    cutcard("import", totals(f"{MARCH_1},EUR,1,20,40", f"{MARCH_1},USD,1,10,20"))
    assert state(cutcard, "totals") == "agrees"


def test_new_figures_replace_the_old_with_a_warning_and_a_repeat_changes_nothing(cutcard):
    cutcard("import", sheet(1), first := totals(f"{MARCH_1},EUR,2,20,40"))
    assert "other figures than earlier" in cutcard("import", totals(f"{MARCH_1},EUR,1,10,20")).err
    again = cutcard("import", first, "--json")
    assert (import_counts(again), "later totals replaced" in again.err) == ([0, 1, 0, 0], True)
    (check,) = checks(cutcard, "totals")
    assert (check["state"], "replaced 1 earlier" in check["compared"]) == ("agrees", True)


def test_a_dry_run_shows_totals_and_records_none(cutcard):
    cutcard("import", sheet(1))
    out = cutcard("import", totals(f'{MARCH_1},EUR,"1,250",10,20'), "--dry-run").out
    assert "1,250 rounds of default from 2026-03-01 00:00:00 UTC until" in out
    assert state(cutcard, "totals") == ""


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([1, 2, total_line(20, 40)], "agrees"),
        ([1, 2, total_line(30, 60)], "differs"),
        ([1, 2, total_line(20, 41, "TOTAL (2 rounds):")], "differs"),
        ([1, 2, total_line(30, 60, "")], "differs"),
        ([total_line("-", "-", ""), 1, 2], ""),
        ([total_line(20, 40), 1, 2], "agrees"),
        ([total_line(30, 60), 1, 2], "differs"),
        (
            [
                1,
                total_line(10, 20, "Subtotal"),
                2,
                3,
                total_line(20, 40, "Subtotal"),
                total_line(30, 60),
            ],
            "agrees",
        ),
        ([1, total_line(15, 20, "Subtotal"), 2, total_line(20, 40)], "differs"),
        (
            [
                1,
                line(2, currency="USD"),
                3,
                total_line(20, 40, currency="EUR"),
                total_line(10, 20, "Total USD"),
            ],
            "agrees",
        ),
        ([1, line(2, currency="USD"), total_line(20, 40, currency="EUR")], "differs"),
        ([1, line(2, table="t2"), 3, total_line(20, 40, "Total for t1")], ""),
        ([1, line(2).replace(",10,20", ",ten,20"), total_line(20, 40)], ""),
    ],
)
def test_a_files_own_totals_are_compared_where_it_is_plain_what_they_add(cutcard, lines, expected):
    result = cutcard("import", sheet(*lines))
    assert state(cutcard, "totals") == expected
    assert ("Rows may be missing" in result.err) == (expected == "differs")
    assert ("passed over" in result.err) == (expected == "")


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ([1, 2, 3, total_line(30, 60)], "agrees"),
        ([1, 2, total_line(20, 40)], "agrees"),
        ([3], "agrees"),
        ([3, 4], "differs"),
        ([3000, 3001, 3002, total_line(30, 60)], "differs"),
    ],
)
def test_a_false_total_clears_once_the_file_or_its_missing_rows_come(cutcard, later, expected):
    cutcard("import", sheet(1, 2, total_line(30, 60)))
    assert problems(cutcard, "totals", "missing") == [({"stake": "10.00", "paid": "20.00"},)]
    cutcard("import", sheet(*later))
    assert state(cutcard, "totals") == expected


def test_a_mended_row_does_not_pass_for_the_one_that_a_total_lacks(cutcard):
    cutcard("import", sheet(1, line(2, "ZZ"), 4, total_line(40, 80)))
    cutcard("import", sheet(2))
    assert state(cutcard, "totals") == "differs"
    cutcard("import", sheet(3))
    assert state(cutcard, "totals") == "agrees"


@pytest.mark.parametrize(("total", "expected"), [(35, "agrees"), (15, "agrees"), (45, "differs")])
def test_a_statements_total_may_be_gross_or_net(cutcard, total, expected):
    rows = [f"1,{at(0)},p,bet,10,EUR,r", f"2,{at(2)},p,win,25,EUR,r", f"Total,,,,{total},,"]
    cutcard("import", saved("\n".join([STATEMENT, *rows])))
    assert state(cutcard, "totals") == expected
    cutcard("import", statement("3 bet 10 r p 1"))
    assert state(cutcard, "totals") == "agrees"


def test_an_earlier_file_does_not_put_a_later_total_right(cutcard):
    cutcard("import", sheet(1, 2, total_line(20, 40)), sheet(1, 2, total_line(30, 60)))
    assert state(cutcard, "totals") == "differs"


def test_a_summary_beside_rounds_is_not_taken_for_control_totals(cutcard):
    summary = table(f"{TOTALS_HEADER}\n{MARCH_1},EUR,1,10,20")
    by_table = table("table,currency,rounds,staked,paid\nt1,EUR,1,10,20")
    for number, content in enumerate([as_xlsx(summary, table(), by_table), summary + table()]):
        result = cutcard("import", saved(content), f"--source={number}", "--json")
        assert import_counts(result) == [2, 0, 0, 0]
