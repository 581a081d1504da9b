"""However a file was saved or typed, it gives what the clean file gives."""

import csv
import gzip
import io
import json
import sys
import unicodedata
from datetime import datetime
from itertools import count
from pathlib import Path

import pytest

from domain.cards import SUIT_SIGNS, card_name
from tests.support.rounds import win
from tests.support.sample_files import LINES, MONEY, ROUNDS, WALLET, typed
from tests.support.sheets import AMOUNTS, CLEAN, as_csv, as_xlsx, changed, saved, table


@pytest.fixture
def outcome(cutcard):
    """All that a new home holds after the import."""
    homes = count()

    def of(content, *options):
        home = ["--home", f"home-{next(homes)}"]
        file = content if content == "-" else saved(content)
        imported = cutcard(*home, "import", file, "--json", *options)
        assert imported.status == 1, imported.err
        return [cutcard(*home, x, "--json").lines for x in ("export", "findings", "balances")]

    return of


@pytest.fixture(scope="module")
def outcomes():
    return {}


@pytest.fixture
def clean(outcome, outcomes):
    """The clean file's outcome, worked out by the first test that asks."""
    if LINES not in outcomes:
        outcomes[LINES] = outcome(LINES)
    return outcomes[LINES]


def times(pattern):
    return lambda rows: changed(
        ["time"], lambda x: datetime.fromisoformat(x).strftime(pattern), rows
    )


def amounts(spell):
    return lambda rows: changed(MONEY, lambda x: spell(f"{float(x):,.2f}"), rows)


def cards(spell, between=" "):
    return lambda rows: changed(
        ["cards", "dealer"], lambda x: between.join(map(spell, x.split())), rows
    )


def continental(amount):
    return amount.translate(str.maketrans(",.", ".,"))


def padded_ids(rows):
    def finish(book):
        for row in book.active.iter_rows():
            for cell in row:
                if isinstance(cell.value, str) and cell.value.isdigit():
                    cell.value, cell.number_format = int(cell.value), "0" * len(cell.value)

    return as_xlsx(rows, finish=finish)


AS_SAVED = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "UTF-16, big end first and unmarked": lambda text: text.encode("utf-16-be"),
    "UTF-32": lambda text: text.encode("utf-32"),
    "Windows-1252": lambda text: text.encode("cp1252"),
    "Windows line ends": lambda text: text.replace("\n", "\r\n"),
    "old Mac line ends": lambda text: text.replace("\n", "\r"),
    "no last line end": str.strip,
    "empty lines": lambda text: "\n" + text.replace("\n", "\n \n"),
    "accents apart": lambda text: unicodedata.normalize("NFD", text),
    "gzip": lambda text: gzip.compress(text.encode("utf-16")),
}
AS_A_SHEET = {
    "CSV": as_csv,
    "TSV": lambda rows: as_csv(rows, "\t"),
    "all in quotes": lambda rows: as_csv(rows, quoting=csv.QUOTE_ALL),
    "spaces around quotes": lambda rows: as_csv(rows, quoting=csv.QUOTE_ALL).replace(
        '","', '" , "'
    ),
    "semicolons and decimal commas": lambda rows: as_csv(amounts(continental)(rows), ";"),
    "Excel's separator line": lambda rows: "sep=;\n" + as_csv(rows, ";"),
    "thousands separators": amounts(str),
    "currency signs": amounts("€{}".format),
    "signs in Windows-1252": lambda rows: as_csv(
        amounts(lambda x: f"{continental(x)} €")(rows), ";"
    ).encode("cp1252"),
    "a title": lambda rows: [["Report; March, 2026"], [], ["Made by", "back office"], *rows],
    "empty rows": lambda rows: [x for row in rows for x in (row, [""] * len(row))],
    "a header on each page": lambda rows: [*rows[:2], rows[0], *rows[2:]],
    "totals": lambda rows: [*rows, ["Total", *[""] * 3, "99.00"]],
    "a footer": lambda rows: [*rows, ["Summe", *[""] * 3, "99.00"], ["(4 rows affected)"]],
    "an extra column": lambda rows: [["a, b\nc" if n else "Note", *x] for n, x in enumerate(rows)],
    "reordered columns": lambda rows: [row[::-1] for row in rows],
    "a separator at each end": lambda rows: [rows[0], *([*row, ""] for row in rows[1:])],
    "no empty cells at the end": lambda rows: "".join(",".join(x).rstrip(",") + "\n" for x in rows),
    "headers as words": lambda rows: [
        [f" {x.replace('_', ' ').title()} " for x in rows[0]],
        *rows[1:],
    ],
    "any case": lambda rows: changed(
        ["actions", "type", "currency", "cards", "ruleset"], lambda x: f" {x.swapcase()} ", rows
    ),
    "fillers": lambda rows: [[cell or "NULL" for cell in row] for row in rows],
    "ids kept from Excel": lambda rows: changed(["round", "player"], '="{}"'.format, rows),
    "day first": times("%d/%m/%Y %H:%M:%S"),
    "month first": times("%m/%d/%Y %I:%M:%S %p"),
    "months by name": times("%d %b %Y %H:%M:%S"),
    "Unix times": lambda rows: changed(
        ["time"], lambda x: int(datetime.fromisoformat(x).timestamp()), rows
    ),
    "XLSX of text": as_xlsx,
    "XLSX of numbers and dates": lambda rows: as_xlsx(typed(rows)),
    "XLSX with ids as padded numbers": padded_ids,
    "XLSX with a cover and a title": lambda rows: as_xlsx(
        [["Confidential"]], [["March"], [], *rows]
    ),
    "XLSX with a summary": lambda rows: as_xlsx(rows, [["Day", "Bets"], ["2026-03-01", *[2] * 16]]),
    "XLSX over two worksheets": lambda rows: as_xlsx(rows[:3], [rows[0], *rows[3:]]),
    "XLSX in gzip": lambda rows: gzip.compress(as_xlsx(rows)),
}
AS_ROUNDS = {
    "10h": cards(lambda x: x.replace("T", "10").lower()),
    "Th, with commas": cards(str.title, ", "),
    "T♥": cards(lambda x: x[0] + SUIT_SIGNS[x[1]]),
    "ten of hearts": cards(card_name),
    "ten of hearts, with commas": cards(card_name, ","),
    "stay and double down": lambda rows: changed(["actions"], lambda x: x.replace("stand", "Stay").replace("double", "double down"), rows),
    "merged cells": lambda rows: [*rows[:2], [""] * 9 + rows[2][9:], rows[3], [""] * 6 + rows[4][6:]],
    "a sum with no label": lambda rows: [*rows, [""] * 11 + ["3770.50", "6293.00"]],
    "a note that says total": lambda rows: [[*rows[0], "note"], rows[1], [""] * 9 + rows[2][9:] + ["Total 17"], *rows[3:]],
    "a dash for zero": lambda rows: changed(AMOUNTS, lambda x: " -   " if x == "0.00" else x, rows),
    "side bets on every row": lambda rows: [*rows[:2], rows[2][:13] + rows[1][13:], *rows[3:]],
    "zeroes for no bet": lambda rows: [x[:13] + [cell or "0" for cell in x[13:]] for x in rows],
    "rows apart": lambda rows: [rows[n] for n in (0, 1, 3, 2, 4)],
}  # fmt: skip
AS_JSON = {
    "an array": json.dumps(ROUNDS),
    "an indented array": json.dumps(ROUNDS, indent=2).replace("\n", "\r\n"),
    "indented objects": "\n".join(json.dumps(written, indent=1) for written in ROUNDS),
    "other notations": LINES.replace('"TH"', '"ten of hearts"')
    .replace('"double"', '"Double Down"')
    .replace('"2500"', '"€2,500.00"')
    .replace('"2026-03-14T09:05:30Z"', "1773479130"),
}


