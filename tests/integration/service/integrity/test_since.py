"""`verify --since` checks what is new and what that bears on, and says what it leaves out."""

import json
from pathlib import Path

import pytest

from projections.fairness import feeding
from service.core.home import open_home
from service.integrity.last_check import last_checks
from tests.support import slices
from tests.support.dashboard import work_on
from tests.support.homes import edit, reseal, sql, tamper
from tests.support.rounds import OPEN, SETTLED, at, hand, round_, win
from tests.support.sheets import saved, statement
from tests.support.supplier_files import STAKE_SEED, stake_bet

WHY = "--reason", "a mistake"


@pytest.fixture
def since(cutcard, history):
    """Two older rounds at a table of their own, a verified checkpoint, and one newer round."""
    cutcard("import", history(win("old", table="a"), win("short", paid=19, table="a")))
    Path("held").write_text(cutcard("checkpoint").out, encoding="utf-8")
    cutcard("verify")
    cutcard("import", history(win("new", paid=20, table="b", shoe="s")))
    return lambda *more: cutcard("verify", "--since", "held", *more)


def words(result):
    return " ".join(result.out.split())


def test_it_checks_the_new_rounds_and_says_what_it_left_out(cutcard, since, home):
    checked, size = since("--json"), int(Path("held").read_text(encoding="utf-8").split()[1])
    figures = {key: checked.json[key] for key in ("intact", "since", "rounds", "verified")}
    assert figures == {"intact": True, "since": size, "rounds": 1, "verified": 1}
    assert checked.status == 1
    assert "1 unresolved finding outside this check" in checked.json["not_checked"][1]
    said = words(since())
    assert "An edit to an older event goes unseen until a whole `cutcard verify`." in said
    assert "has only grown" in said
    assert "No money is owed" not in said
    with open_home(home) as opened:
        checks = last_checks(opened)
    assert (checks.last.since, checks.whole.events) == (size, size)
    whole = cutcard("verify", "--json").json
    assert (whole["since"], whole["not_checked"], whole["rounds"]) == (None, [], 3)


def test_a_new_fault_is_reported(cutcard, history, since):
    cutcard("import", history(win("worse", paid=0, table="b")))
    checked = since()
    assert (checked.status, "worse" in checked.out, "short" in checked.out) == (1, True, False)


def test_an_edit_to_an_older_event_waits_for_a_whole_check_which_is_not_undone(
    cutcard, since, home
):
    tamper(home, edit('"paid":1900', '"paid":2000'))
    assert since("--json").json["intact"]
    assert not cutcard("verify", "--json").json["intact"]
    assert not since("--json").json["intact"]
    with open_home(home) as opened:
        assert last_checks(opened).failed


def test_a_checkpoint_that_was_never_verified_is_not_taken_for_one(cutcard, history, since):
    Path("held").write_text(cutcard("checkpoint").out, encoding="utf-8")
    assert "has no record" in words(since())
    assert "has no record" in words(since())
    cutcard("verify")
    for number in range(2):  # One night after another.
        cutcard("import", history(win(f"{number}")))
        next_one = cutcard("checkpoint").out
        assert "has no record" not in words(since())
        Path("held").write_text(next_one, encoding="utf-8")


@pytest.mark.parametrize(
    "harm",
    [
        lambda home: tamper(home, edit('"round":"new"', '"round":"now"')),
        lambda home: tamper(home, "DELETE FROM stored_events WHERE originator_id LIKE '%/new'"),
        lambda home: (tamper(home, edit('"paid":1900', '"paid":2000')), reseal(home)),
        lambda home: sql(home, "UPDATE rounds SET unchecked = '' WHERE round = 'new'", "views"),
        lambda home: sql(home, "DELETE FROM shoe_parts", "views"),
        lambda home: sql(home, "DELETE FROM monitors WHERE table_name = 'b'", "views"),
        lambda home: sql(home, "UPDATE monitors SET source = 'q' WHERE table_name = 'b'", "views"),
        lambda home: sql(home, "INSERT INTO monitor_days VALUES (2, 0, 0, '{}')", "views"),
        lambda home: sql(home, "UPDATE monitors SET alarms = 1 WHERE table_name = 'b'", "views"),
    ],
)
def test_anything_wrong_gets_the_answer_of_a_whole_check(cutcard, since, home, harm):
    harm(home)
    checked = since("--json")
    whole = cutcard("verify", "--checkpoint=held", "--key", home / "verifier.key", "--json")
    assert (checked.status, checked.json["intact"]) == (1, False)
    assert checked.json == whole.json


