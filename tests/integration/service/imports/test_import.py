"""Importing rounds: duplicates, conflicts, and open rounds that are continued."""

import json
from pathlib import Path
from unittest.mock import ANY

import pytest

from importers.rulesets.loading import game, settings_of
from service.imports import importer
from tests.support.homes import select
from tests.support.rounds import bet, box, hand, outcome, round_, win


def counts(recorded=0, duplicates=0, conflicts=0, rejected=0, skipped=0):
    return locals() | {"imports": ANY}


def balance(cutcard):
    found = cutcard("balances", "--json").json
    return found["balance"], found["on_game"]


def test_running_an_import_again_changes_nothing(cutcard, history, home):
    file = history(win("a"), win("b", paid=19), win("a", paid=0))
    assert cutcard("import", file, "--json").json == counts(recorded=2, conflicts=1)
    before = select(home)
    again = cutcard("import", file, "--json")
    assert (again.json, again.status) == (counts(duplicates=3), 1)
    assert select(home) == before


def test_the_same_round_spelled_another_way_is_a_duplicate(cutcard, history):
    boxes = [box(hand("TH QD", paid=20)), box(hand("AS KH", "", 25), number=2)]
    first = round_("TS 8H", *boxes, id="7", time="2026-03-01T20:15:00Z")
    cutcard("import", history(first))
    spelled = {"cards": ["10h", "q♦"], "actions": [{"action": "Stand"}], "stake": 10.0, "paid": 20}
    boxes = [box(hand("AS KH", None, "25.00"), number=2), box(spelled, bet="10.00")]
    second = round_("ts 8h", *boxes, id=7, time="2026-03-01T21:15:00+01:00", status="settled")
    assert cutcard("import", history(second), "--json").json == counts(duplicates=1)


def test_a_duplicate_under_other_rules_keeps_its_verdict_and_warns(cutcard, history):
    file = history(win())
    cutcard("import", file)
    again = cutcard("import", file, "--ruleset", "chips", "--json")
    assert again.json == counts(duplicates=1)
    assert "retract" in again.err
    assert cutcard("replay", "r", "--json").json["ruleset"] == "five-box"


def test_a_conflict_leaves_the_first_in_force_and_keeps_the_second(cutcard, history):
    cutcard("import", history(win()))
    conflict = cutcard("import", history(win(paid=0)), "--json")
    assert (conflict.json, conflict.status) == (counts(conflicts=1), 1)
    verdict = cutcard("replay", "r", "--json").json
    assert outcome(verdict) == ("conflict/conflict", {})
    assert "box 1 hand 1 paid was 20.00, now 0.00" in verdict["findings"][0]["message"]
    assert balance(cutcard) == ("10.00", "0.00")
    assert cutcard("verify", "--json").json["rounds"] == 1
    for options, paid in ([], "20.00"), (["--conflicts"], "0.00"):
        assert cutcard("export", *options).json["boxes"][0]["hands"][0]["paid"] == paid


def test_each_conflict_has_a_finding_of_its_own(cutcard, history):
    cutcard("import", history(win(), win(paid=0), win(paid=1), win(paid=0)))
    assert len({finding["id"] for finding in cutcard("findings", "--json").lines}) == 2


OPEN = round_("6S", hand("8H 8D", None, None), status="open", time="2026-03-01T20:15:00Z")
SPLIT = [hand("8H KD", "split stand", 20), hand("8D 3C 9S", "double", 40, 20)]
SETTLED = round_("6S TH 9D", *SPLIT, time="2026-03-01T20:16:00Z")


def test_an_open_round_is_continued_by_a_later_record(cutcard, history):
    assert cutcard("import", history(OPEN)).status == 0
    assert balance(cutcard) == ("-10.00", "10.00")
    assert cutcard("import", history(SETTLED), "--json").json == counts(recorded=1)
    assert outcome(cutcard("replay", "r", "--json").json) == ("verified", {})
    assert balance(cutcard) == ("30.00", "0.00")
    assert cutcard("import", history(OPEN, SETTLED), "--json").json == counts(duplicates=2)
    meanwhile = cutcard("balances", "--as-of", "2026-03-01T20:15:30Z", "--json").json
    assert meanwhile["on_game"] == "10.00"


def test_an_open_round_is_voided_by_a_later_record(cutcard, history):
    void = round_("6S", hand("8H 8D", "", 10), status="void", reason="lost connection")
    assert cutcard("import", history(OPEN, void), "--json").json == counts(recorded=2)
    assert balance(cutcard) == ("0.00", "0.00")