@pytest.mark.parametrize("form", AS_SAVED)
@pytest.mark.parametrize(
    "text", [CLEAN, LINES, json.dumps(ROUNDS, ensure_ascii=False)], ids=["CSV", "lines", "array"]
)
def test_rounds_however_they_were_saved(outcome, clean, form, text):
    assert outcome(AS_SAVED[form](text)) == clean


@pytest.mark.parametrize("form", AS_A_SHEET | AS_ROUNDS)
def test_a_sheet_of_rounds_however_it_was_typed(outcome, clean, form):
    assert outcome((AS_A_SHEET | AS_ROUNDS)[form](table())) == clean


@pytest.mark.parametrize("form", AS_JSON)
def test_other_forms_of_json(outcome, clean, form):
    assert outcome(AS_JSON[form]) == clean


@pytest.mark.parametrize("form", AS_SAVED | AS_A_SHEET)
def test_a_statement_however_it_was_saved_or_typed(cutcard, form):
    content = AS_SAVED[form](WALLET) if form in AS_SAVED else AS_A_SHEET[form](table(WALLET))
    cutcard("import", saved(WALLET))
    counts = cutcard("import", saved(content), "--json").json
    assert (counts["duplicates"], counts["rejected"]) == (3, 0)


@pytest.mark.parametrize(
    "content",
    [CLEAN.encode(), gzip.compress(LINES.encode()), as_xlsx(table())],
    ids=["CSV", "gzip", "XLSX"],
)
def test_standard_input(outcome, clean, monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert outcome("-") == clean


@pytest.mark.parametrize("form", [name for name in AS_SAVED if name != "gzip"])
def test_rulesets_schedules_and_mappings_however_they_were_saved(outcome, clean, form):
    def toml(name, text):
        return saved(AS_SAVED[form](text), name)

    toml("rules.toml", '# Für t1\nextends = "five-box"\nname = "five-box"\n')
    schedule = toml("plan.toml", '# Für t1\n[[schedule]]\ntable = "t1"\nruleset = "rules.toml"\n')
    mapping = toml("theirs.toml", '[columns]\nplayer = "Tückin"\n')
    theirs = CLEAN.replace("player", "Tückin")
    assert outcome(theirs, "--ruleset", schedule, "--mapping", mapping) == clean


def test_another_code_page_takes_an_option_and_a_guess_is_said(cutcard):
    file = saved(CLEAN.replace("Zoë", "Łucja").encode("cp1250"))
    assert "read as Windows-1252; --encoding" in cutcard("check", file).out
    cutcard("import", file, "--encoding", "windows-1250")
    assert "Łucja" in cutcard("balances").out


WHOLE = changed(AMOUNTS, lambda x: f"{float(x):,.0f}")


@pytest.mark.parametrize(
    ("rows", "named", "option", "meant"),
    [
        (WHOLE[:3], "line 2: bet: '1,250' is 1250 or 1.250", ["--decimal-mark", "point"], '"1250.00"'),
        (changed(AMOUNTS, continental, WHOLE[:3]), "line 2: bet: '1.250'", ["--decimal-mark", "comma"], '"1250.00"'),
        (times("%d/%m/%Y %H:%M")(table()[:3]), "line 2: time: '04/03/2026 20:15'", ["--date-order", "dmy"], "2026-03-04T"),
        (times("%m/%d/%y")(table()[:3]), "line 2: time: '03/04/26'", ["--date-order", "mdy"], "2026-03-04T"),
    ],
)  # fmt: skip
def test_two_readings_stop_the_file_until_an_option_settles_them(
    cutcard, home, rows, named, option, meant
):
    refused = cutcard("import", saved(rows))
    assert (refused.status, refused.err.count("\n"), home.exists()) == (2, 1, False)
    assert named in refused.err
    assert " ".join(option) in refused.err
    assert cutcard("import", saved(rows), *option).status == 0
    assert meant in cutcard("export").out


def test_a_later_row_settles_an_earlier_one(cutcard):
    cutcard("import", saved([*WHOLE[:3], *table()[3:]]))
    assert cutcard("export").lines[0]["boxes"][0]["bet"] == "1250.00"


def test_a_currency_with_thousandths_needs_no_option(cutcard):
    rows = changed(AMOUNTS, lambda x: x + "0", table(CLEAN.replace("EUR", "KWD")))
    cutcard("import", saved([rows[0], *rows[3:]]))
    assert cutcard("export").json["boxes"][0]["bet"] == "10.500"


def test_the_summary_says_which_zone_was_taken(cutcard):
    file = saved(times("%Y-%m-%d %H:%M")(table()))
    assert "without a zone were taken as UTC" in cutcard("check", file).out
    assert "without a zone were taken as UTC" in cutcard("check", file, "--json").err
    assert "taken as Europe/Malta" in cutcard("import", file, "--timezone", "Europe/Malta").out
    assert cutcard("export").lines[0]["time"] == "2026-03-04T19:15:00Z"
    assert "zone" not in cutcard("check", saved(CLEAN)).out
    assert "unknown time zone" in cutcard("check", file, "--timezone", "Malta/../x").err


def test_a_round_shows_where_it_came_from(cutcard):
    for name, content in {"a": CLEAN, "b": as_xlsx(table()), "c": json.dumps(ROUNDS)}.items():
        cutcard("import", saved(content, Path(name)), "--source", name)
    places = [cutcard("replay", f"{name}/007", "--json").json["from"][0] for name in "abc"]
    assert [place.partition(", in import")[0] for place in places] == [
        *("a, line 4", "b, sheet Sheet, row 4", "c, line 1, item 2")
    ]


def test_a_source_on_a_rounds_first_row_holds_for_the_rest(cutcard):
    rows = [[x, *row] for x, row in zip(["source", "acme", "", "acme", ""], table(), strict=True)]
    assert [x["source"] for x in cutcard("check", saved(rows), "--json").lines] == ["acme", "acme"]


def test_a_side_bet_whose_name_begins_like_a_total_is_not_passed_over(cutcard):
    sheet = saved(
        "round,ruleset,currency,dealer,box,player,bet,cards,actions,stake,paid,"
        "other_name,other_stake,other_paid\n"
        "r,five-box,EUR,TS 8H,1,p,10,TH 9C,stand,10,20,21+3,1,0\n"
        "r,,,,,,,,,,,Total 20,5,50\n"
    )
    assert "totals" not in cutcard("import", sheet).err
    assert "Total 20" in cutcard("export").out


def test_currency_is_for_files_that_name_none(cutcard):
    def staked_in(content):
        out = cutcard("import", saved(content), "--currency", "SEK", "--dry-run").out
        return {code for code in ("EUR", "SEK") if f".00 {code}" in out}

    column = table()[0].index("currency")
    assert staked_in(as_csv([row[:column] + row[column + 1 :] for row in table()])) == {"SEK"}
    assert staked_in(as_csv(table())) == {"EUR"}
    assert staked_in(json.dumps(win() | {"currency": None})) == {"SEK"}
    assert staked_in(json.dumps(win())) == {"EUR"}
    assert "unknown currency" in cutcard("check", saved("{}"), "--currency", "crowns").err