def test_a_checkpoint_of_another_journal_does_not_pass(cutcard, history, since, home):
    cutcard("--home", "other", "import", history(win()))
    Path("held").write_text(cutcard("--home", "other", "checkpoint").out, encoding="utf-8")
    checked = since()
    assert (checked.status, "The checkpoint held does not hold" in checked.err) == (1, True)
    with open_home(home) as opened:
        assert not last_checks(opened).failed


def test_a_file_that_is_no_checkpoint_is_an_error(since):
    Path("held").write_text("yesterday", encoding="utf-8")
    checked = since()
    assert (checked.status, "Cannot read the checkpoint held" in checked.err) == (2, True)


def test_a_checkpoint_outlasts_the_key_that_signed_it(cutcard, since):
    assert cutcard("replace-key", *WHY).status == 0
    assert since("--json").json["since"]


def test_with_too_many_ties_the_whole_journal_is_checked(cutcard, history, since, monkeypatch):
    monkeypatch.setattr("projections.slices.since.MOST_SPANS", 0)
    cutcard("import", history(win("more", table="a")))
    assert "The whole journal was checked" in since().out
    assert since("--json").json["rounds"] == 4


def test_a_fairness_monitor_goes_on_from_its_last_snapshot(cutcard, history, home, monkeypatch):
    monkeypatch.setattr(feeding, "BLOCKS_PER_SNAPSHOT", 1)
    cutcard("import", history(*(win(f"{n}", shoe=f"{n // 2}") for n in range(105))))
    Path("held").write_text(cutcard("checkpoint").out, encoding="utf-8")
    cutcard("import", history(win("new")))
    checked = cutcard("verify", "--since=held", "--json")
    assert checked.json["rounds"] == 6


def test_every_kind_of_news_takes_in_the_older_rounds_that_it_bears_on(cutcard, history, home):
    def king(id_):
        return round_("9C 9S", hand("KH 9D", paid=20), id=f"{id_}", shoe="s", table="kings")

    def bets(*ids):
        return saved(json.dumps([stake_bet(1) | {"iid": f"house:{id_}"} for id_ in ids]))

    cutcard("simulate", "--rounds", 3, "--seed", 1, "--keep-shoe")
    early, nonce, wallet = history(king(0)), bets("first"), statement("1 bet 10 a", "2 bet 10 late")
    cutcard("import", early, history(*map(king, range(1, 7))), nonce, bets("second"))
    rounds = [win(id_, time=at(1), table=id_) for id_ in "ab"]
    cutcard("import", history(*rounds, OPEN, win("short", paid=19), win("0", paid=0)))
    for news in (
        ("import", history(SETTLED)),
        ("import", wallet),
        ("import", deposit := statement("d deposit 5 -")),
        ("import", statement("d deposit 6 -")),
        ("import", history(win("late", table="late"))),
        ("import", history(rounds[1] | {"table": "c"})),
        ("accept", "b", *WHY),
        ("import", "--seeds", seeds := saved(STAKE_SEED)),
        ("retire", "t1"),
        lambda: work_on(home, "short", "0"),
        *(("retract", file.name, *WHY) for file in (early, nonce, seeds, wallet, deposit)),
    ):
        before = slices.snapshot(home)
        news() if callable(news) else cutcard(*news)
        scope = slices.check_since(home, before)
        assert scope.stop > scope.after
        assert sum(stop - after for after, stop in scope.spans) < scope.stop


def test_older_rounds_that_lie_together_are_read_together(cutcard, history, home):
    cutcard("import", history(*(win(f"{n}", table=f"{n % 2}") for n in range(20))))
    before = slices.snapshot(home)
    cutcard("import", statement(*(f"{n} bet 10 {n}" for n in range(20))))
    assert len(slices.check_since(home, before).spans) <= 2
