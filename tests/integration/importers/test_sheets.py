"""Which rows make a round, what is refused, and what `export` writes."""

import gzip
import io
import json
from datetime import date, datetime
from itertools import product
from pathlib import Path
from random import Random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook
from openpyxl.utils.datetime import MAC_EPOCH

from importers.files import spool
from importers.history.json_format import history_json
from importers.read_file import open_reading
from importers.reading import Options
from importers.sheets import workbook, writing
from service.rounds.export import write
from tests.support.paths import CASES
from tests.support.rounds import bet, box, hand, read, round_, win
from tests.support.sheets import CLEAN, HEADER, as_csv, as_xlsx, changed, repacked, saved, table
from tests.support.strategies import NONSENSE
from tests.support.tables import rulesets

FIRST, SECOND, THIRD, FOURTH = CLEAN.splitlines()[1:]
ALIKE = "007,,t1,five-box,EUR,TS 8H,2,q,10,8 T,{},10,10,,,,"


def sheet(*lines):
    return saved("\n".join([HEADER, *lines]) + "\n")


def counts(result):
    return [result.json[name] for name in ("recorded", "duplicates", "conflicts", "rejected")]


BAD_ROWS = {
    "cards: unknown card '1H'": lambda row: row.replace("8H", "1H").replace("8S", "1H"),
    "stake: 'lots' is not an amount": lambda row: row.replace(",2500.00", ",lots").replace("d,1250.00", "d,lots"),
    "bet: '$1250.00' is not an amount in EUR": lambda row: row.replace("ë,", "ë,$"),
    "actions: must be one of": lambda row: row.replace("split", "spilt").replace("stand", "stnad"),
    "time: 'soon' is not a time": lambda row: row.replace("2026-03-04T20:15:00Z", "soon"),
    "is not the": lambda row: row.replace("AS 6H", "AS 7H"),
    "no round id": lambda row: row.removeprefix("r-1"),
    "a quote is not closed": lambda row: row.replace("Zoë", '"Zoë'),
    "19 cells, for 17 columns": lambda row: row.replace("1250.00", "1250,00", 1) + ",",
    "18 cells, for 17 columns": lambda row: row.replace("1250.00", "1250,00", 1),
    "out of place": lambda row: row.removeprefix("r-1,"),
    "longer than the limit": lambda row: row + " " * 1_000_001,
    "limit of 1,000 cells": lambda row: row + "," * 1000,
}  # fmt: skip


@pytest.mark.parametrize("cause", BAD_ROWS)
@pytest.mark.parametrize("which", [0, 1])
def test_a_round_with_one_unreadable_row_is_rejected_whole(cutcard, cause, which):
    rows = [FIRST, SECOND]
    rows[which] = BAD_ROWS[cause](rows[which])
    imported = cutcard("import", sheet(THIRD.replace("007", "a"), *rows, THIRD, FOURTH), "--json")
    assert (counts(imported), imported.status) == ([2, 0, 0, 1], 2)
    assert cause in imported.err
    assert "with all 2 rows" in imported.err
    assert [written["round"] for written in cutcard("export").lines] == ["a", "007"]


def test_an_unreadable_row_far_from_the_rest_still_rejects_its_round(cutcard):
    imported = cutcard("import", sheet(THIRD, FIRST, SECOND, FOURTH.replace("AC", "1C")), "--json")
    assert counts(imported) == [1, 0, 0, 1]
    assert "line 5: cards" in imported.err


def test_two_stray_quotes_do_not_swallow_the_rows_between(cutcard):
    rows = [THIRD.replace("007", name) for name in "abc"]
    file = sheet(rows[0].replace("t1", '"t1'), rows[1], rows[2].replace("t1", 't1"'))
    assert [x["round"] for x in cutcard("check", file, "--json").lines] == ["b", "c"]


