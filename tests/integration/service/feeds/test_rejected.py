"""Files and rows that could not be read, until they come mended."""

import gzip
import json
from pathlib import Path

import pytest

from domain.errors import CutcardError
from service.core.home import open_home
from tests.support.api import row
from tests.support.feeds import checks, line, problems, sheet, state
from tests.support.rounds import box, hand, round_, win
from tests.support.sheets import saved, statement
from tests.support.slices import check_since, snapshot

BAD = line(2, "KH ZZ")


def events_in(home):
    with open_home(home) as opened:
        return opened.journal.rows_after(0, opened.journal.last_position())


def test_a_rejected_round_is_open_until_that_round_comes(cutcard, home):
    cutcard("import", sheet(1, BAD, line(3, "ZZ"), name="day.csv"))
    assert problems(cutcard, "rejected", "file", "rows") == [("day.csv", 2)]
    assert "line 3, round r-2, cards" in cutcard("feeds").out
    cutcard("import", sheet(1, 3, 4, name="day.csv"))  # Sent again, and without one of them.
    cutcard("import", sheet(2), "--dry-run")
    assert problems(cutcard, "rejected", "rows") == [(1,)]
    before = snapshot(home)
    cutcard("import", mended := sheet(2))
    assert state(cutcard, "rejected") == "agrees"
    check_since(home, before)
    cutcard("retract", mended.name, "--reason", "x")
    assert state(cutcard, "rejected") == "open"
    assert cutcard("verify").status == 0


def test_an_import_that_stops_before_its_end_leaves_the_same_when_run_again(cutcard, monkeypatch):
    def stop(*_):
        raise CutcardError("Stopped.")

    cutcard("import", sheet(line(1, "ZZ"), name="first.csv"))
    with monkeypatch.context() as patch:
        patch.setattr("service.imports.receipts.FileReceipt.entries", stop)
        assert "Stopped" in cutcard("import", sheet(1, BAD, name="second.csv")).err
    cutcard("import", "second.csv")
    assert problems(cutcard, "rejected", "file") == [("second.csv",)]


def test_a_row_that_is_rejected_again_is_one_problem(cutcard):
    cutcard("import", sheet(BAD, name="first.csv"), again := sheet(1, BAD, name="again.csv"))
    assert problems(cutcard, "rejected", "file") == [("again.csv",)]
    cutcard("retract", again.name, "--reason", "x")
    assert problems(cutcard, "rejected", "file") == [("first.csv",)]


def test_another_sources_round_mends_nothing(cutcard):
    cutcard("import", sheet(BAD), "--source", "a")
    cutcard("import", sheet(2), "--source", "b")
    assert [(each["source"], each["state"]) for each in checks(cutcard, "rejected")] == [
        ("a", "open"),
        ("b", "agrees"),
    ]


def test_retracting_an_import_takes_its_rejections_with_it(cutcard):
    cutcard("import", sheet(5), file := sheet(1, BAD))
    cutcard("retract", file.name, "--reason", "x")
    assert state(cutcard, "rejected") == "agrees"


@pytest.mark.parametrize(
    "content",
    ["", "name,salary\nsecret,1\n", gzip.compress(b"x" * 99, mtime=0)[:-9], '{"round": "secret'],
)
def test_a_wholly_rejected_file_leaves_one_trace_until_it_is_sent_again(cutcard, home, content):
    cutcard("import", sheet(1))
    for _ in range(2):
        assert cutcard("import", saved(content, "day.csv")).status == 2
    assert problems(cutcard, "rejected", "file") == [("day.csv",)]
    (stored,) = [event for event in events_in(home) if event[3] == "file-received/1"]
    assert b"secret" not in stored[4]
    assert b"salary" not in stored[4]
    cutcard("import", sheet(2, name="other.csv"))
    assert state(cutcard, "rejected") == "open"
    cutcard("import", sheet(2, name="day.csv"))
    assert state(cutcard, "rejected") == "agrees"


