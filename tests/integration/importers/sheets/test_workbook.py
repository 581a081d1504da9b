"""What is particular to reading XLSX."""

import io
import tracemalloc
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import pytest
from openpyxl.utils.datetime import MAC_EPOCH
from xlsxwriter import Workbook

from importers.files.spool import UnreadableFileError, copy_of
from importers.sheets import workbook_text, workbook_xml
from importers.sheets.grid import NOT_CALCULATED
from importers.sheets.workbook import grids_of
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


def rows_of(content, warn=pytest.fail):
    with copy_of(saved(content)) as copy, grids_of(copy, warn) as grids:
        return [(row.place.line, row.cells) for grid in grids for row in grid.rows]


def with_rows(xml, number_format="General"):
    """A workbook with this XML for its rows, in which style 1 has the number format."""

    def set_format(book):
        book.active["A1"].number_format = number_format

    empty = as_xlsx([[1]], finish=set_format)
    return repacked(
        lambda old: old.split(b"<row")[0] + xml.encode() + old.split(b"</row>")[1], workbook=empty
    )


def as_if_calculated(content):
    """The workbook without its request to calculate every formula when it is opened."""
    return repacked(lambda xml: xml.replace(b'fullCalcOnLoad="1"', b""), "workbook", content)


def with_shared_text(rows):
    """A workbook as Excel saves it, with its text in a table that the cells refer to."""
    file = io.BytesIO()
    with Workbook(file, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    return file.getvalue()


@pytest.mark.parametrize(
    ("value", "number_format", "cell"),
    [
        ("10.499999999999998", "0.00", Decimal("10.5")),
        ("7.0000000000000007E-2", "0.00", Decimal("0.07")),
        ("12345678901234567891", "0", Decimal(12345678901234567891)),
        ("42", "0000", "0042"),
        ("42.5", "0000", Decimal("42.5")),
        ("12", '0" days"', Decimal(12)),
        ("46082.84375", "d/m/yy h:mm", datetime.fromisoformat("2026-03-01 20:15")),
        ("46082.843749999997", "m/d/yy h:mm", datetime.fromisoformat("2026-03-01 20:15")),
        ("0.84375", "h:mm", "20:15:00"),
        ("1.5", "[h]:mm:ss", "1 day, 12:00:00"),
        ("1e20", "yyyy-mm-dd", "#VALUE!"),
    ],
)
def test_a_number_is_read_as_its_format_shows_it(value, number_format, cell):
    content = with_rows(f'<row><c s="1"><v>{value}</v></c></row>', number_format)
    assert rows_of(content) == [(1, [cell])]


@pytest.mark.parametrize(
    ("xml", "cell"),
    [
        ('<c t="b"><v>0</v></c>', "false"),
        ('<c t="e"><v>#N/A</v></c>', "#N/A"),
        ('<c t="d"><v>2026-03-01</v></c>', "2026-03-01"),
        ('<c t="inlineStr"><is><t> a&amp;_x000D_b_x005F_x0041_ </t></is></c>', "a&\rb_x0041_"),
        ('<c t="inlineStr"><is><r><t>a</t></r><r><t>b</t></r><rPh><t>c</t></rPh></is></c>', "ab"),
        ('<c t="inlineStr"><is>\n <r>\n  <t>a</t>\n </r>\n</is></c>', "a"),
        ("<c><f>1+1</f><v>0</v></c>", NOT_CALCULATED),
    ],
)
def test_each_kind_of_cell_is_read(xml, cell):
    assert rows_of(with_rows(f"<row>{xml}</row>")) == [(1, [cell])]


def test_a_formula_that_was_calculated_gives_its_result():
    content = with_rows('<row><c><f>1+1</f><v>2</v></c><c t="str"><f>"a"</f><v>a</v></c></row>')
    assert rows_of(as_if_calculated(content)) == [(1, [2, "a"])]


@pytest.mark.parametrize(
    ("xml", "cell"),
    [
        ("<c><f>1+1</f></c>", NOT_CALCULATED),
        ("<c><f>1+1</f><v/></c>", NOT_CALCULATED),
        ('<c t="str"><f>"a"</f></c>', NOT_CALCULATED),
        ('<c t="str"><f>""</f><v/></c>', ""),
    ],
)
def test_a_formula_may_lack_its_result_in_a_workbook_that_claims_to_have_them(xml, cell):
    content = with_rows(f"<row>{xml}<c><v>1</v></c></row>")
    assert rows_of(as_if_calculated(content)) == [(1, [cell, 1])]


def test_cells_and_rows_keep_their_addresses():
    content = with_rows(
        '<row r="3" hidden="1"><c r="C3"><v>3</v></c><c><v>4</v></c><c r="A3"><v>1</v></c></row>'
        '<row><c><v>5</v></c><c r="XFD4"/></row><row r="1048576"><c r="B1048576"><v>6</v></c></row>'
    )
    assert rows_of(content) == [(3, [1, "", 3, 4]), (4, [5]), (1_048_576, ["", 6])]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b'<row r="5"', b'<row r="4"', "this row twice, or after a later row"),
        (b'<row r="4"', b'<row r="9"', "this row twice, or after a later row"),
        (b"</row></sheetData>", b'<c r="M5"><v>25</v></c></row></sheetData>', "for column M"),
        (b"</row></sheetData>", b'<c r="Q5"><f>1+1</f></c></row></sheetData>', "its result"),
    ],
)
def test_a_round_is_not_judged_without_a_row_or_cell_that_is_in_doubt(cutcard, old, new, cause):
    checked = cutcard("check", saved(as_if_calculated(repacked(lambda xml: xml.replace(old, new)))))
    assert checked.status == 2
    assert "1 round: 1 verified" in checked.out
    assert cause in checked.err