@pytest.mark.parametrize(
    "later",
    [
        round_("7S TH", hand("8H 8D")),
        round_("6S TH 9D", hand("8H 9D", paid=20)),
        round_("6S TH 9D", box(hand("8H 8D", paid=10, stake=5), bet=5)),
        round_("6S TH 9D", box(hand("8H 8D", paid=20), player="q")),
        round_("6S TH 9D", box(hand("8H 8D", paid=20), pairs=bet(2, 22))),
        round_("6S TH 9D", box(hand("8H 8D", paid=20)), box(hand("KH KD", paid=20), number=2)),
    ],
)
def test_a_later_record_that_contradicts_an_open_round_is_a_conflict(cutcard, history, later):
    assert cutcard("import", history(OPEN, later), "--json").json == counts(1, conflicts=1)


def still_open(dealer, *hands):
    return round_(dealer, *hands, status="open")


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        (
            still_open("AS KH", hand("TS 9H")),
            round_("AS KH", box(hand("TS 9H"), insurance=bet(5, 15))),
        ),
        (
            still_open("7S 5H 8D", hand("TS 9H", "")),
            round_("7S 5H 8D", hand("TS 9H 2D", "hit", 20)),
        ),
        (still_open("7S", hand("5S 6H TD", None)), round_("7S TH", hand("5S 6H TD", None, 40, 20))),
        (still_open("7S", hand("5S 6H", None, 0, 20)), round_("7S TH", hand("5S 6H", None))),
        (
            still_open("7S", hand("TS 9H")),
            round_("7S TH", box(hand("TS 9H", paid=20), other_bets=[bet(5, 500, name="x")])),
        ),
        (still_open("7S", hand("TS 4H", None)), round_("7S TH", hand("TS 4H 5D", "", 20))),
    ],
)
def test_a_later_record_cannot_add_what_it_was_too_late_for(cutcard, history, earlier, later):
    assert cutcard("import", history(earlier, later), "--json").json == counts(1, conflicts=1)


def test_a_resplit_without_decisions_continues_the_round(cutcard, history):
    earlier = still_open("7S", hand("8S 8D", None), hand("8H", None))
    later = round_("7S TH", *(hand(cards, None, 20) for cards in ("8S TD", "8H TC", "8D TS")))
    assert cutcard("import", history(earlier, later, earlier), "--json").json == counts(2, 1)
    assert balance(cutcard) == ("30.00", "0.00")


def test_a_continuation_without_a_time_keeps_the_rounds(cutcard, history):
    cutcard("import", history(OPEN, SETTLED | {"time": None}))
    assert cutcard("balances", "--as-of", OPEN["time"], "--json").json["balance"] == "30.00"


def test_a_conflict_does_not_give_an_open_rounds_hole_card_away(cutcard, history):
    file = history(*(still_open(dealer, hand("8H 8D", "")) for dealer in ("AS QC", "AS JD")))
    printed = cutcard("import", file).out
    assert "1 conflict" in printed
    assert "QC" not in printed


def test_one_hand_paid_on_the_box_is_the_same_round(cutcard, history):
    on_the_box = round_("TS 8H", box(hand("KH QD", paid=None), paid="20"))
    assert cutcard("import", history(win(), on_the_box), "--json").json == counts(1, 1)


def test_a_stake_reached_by_other_steps_still_continues_the_round(cutcard, history):
    split = round_("6S", hand("8H KD", None, None), hand("8D 3C", None, None), status="open")
    doubled = round_("6S TH 9D", hand("8H KD", None, 20), hand("8D 3C 9S", None, 40, 20))
    assert cutcard("import", history(split, doubled), "--json").json == counts(recorded=2)
    assert balance(cutcard) == ("30.00", "0.00")


def test_the_hole_card_of_an_open_round_is_stored_with_a_nonce_and_shown_nowhere(
    cutcard, history, home
):
    cutcard("import", history(round_("AS QC", hand("8H 8D", "", None), status="open")))
    (hole,) = [json.loads(row[4]) for row in select(home) if b'"hole"' in row[4]]
    assert (hole["card"], len(hole["nonce"])) == ("QC", 32)
    for command in ["replay", "r"], ["replay", "r", "--json"], ["export"]:
        shown = cutcard(*command).out
        assert "AS" in shown
        assert "QC" not in shown
        assert "blackjack" not in shown


def test_two_sources_may_use_one_id(cutcard, history):
    cutcard("import", history(win("a/b", source="x"), win("a/b", paid=0, source="y")))
    ambiguous = cutcard("replay", "a/b")
    assert ambiguous.status == 2
    assert "x/a/b or y/a/b" in ambiguous.err
    assert [cutcard("replay", name).status for name in ("x/a/b", "y/a/b")] == [0, 1]


def test_options_override_the_record(cutcard, history):
    file = history(win(source="x", ruleset="never-heard-of"))
    cutcard("import", file, "--source", "y", "--ruleset", "chips")
    replayed = cutcard("replay", "y/r", "--json").json
    assert (replayed["source"], replayed["ruleset"]) == ("y", "chips")


def test_the_exit_status_is_about_the_file_and_not_the_home(cutcard, history):
    assert cutcard("import", history(win("a", paid=0))).status == 1
    clean = cutcard("import", history(win("b")))
    assert clean.status == 0
    assert "1 round: 1 verified" in clean.out


