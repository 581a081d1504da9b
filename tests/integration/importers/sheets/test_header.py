"""Finding a sheet's header, and refusing a file as a whole."""

import gzip
import json

import pytest

from importers.files import spool
from tests.support.rounds import win
from tests.support.sheets import (
    CLEAN,
    FOURTH,
    HEADER,
    THIRD,
    as_xlsx,
    repacked,
    saved,
    table,
)

ENTITY = b'<!DOCTYPE x [<!ENTITY a "aaaa">]><worksheet'


REFUSED = {
    "is empty": lambda: b"\n \n",
    "there is a header, and no rows": lambda: HEADER,
    "the column paid comes twice": lambda: CLEAN.replace("pairs_paid", "Paid"),
    "names no rules, so pass --ruleset": lambda: [row[:3] + row[4:] for row in table()],
    "gzip data is damaged": lambda: gzip.compress(CLEAN.encode())[:-12],
    "packed twice": lambda: gzip.compress(gzip.compress(b"a")),
    "limit of 500 times its size": lambda: gzip.compress(b" " * 3_000_000),
    "workbook is damaged": lambda: as_xlsx(table())[:-99],
    "limit for a workbook": lambda: repacked(lambda xml: xml + b" " * 30_000_000),
    "limit of 1,048,576 rows": lambda: repacked(lambda xml: xml.replace(b'<row r="5"', b'<row r="99999999999"')),
    "0 is no number of a row": lambda: repacked(lambda xml: xml.replace(b'<row r="5"', b'<row r="0"')),
    "limit of 4,000,000 bytes": lambda: repacked(lambda xml: xml.replace(b"</row>", b" " * 4_100_000 + b"</row>", 1)),
    "limit of 32 levels": lambda: repacked(lambda xml: xml.replace(b"<sheetData>", b"<a>" * 10_000)),
    "no shared text number 999": lambda: repacked(lambda xml: xml.replace(b"</row>", b'<c t="s"><v>999</v></c></row>')),
    "'B' is no address of a cell": lambda: repacked(lambda xml: xml.replace(b'"B2"', b'"B"')),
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
    errors = cutcard(
        "check", saved(CLEAN.replace("round", "Round ID").replace("player", "Playr"))
    ).err
    assert "Columns found: Round ID, time," in errors
    assert "needs round, currency, dealer, box, player" in errors
    assert "Nearest matches: 'Round ID' for round, 'Playr' for player" in errors


def test_a_misspelt_column_is_warned_of(cutcard):
    checked = cutcard("check", saved(CLEAN.replace("actions", "action")))
    assert "unknown column 'action' is ignored (did you mean actions?)" in checked.err


@pytest.mark.parametrize("title", ["Report", "Report, page 1", "Report\n", "Report\n,,,\n,,,"])
def test_a_header_is_found_below_as_many_titles_as_the_limit(cutcard, title):
    clean = cutcard("check", saved(CLEAN), "--json").lines
    assert cutcard("check", saved(f"{title}\n" * 100 + CLEAN), "--json").lines == clean
    refused = cutcard("check", saved(f"{title}\n" * 101 + CLEAN))
    assert "above a header is 100 rows" in refused.err