def test_a_worksheet_that_is_missing_from_the_archive_is_named():
    warnings = []
    content = repacked(lambda xml: xml.replace(b"sheet1", b"lost"), "workbook.xml.rels")
    assert rows_of(content, warnings.append) == []
    assert "'Sheet' is listed in the workbook" in warnings[0]


@pytest.mark.parametrize("chunk_bytes", [1, 7, 100])
def test_no_row_is_lost_or_cut_between_chunks(monkeypatch, chunk_bytes):
    monkeypatch.setattr(workbook_xml, "_CHUNK_BYTES", chunk_bytes)
    monkeypatch.setattr(workbook_text, "_CACHE_CHARACTERS", 500)
    rows = [row[:10] for row in table()]
    assert rows_of(with_shared_text(rows)) == list(enumerate(rows, 1))


@pytest.mark.parametrize("part", ["sheet1", "sharedStrings", "styles", "workbook.xml", "Content"])
def test_no_part_may_declare_entities_however_late(part):
    prologue = b"?><!--" + b" " * 50_000 + b'--><!DOCTYPE x [<!ENTITY a "aaaa">]>'
    content = repacked(lambda xml: xml.replace(b"?>", prologue, 1), part, with_shared_text(table()))
    with pytest.raises(UnreadableFileError, match="EntitiesForbidden"):
        rows_of(content)


def test_entities_are_refused_though_the_parser_puts_off_its_work(monkeypatch):
    def putting_off(parser):
        class Parser(parser):
            unparsed = b""

            def feed(self, data):
                self.unparsed += data

            def close(self):
                super().feed(self.unparsed)
                return super().close()

        return Parser

    for name in "XMLParser", "DefusedXMLParser":
        monkeypatch.setattr(workbook_xml, name, putting_off(getattr(workbook_xml, name)))
    content = repacked(lambda xml: b'<!DOCTYPE x [<!ENTITY a "aaaa">]>' + xml)
    with pytest.raises(UnreadableFileError, match="EntitiesForbidden"):
        rows_of(content)


def test_neither_rows_nor_shared_text_are_held_in_memory(monkeypatch):
    monkeypatch.setattr(workbook_text, "_CACHE_CHARACTERS", 50_000)
    file = saved(with_shared_text([f"{number:x>1000}"] for number in range(5_000)))
    rows_of(as_xlsx(table()))  # So that every module is loaded.
    with copy_of(file) as copy:
        tracemalloc.start()
        try:
            with grids_of(copy, pytest.fail) as (grid,):
                assert sum(len(row.cells[0]) for row in grid.rows) == 5_000_000
            _, peak_bytes = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
    assert peak_bytes < 1_500_000
