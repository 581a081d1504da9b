"""What is particular to reading XLSX."""

from datetime import date, datetime
from pathlib import Path

import pytest
from openpyxl.utils.datetime import MAC_EPOCH

from tests.support.sheets import HEADER, THIRD, as_xlsx, changed, repacked, saved, table


@pytest.mark.parametrize(
    "spoilt", ["1.23457E+15", "1E+11", 1234567890123456789.0, date(2026, 1, 2), "#REF!"], ids=str
)
def test_an_id_that_a_spreadsheet_has_spoilt_is_rejected(cutcard, spoilt):
    checked = cutcard("check", saved(as_xlsx(changed(["player"], lambda _: spoilt))))
    assert "player: " in checked.err
    assert "No rounds were judged" in checked.out


def test_a_workbook_that_understates_its_size_loses_no_row(cutcard):
    file = saved(repacked(lambda xml: xml.replace(b'"A1:Q5"', b'"A1:Q2"')))
    assert len(cutcard("check", file, "--json").lines) == 2


def hide_the_second(book):
    book.worksheets[1].sheet_state = "hidden"


def test_a_worksheet_that_is_not_read_is_named(cutcard):
    checked = cutcard(
        "check", saved(as_xlsx(table(), table(), [["Notes"]], finish=hide_the_second))
    )
    assert "hidden sheet 'Sheet1'" in checked.err
    assert "'Sheet2' has no header" in checked.err


def test_a_formula_without_a_result_is_not_an_empty_cell(cutcard):
    rows = changed(["pairs_stake", "pairs_paid"], "={}".format)
    checked = cutcard("check", saved(as_xlsx(rows)), "--json")
    assert checked.json["round"] == "007"
    assert "row 2: pairs_stake: the formula was saved without its result" in checked.err


def test_a_worksheet_row_with_cells_only_past_the_limit_is_rejected(cutcard):
    checked = cutcard("check", saved(as_xlsx([*table(), [""] * 1000 + ["x"]])), "--json")
    assert (len(checked.lines), checked.status) == (2, 2)
    assert "row 6: the row has more than the limit of 1,000 cells" in checked.err


def workbook_of_1904(time, paid="21.00"):
    header, row = table(f"{HEADER},actions_at\n{THIRD},")
    row[1], row[-1] = time, 44620.84375
    row[header.index("paid")] = paid
    return saved(as_xlsx([header, row], finish=lambda book: setattr(book, "epoch", MAC_EPOCH)))


@pytest.mark.parametrize(
    "time", [44620.84375, "44620.84375", datetime.fromisoformat("2026-03-01 20:15")]
)
def test_a_1904_workbook_counts_its_days_from_1904(cutcard, time):
    cutcard("import", workbook_of_1904(time))
    exported = cutcard("export").json
    (decision,) = exported["boxes"][0]["hands"][0]["actions"]
    assert exported["time"] == decision["at"] == "2026-03-01T20:15:00Z"


def test_a_row_rejected_from_a_1904_workbook_keeps_its_date(cutcard):
    cutcard("check", workbook_of_1904(44620.84375, paid="much"), "--rejects", "rejects.csv")
    cutcard("import", saved(Path("rejects.csv").read_text().replace(",much,", ",21.00,")))
    assert cutcard("export").json["time"] == "2026-03-01T20:15:00Z"
