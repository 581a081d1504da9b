"""Which rows make a round, and what their cells mean."""

import pytest

from importers.read_file import open_reading
from importers.reading import Options
from tests.support.sheets import (
    FIRST,
    FOURTH,
    HEADER,
    SECOND,
    THIRD,
    import_counts,
    saved,
    sheet_of,
)

ALIKE = "007,,t1,five-box,EUR,TS 8H,2,q,10,8 T,{},10,10,,,,"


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
    assert import_counts(cutcard("import", sheet_of(*lines), "--json")) == expected


def test_an_open_round_and_its_end_may_follow_each_other(cutcard):
    opened = "r-1,,t1,five-box,EUR,AS,1,Zoë,1250,8S 8H,,1250,,,,2,12,open"
    file = saved(f"{HEADER},status\n{opened}\n{FIRST},\n{SECOND},\n")
    assert import_counts(cutcard("import", file, "--json")) == [2, 0, 0, 0]
    assert cutcard("replay", "r-1", "--json").json["verdict"] == "verified"


def test_an_empty_actions_cell_accuses_nobody(cutcard):
    verdict = cutcard("check", sheet_of(THIRD.replace("TH QD,stand", "5H 5D QD,")), "--json").json
    assert (verdict["verdict"], verdict["unchecked"][0]) == ("verified", "actions")


def test_one_id_on_very_many_rows_is_refused_by_a_limit(cutcard, monkeypatch):
    monkeypatch.setattr("importers.sheets.round_versions.MAX_ROWS_WITH_ONE_ID", 1000)
    assert "rows have this round's id" in cutcard("check", sheet_of(*[FIRST] * 1100)).err
    versions = [THIRD.replace("21.00", str(paid)) for paid in range(60)]
    imported = cutcard("import", sheet_of(*versions), "--json")
    assert import_counts(imported) == [1, 0, 49, 10]
    assert "limit of 50" in imported.err


def test_a_net_column_is_suspected_when_it_is_below_zero(cutcard):
    assert 'payout = "net"' in cutcard("check", sheet_of(THIRD.replace("21.00", "-10.50"))).err


def test_an_open_rounds_end_is_no_split_in_a_sheet_without_actions(cutcard):
    rows = "r,TS 8H,1,p,10,5H 6D,10,,open,-,-", "r,TS 8H,1,p,10,5H 6D 9C,10,5,,-,-"
    header = "round,dealer,box,player,bet,cards,stake,paid,status,other_stake,other_paid,currency"
    file = saved("".join(f"{line}\n" for line in (header, *(f"{row},EUR" for row in rows))))
    assert cutcard("check", file, "--ruleset=five-box", "--json").lines[0]["owed"] == {"p": "15.00"}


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