def test_a_name_that_every_file_has_mends_nothing(cutcard):
    cutcard("import", sheet(1, name="export.csv"))
    cutcard("import", saved("", "export.csv"))
    cutcard("import", sheet(2, name="export.csv"))
    assert state(cutcard, "rejected") == "open"


def test_the_right_options_mend_a_file_and_wrong_ones_later_do_not_spoil_it(cutcard):
    cutcard("import", sheet(1))
    file = saved(sheet(2).read_text().replace("round,", "ref,", 1))
    cutcard("import", file)
    assert state(cutcard, "rejected") == "open"
    cutcard("import", file.rename("renamed"), "--mapping", saved('columns.round = "ref"'))
    cutcard("import", "renamed")
    assert state(cutcard, "rejected") == "agrees"


def test_a_row_without_an_id_is_mended_by_its_saved_reject(cutcard, history):
    cutcard("import", history(win("1"), win("")), "--rejects", "rejects")
    cutcard("import", history(win("3")))
    assert state(cutcard, "rejected") == "open"
    cutcard("import", saved(json.dumps(json.loads(Path("rejects").read_text()) | {"round": "2"})))
    assert state(cutcard, "rejected") == "agrees"


def test_a_rejected_part_needs_that_players_part(cutcard, history):
    def part(player, number, cards):
        return round_(
            "TS 8H", box(hand(cards, paid=20), number=number, player=player), partial=True
        )

    cutcard("import", history(part("a", 1, "KH ZZ")), history(part("b", 2, "KS QS")))
    assert state(cutcard, "rejected") == "open"
    cutcard("import", history(part("a", 1, "KH QH")))
    assert state(cutcard, "rejected") == "agrees"


def test_wallet_rows_and_posted_items_are_followed_too(cutcard, dashboard):
    post = dashboard.token("post").client.post
    cutcard("import", statement("d deposit ? -"))
    for _ in range(2):
        post("/api/v1/rounds", json=[win("1", paid="lots")])
    post("/api/v1/transactions", json=[row("t", "bet", "ten")])
    assert len(problems(cutcard, "rejected")) == 3
    post("/api/v1/transactions", json=[row("d", "deposit", "5", round=None), row("t", "bet", "10")])
    cutcard("import", saved(json.dumps(win("1"))))
    assert state(cutcard, "rejected") == "agrees"


def test_rows_beyond_the_limit_are_counted_and_need_the_whole_file_again(cutcard, monkeypatch):
    monkeypatch.setattr("service.imports.receipts.MAX_ROWS_FOLLOWED", 1)
    cutcard("import", sheet(1, BAD, line(3, "ZZ"), name="day.csv"))
    cutcard("import", sheet(2))
    assert problems(cutcard, "rejected", "rows") == [(1,)]
    cutcard("import", sheet(1, 2, 3, name="day.csv"))
    assert state(cutcard, "rejected") == "agrees"


def test_rows_that_an_earlier_release_only_counted_are_open(cutcard, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("service.imports.receipts.FileReceipt.entries", lambda *_: [])
        cutcard("import", sheet(1, BAD), "--source", "a")
    assert [(each["source"], each["state"]) for each in checks(cutcard, "rejected")] == [
        ("a", "open")
    ]
    assert cutcard("verify").status == 0


def test_each_empty_file_is_a_problem_of_its_own(cutcard):
    cutcard("import", sheet(1))
    cutcard("import", saved("", "monday.csv"))
    cutcard("feeds", "accept", "default", "rejected", "--reason", "closed that day")
    for _ in range(2):
        cutcard("import", saved("", "tuesday.csv"), saved("", "wednesday.csv"))
    assert problems(cutcard, "rejected", "file") == [("tuesday.csv",), ("wednesday.csv",)]
    cutcard("import", sheet(2, name="tuesday.csv"))
    assert problems(cutcard, "rejected", "file") == [("wednesday.csv",)]
