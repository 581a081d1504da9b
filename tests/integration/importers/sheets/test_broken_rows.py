"""A row that cannot be read rejects its own round, whole, and no other."""

from itertools import product
from random import Random

import pytest

from importers.read_file import open_reading
from importers.reading import Options
from tests.support.sheets import (
    CLEAN,
    FIRST,
    FOURTH,
    HEADER,
    SECOND,
    THIRD,
    import_counts,
    saved,
    sheet_of,
    table,
)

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
    imported = cutcard(
        "import", sheet_of(THIRD.replace("007", "a"), *rows, THIRD, FOURTH), "--json"
    )
    assert (import_counts(imported), imported.status) == ([2, 0, 0, 1], 2)
    assert cause in imported.err
    assert "with all 2 rows" in imported.err
    assert [written["round"] for written in cutcard("export").lines] == ["a", "007"]


def test_an_unreadable_row_far_from_the_rest_still_rejects_its_round(cutcard):
    imported = cutcard(
        "import", sheet_of(THIRD, FIRST, SECOND, FOURTH.replace("AC", "1C")), "--json"
    )
    assert import_counts(imported) == [1, 0, 0, 1]
    assert "line 5: cards" in imported.err


def test_two_stray_quotes_do_not_swallow_the_rows_between(cutcard):
    rows = [THIRD.replace("007", name) for name in "abc"]
    file = sheet_of(rows[0].replace("t1", '"t1'), rows[1], rows[2].replace("t1", 't1"'))
    assert [verdict["round"] for verdict in cutcard("check", file, "--json").lines] == ["b", "c"]


def test_a_file_that_is_cut_off_in_an_amount_is_no_short_payment(cutcard):
    checked = cutcard("check", saved(CLEAN[: CLEAN.rindex("22.00") + 1]), "--json")
    assert (checked.json["round"], checked.status) == ("r-1", 2)
    assert "ends in the middle of this row" in checked.err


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
    checked = cutcard("check", sheet_of(THIRD.replace("21.00", "1,000")), "--json")
    assert (checked.out, "18 cells" in checked.err) == ("", True)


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