def test_a_file_that_is_cut_off_in_an_amount_is_no_short_payment(cutcard):
    checked = cutcard("check", saved(CLEAN[: CLEAN.rindex("22.00") + 1]), "--json")
    assert (checked.json["round"], checked.status) == ("r-1", 2)
    assert "ends in the middle of this row" in checked.err


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([THIRD, THIRD], [1, 1, 0, 0]),
        ([FIRST, SECOND, FIRST, SECOND], [1, 1, 0, 0]),
        ([THIRD, FOURTH, THIRD, FOURTH], [1, 1, 0, 0]),
        ([THIRD, THIRD.replace("21.00", "0")], [1, 0, 1, 0]),
        ([THIRD, FIRST, SECOND, THIRD.replace("TH QD", "9H 9D")], [2, 0, 1, 0]),
        ([FOURTH, FIRST, SECOND, THIRD, FOURTH], [1, 0, 0, 1]),
        ([FIRST, SECOND, FOURTH, FOURTH], [2, 1, 0, 0]),
        ([THIRD, THIRD.replace("TH QD", "9H KD")], [1, 0, 1, 0]),
        ([THIRD, THIRD.replace("TH QD", "KH 9D")], [1, 0, 0, 0]),
        ([THIRD, THIRD.replace("21.00", "0"), FOURTH], [1, 0, 1, 0]),
        ([THIRD.replace("007", "1"), THIRD.replace("007", "2")[:-1], THIRD], [3, 0, 0, 0]),
        ([THIRD, THIRD, FOURTH], [0, 0, 0, 1]),
        ([FIRST, SECOND, SECOND], [0, 0, 0, 1]),
        ([FIRST, FIRST, SECOND], [0, 0, 0, 1]),
        ([THIRD, FIRST, SECOND, FOURTH.removeprefix("007")], [1, 0, 0, 1]),
        ([THIRD, FIRST, SECOND, ALIKE.format("split stand"), ALIKE.format("stand")], [2, 0, 0, 0]),
        ([SECOND, THIRD, FIRST], [1, 0, 0, 1]),
        ([THIRD.replace("stand", "")] * 2, [0, 0, 0, 1]),
        ([THIRD.replace("TH QD,stand", "T Q,")] * 2, [1, 0, 0, 0]),
    ],
)
def test_a_box_that_comes_again_is_a_split_or_another_version(cutcard, lines, expected):
    assert counts(cutcard("import", sheet(*lines), "--json")) == expected


def test_an_open_round_and_its_end_may_follow_each_other(cutcard):
    opened = "r-1,,t1,five-box,EUR,AS,1,Zoë,1250,8S 8H,,1250,,,,2,12,open"
    file = saved(f"{HEADER},status\n{opened}\n{FIRST},\n{SECOND},\n")
    assert counts(cutcard("import", file, "--json")) == [2, 0, 0, 0]
    assert cutcard("replay", "r-1", "--json").json["verdict"] == "verified"


def test_an_empty_actions_cell_accuses_nobody(cutcard):
    verdict = cutcard("check", sheet(THIRD.replace("TH QD,stand", "5H 5D QD,")), "--json").json
    assert (verdict["verdict"], verdict["unchecked"][0]) == ("verified", "actions")