def test_editing_a_ruleset_file_changes_no_old_verdict(cutcard, history):
    house = Path("house.toml")
    house.write_text('extends = "five-box"\nblackjack_pays = "6:5"')
    cutcard("import", history(round_("9S 8H", hand("AS KH", "", 22))), "--ruleset", house)
    house.write_text('extends = "five-box"')
    cutcard("rebuild")
    assert cutcard("replay", "r", "--json").json["verdict"] == "verified"


def test_rules_that_a_file_brings_are_announced_and_can_be_overridden(cutcard, history):
    Path("house.toml").write_text('extends = "five-box"\nblackjack_pays = "6:5"')
    cutcard("import", history(round_("9S 8H", hand("AS KH", "", 22))), "--ruleset", "house.toml")
    exported = history(cutcard("export").json)
    own = cutcard("check", exported)
    assert own.status == 0
    assert "rules that the file itself gives" in own.err
    assert "Judged under house (set by the file itself)" in own.out
    assert cutcard("check", exported, "--ruleset", "five-box").status == 1


def test_a_file_cannot_pass_its_own_rules_off_as_a_game(cutcard, history):
    six_to_five = settings_of(game("five-box")) | {"blackjack_pays": "6:5"}
    short = round_("9S 8H", hand("AS KH", "", 22), rules=six_to_five)
    assert cutcard("check", history(short), "--json").json["owed"] == {"p": "3.00"}
    unnamed = cutcard("check", history(short | {"ruleset": None}), "--json").json
    assert unnamed["ruleset"] == "five-box (altered) (set by the file itself)"


def test_the_summary_says_what_was_left_out(cutcard, history):
    printed = cutcard(
        "import", history(win(insurence={}), "{", OPEN | {"round": "a/b"}), history()
    ).out
    for words in (
        "Not judged: 1 rejected",
        "1 file that",
        "1 warning",
        "  default/a/b",
        "known to be owed",
    ):
        assert words in printed


def test_check_stores_nothing_and_answers_every_line_in_order(cutcard, history, tmp_path):
    file = history(win("b"), win("a", paid=0), win("b"))
    checked = cutcard("check", file, "--json")
    assert [verdict["round"] for verdict in checked.lines] == ["b", "a", "b"]
    assert list(tmp_path.iterdir()) == [file]


def test_a_repeated_line_is_not_owed_twice(cutcard, history):
    summary = cutcard("check", history(win(paid=17), win(paid=17))).out
    assert "1 round: 0 verified, 1 with a fault" in summary
    assert ["p", "3.00", "0.00"] in [line.split() for line in summary.splitlines()]


def test_underpayments_and_overpayments_are_not_netted(cutcard, history):
    summary = cutcard("import", history(win("a", paid=17), win("b", paid=25))).out
    assert ["p", "3.00", "5.00"] in [line.split() for line in summary.splitlines()]


def test_rounds_are_matched_across_batches(cutcard, history, monkeypatch):
    monkeypatch.setattr(importer, "ITEMS_PER_BATCH", 2)
    file = history(OPEN, win("a"), win("b"), win("a"), SETTLED, win("b", paid=0), win("b", paid=0))
    assert cutcard("import", file, "--json").json == counts(4, duplicates=2, conflicts=1)
    assert cutcard("verify", "--json").json["intact"]


def test_two_imports_at_once_record_each_round_once(cutcard, history, spawn):
    file = history(*(win(str(number)) for number in range(1500)))
    runs = [spawn("import", file, "--json") for _ in range(2)]
    printed = [run.communicate()[0] for run in runs]
    assert sum(json.loads(counted)["recorded"] for counted in printed) == 1500
    assert balance(cutcard) == ("15000.00", "0.00")


def test_an_accent_is_the_same_in_either_encoding(cutcard, history):
    file = history(win("Zo\u00eb"), win("Zoe\u0308", table="", status=""))
    assert cutcard("import", file, "--json").json == counts(recorded=1, duplicates=1)
    assert cutcard("replay", "Zoe\u0308").status == 0


@pytest.mark.parametrize(
    ("currencies", "differs"),
    [
        (("SEK", "EUR"), "box 1 currency was EUR, now SEK"),
        (("EUR", "SEK"), "box 2 currency was EUR, now SEK"),
        (("SEK", "SEK"), "currency was EUR, now SEK"),
    ],
)
def test_a_conflict_names_the_currencies_that_changed(cutcard, history, currencies, differs):
    for codes in ("EUR", "EUR"), currencies:
        boxes = [
            box(hand("KH 7D"), number=number, player=f"p{number}", currency=code)
            for number, code in enumerate(codes, 1)
        ]
        cutcard("import", history(round_("TS 8H", *boxes)))
    (finding,) = cutcard("findings", "--json").lines
    assert f"other content: {differs}. The first" in finding["message"]
