"""A sheet that `export` writes reads back the same, and is safe to open."""

import io
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook

from importers.history.json_format import history_json
from importers.read_file import open_reading
from importers.reading import Options
from importers.sheets import workbook, writing
from importers.sheets.columns import EXPORTED
from service.rounds.export import write
from tests.support.paths import CASES
from tests.support.rounds import bet, box, hand, read, round_, win
from tests.support.sheets import CLEAN, HEADER, as_csv, import_counts, saved, table
from tests.support.strategies import NONSENSE
from tests.support.tables import rulesets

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
    named = [
        round_("TS 8H", box(hand("KH QD"), player=text), id=text, table=text) for text in AWKWARD
    ]
    cutcard("import", CASES / "rounds.jsonl", history(void, *named))
    assert cutcard("export", "--output", f"all.{form}").status == 0
    assert cutcard("--home", "other", "import", f"all.{form}", "--json").json["rejected"] == 0
    assert cutcard("--home", "other", "export").lines == cutcard("export").lines


@settings(max_examples=100, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(NONSENSE, rulesets(), st.sampled_from(["csv", "csv", "csv", "xlsx"]))
def test_any_round_reads_back_from_a_sheet_as_it_does_from_json(written, ruleset, form):
    exported = history_json(*read(written, ruleset))
    with Path("sheet").open("wb") as file:
        write([exported], form, file, EXPORTED)
    with open_reading(Path("sheet"), Options(), lambda _: None) as reading:
        (back,) = reading.items
    assert (back.record, back.rules) == read(exported)


def test_a_users_text_is_never_a_formula(cutcard, history):
    cutcard(
        "import",
        history(*(round_("TS 8H", box(hand("KH QD"), player=text), id=text) for text in AWKWARD)),
    )
    exported = table(cutcard("export", "--format", "csv").out)
    assert ",".join(exported[0]).startswith(HEADER)
    assert [row[7] for row in exported[1:6]] == ["'=1+1", "'@x", "'-x", "'+x", "''=x"]
    cutcard("export", "--format", "xlsx", "--output", "book")
    cells = [row[7] for row in load_workbook(io.BytesIO(Path("book").read_bytes())).active.rows]
    assert [(cell.value, cell.data_type) for cell in cells[1:7]] == [
        (text, "s") for text in AWKWARD[:6]
    ]


def test_what_does_not_fit_one_worksheet_goes_on_to_the_next(cutcard, monkeypatch):
    for module in workbook, writing:
        monkeypatch.setattr(module, "MAX_ROWS", 4)
    cutcard("import", saved(as_csv(table())))
    cutcard("export", "--output", "all.xlsx")
    assert load_workbook("all.xlsx").sheetnames == ["Rounds", "Rounds 2"]
    assert import_counts(cutcard("import", "all.xlsx", "--json")) == [0, 2, 0, 0]


def test_text_shaped_like_rich_text_stays_text_in_a_workbook(cutcard):
    player = "<r><t>x</t></r>"
    cutcard("import", saved(CLEAN.replace("p-3", player)))
    cutcard("export", "--output", "rounds.xlsx")
    assert any(player in row for row in load_workbook("rounds.xlsx").active.values)