@pytest.mark.parametrize(
    "spoilt", ["1.23457E+15", 1234567890123456789.0, date(2026, 1, 2), "#REF!"], ids=str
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


ENTITY = b'<!DOCTYPE x [<!ENTITY a "aaaa">]><worksheet'
REFUSED = {
    "is empty": lambda: b"\n \n",
    "there is a header, and no rows": lambda: HEADER,
    "the column paid comes twice": lambda: CLEAN.replace("pairs_paid", "Paid"),
    "names no rules, so pass --ruleset": lambda: [x[:3] + x[4:] for x in table()],
    "gzip data is damaged": lambda: gzip.compress(CLEAN.encode())[:-12],
    "packed twice": lambda: gzip.compress(gzip.compress(b"a")),
    "limit of 500 times its size": lambda: gzip.compress(b" " * 3_000_000),
    "workbook is damaged": lambda: as_xlsx(table())[:-99],
    "limit for a workbook": lambda: repacked(lambda xml: xml + b" " * 30_000_000),
    "limit of 1,048,576 rows": lambda: repacked(lambda x: x.replace(b'<row r="5"', b'<row r="99999999999"')),
    "EntitiesForbidden": lambda: repacked(lambda xml: xml.replace(b"<worksheet", ENTITY, 1)),
    "sheet Sheet1, row 1: the header is not recognised": lambda: as_xlsx(table(), table(CLEAN.replace("bet,", "wager,"))),
    "old or password-protected Excel": lambda: b"\xd0\xcf\x11\xe0" + bytes(99),
    "other text in front of its JSON": lambda: "// March\n" + json.dumps([win()], indent=1),
    "line 1: this looks like a row of round history": lambda: f"{FOURTH}\n{HEADER}\n{THIRD}\n",
    "sheet Sheet1, row 1: this looks like a row": lambda: as_xlsx(table()[:4], table()[4:]),
    "line 6: a second header": lambda: table() + [row[::-1] for row in table()],
    "the array is empty": lambda: "[ ]",
}  # fmt: skip


@pytest.mark.parametrize("cause", REFUSED)
def test_a_file_that_cannot_be_read_gets_one_line_and_leaves_no_home(
    cutcard, home, monkeypatch, cause
):
    monkeypatch.setattr(spool, "_SMALL_BYTES", 1_000_000)
    refused = cutcard("import", saved(REFUSED[cause]()))
    assert (refused.status, refused.out, refused.err.count("\n")) == (2, "", 1)
    assert cause in refused.err
    assert not home.exists()


def test_a_header_that_is_not_recognised_is_explained(cutcard):
    told = cutcard(
        "check", saved(CLEAN.replace("round", "Round ID").replace("player", "Playr"))
    ).err
    assert "Columns found: Round ID, time," in told
    assert "needs round, currency, dealer, box, player" in told
    assert "Nearest matches: 'Round ID' for round, 'Playr' for player" in told


def test_a_misspelt_column_is_warned_of(cutcard):
    checked = cutcard("check", saved(CLEAN.replace("actions", "action")))
    assert "unknown column 'action' is ignored (did you mean actions?)" in checked.err


def test_one_id_on_very_many_rows_is_refused_by_a_limit(cutcard):
    assert "limit of 1,000 rows" in cutcard("check", sheet(*[FIRST] * 1100)).err
    versions = [THIRD.replace("21.00", str(paid)) for paid in range(60)]
    imported = cutcard("import", sheet(*versions), "--json")
    assert counts(imported) == [1, 0, 49, 10]
    assert "limit of 50" in imported.err


@pytest.mark.parametrize(
    ("text", "read", "cause"),
    [
        (lambda a, b: f"[{a}, 7, {b}]", 2, "item 2: a round must be a JSON object"),
        (lambda a, b: f'[{a},\n{{"x": nope}}, {b}]', 2, "line 2, item 2: broken JSON"),
        (lambda a, b: f"[{a}, {b[:-9]}", 1, "cut off, or a stray quote, so the rest"),
        (lambda a, b: f"[{a}, {b}", 2, "the array is cut off"),
        (lambda a, b: f"[{a}, {'[' * 99}{']' * 99}, {b}]", 1, "the limit is 32 levels"),
        (lambda a, b: f'[{a}, {{"x": "{"y" * 4_000_000}"}}, {b}]', 1, "longer than the limit"),
    ],
)
def test_a_broken_array_is_read_as_far_as_it_can_be(cutcard, text, read, cause):
    checked = cutcard("check", saved(text(json.dumps(win("a")), json.dumps(win("b")))), "--json")
    assert (len(checked.lines), checked.status) == (read, 2)
    assert cause in checked.err


def test_an_array_larger_than_its_buffer_loses_nothing(cutcard):
    rounds = [win(str(number), note='}]\\"' * 30_000) for number in range(40)]
    assert len(cutcard("check", saved(json.dumps(rounds)), "--json").lines) == 40


AWKWARD = [
    "=1+1",
    "@x",
    "-x",
    "+x",
    "'=x",
    "007",
    "a,b;c",
    'say "x"',
    "a\nb",
    "\x1b[0m",
    "Total",
    "-5",
    "_x0041_",
]


@pytest.mark.parametrize("form", ["csv", "xlsx"])
def test_an_export_reads_back_the_same(cutcard, history, form):
    cutcard("simulate", "--rounds", 40, "--seed", 1)
    Path("house.toml").write_text('extends = "five-box"\ndecks = 8')
    cutcard("import", history(win("own")), "--ruleset", "house.toml")
    others = [bet(1, 0, name="=x"), bet(2, 9, name="y"), bet(2, 9, name="y")]
    in_dinars = box(
        hand("KH QD", paid=None), number=2, currency="KWD", paid="-0.5", other_bets=others
    )
    void = round_("", box(hand("", "", 10)), in_dinars, id="void", status="void", reason="-x")
    named = [round_("TS 8H", box(hand("KH QD"), player=x), id=x, table=x) for x in AWKWARD]
    cutcard("import", CASES / "rounds.jsonl", history(void, *named))
    assert cutcard("export", "--output", f"all.{form}").status == 0
    assert cutcard("--home", "other", "import", f"all.{form}", "--json").json["rejected"] == 0
    assert cutcard("--home", "other", "export").lines == cutcard("export").lines


@settings(max_examples=100, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(NONSENSE, rulesets(), st.sampled_from(["csv", "csv", "csv", "xlsx"]))
def test_any_round_reads_back_from_a_sheet_as_it_does_from_json(written, ruleset, form):
    exported = history_json(*read(written, ruleset))
    with Path("sheet").open("wb") as file:
        write([exported], form, file)
    with open_reading(Path("sheet"), Options(), lambda _: None) as reading:
        (back,) = reading.items
    assert (back.record, back.rules) == read(exported)


def test_a_users_text_is_never_a_formula(cutcard, history):
    cutcard(
        "import", history(*(round_("TS 8H", box(hand("KH QD"), player=x), id=x) for x in AWKWARD))
    )
    exported = table(cutcard("export", "--format", "csv").out)
    assert ",".join(exported[0]).startswith(HEADER)
    assert [row[7] for row in exported[1:6]] == ["'=1+1", "'@x", "'-x", "'+x", "''=x"]
    cutcard("export", "--format", "xlsx", "--output", "book")
    cells = [row[7] for row in load_workbook(io.BytesIO(Path("book").read_bytes())).active.rows]
    assert [(cell.value, cell.data_type) for cell in cells[1:7]] == [(x, "s") for x in AWKWARD[:6]]


def test_what_does_not_fit_one_worksheet_goes_on_to_the_next(cutcard, monkeypatch):
    for module in workbook, writing:
        monkeypatch.setattr(module, "MAX_ROWS", 4)
    cutcard("import", saved(as_csv(table())))
    cutcard("export", "--output", "all.xlsx")
    assert load_workbook("all.xlsx").sheetnames == ["Rounds", "Rounds 2"]
    assert counts(cutcard("import", "all.xlsx", "--json")) == [0, 2, 0, 0]


def test_a_formula_without_a_result_is_not_an_empty_cell(cutcard):
    rows = changed(["pairs_stake", "pairs_paid"], "={}".format)
    checked = cutcard("check", saved(as_xlsx(rows)), "--json")
    assert checked.json["round"] == "007"
    assert "row 2: pairs_stake: the formula was saved without its result" in checked.err


@pytest.mark.parametrize("row", range(1, 5))
def test_junk_in_one_cell_never_leaves_a_part_of_a_round_to_be_judged(row):
    junk = ["", "-", "Total", "sum", '"', "a,b", "none", "?", "1", "8S 8H", "split", "open", "\t"]
    for column, cell in product(range(1, 17), junk):
        rows = table()
        rows[row][column] = cell
        file = saved("".join(",".join(cells) + "\n" for cells in rows))
        with open_reading(file, Options(), lambda _: None) as reading:
            assert [len(item.as_sent.rows) for item in reading.items] == [2, 2], rows


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("broken", [("TH QD", "TH,QD"), ("t1,", ""), ("TH", '"TH')])
def test_a_broken_row_spoils_its_own_round_and_no_other(cutcard, broken, order):
    def line(row, name):
        return ",".join(row.replace("007", name).split(",")[::order])

    rows = [
        line(HEADER, ""),
        line(THIRD, "1"),
        line(THIRD, "2").replace(*broken),
        line(FOURTH, "2"),
    ]
    checked = cutcard("check", saved("\n".join([*rows, line(THIRD, "3"), ""])), "--json")
    assert [verdict["round"] for verdict in checked.lines] == ["1", "3"]
    assert "with all 2 rows" in checked.err


def test_an_amount_cut_in_two_by_its_comma_is_not_read_as_its_half(cutcard):
    checked = cutcard("check", sheet(THIRD.replace("21.00", "1,000")), "--json")
    assert (checked.out, "18 cells" in checked.err) == ("", True)


def test_a_net_column_is_suspected_when_it_is_below_zero(cutcard):
    assert 'payout = "net"' in cutcard("check", sheet(THIRD.replace("21.00", "-10.50"))).err


@pytest.mark.parametrize("seed", range(3))
def test_a_cell_too_many_or_too_few_spoils_its_own_round_and_no_other(seed):
    random = Random(seed)
    for _ in range(300):
        order = random.sample(range(17), 17) if seed else range(17)
        rows = [[row[at] for at in order] for row in table()]
        broken, at = random.choice(rows[1:]), random.randrange(17)
        broken[at : at + 1] = random.choice([[], [broken[at], "00"]])
        with open_reading(saved(rows), Options(), lambda _: None) as reading:
            assert [len(item.as_sent.rows) for item in reading.items] == [2, 2], rows


def test_an_open_rounds_end_is_no_split_in_a_sheet_without_actions(cutcard):
    rows = "r,TS 8H,1,p,10,5H 6D,10,,open,-,-", "r,TS 8H,1,p,10,5H 6D 9C,10,5,,-,-"
    header = "round,dealer,box,player,bet,cards,stake,paid,status,other_stake,other_paid,currency"
    file = saved("".join(f"{x}\n" for x in (header, *(f"{row},EUR" for row in rows))))
    assert cutcard("check", file, "--ruleset=five-box", "--json").lines[0]["owed"] == {"p": "15.00"}


def test_a_worksheet_row_with_cells_only_past_the_limit_is_rejected(cutcard):
    checked = cutcard("check", saved(as_xlsx([*table(), [""] * 1000 + ["x"]])), "--json")
    assert (len(checked.lines), checked.status) == (2, 2)
    assert "row 6: the row has more than the limit of 1,000 cells" in checked.err


@pytest.mark.parametrize("title", ["Report", "Report, page 1", "Report\n", "Report\n,,,\n,,,"])
def test_a_header_is_found_below_as_many_titles_as_the_limit(cutcard, title):
    clean = cutcard("check", saved(CLEAN), "--json").lines
    assert cutcard("check", saved(f"{title}\n" * 100 + CLEAN), "--json").lines == clean
    refused = cutcard("check", saved(f"{title}\n" * 101 + CLEAN))
    assert "above a header is 100 rows" in refused.err


def test_long_rows_with_one_id_are_rejected_a_few_at_a_time(monkeypatch):
    monkeypatch.setattr("importers.sheets.round_versions.MAX_CHARACTERS_WITH_ONE_ID", 25_000)
    file = saved(f"{HEADER},note\n" + f"{THIRD},{'x' * 10_000}\n" * 9)
    with open_reading(file, Options(), lambda _: None) as reading:
        rejections = list(reading.items)
    assert [len(rejection.as_sent.rows) for rejection in rejections] == [3, 3, 3]
    assert all("characters" in rejection.causes for rejection in rejections)


def test_a_long_row_counts_in_full_towards_its_batch():
    file = saved(f"{HEADER},note\n{THIRD},{'x' * 10_000}\n")
    with open_reading(file, Options(), lambda _: None) as reading:
        assert next(reading.items).size > 10_000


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


def test_text_shaped_like_rich_text_stays_text_in_a_workbook(cutcard):
    player = "<r><t>x</t></r>"
    cutcard("import", saved(CLEAN.replace("p-3", player)))
    cutcard("export", "--output", "rounds.xlsx")
    assert any(player in row for row in load_workbook("rounds.xlsx").active.values)
