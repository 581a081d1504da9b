"""Rounds that come in parts: how they join, conflict, and are corrected."""

import json
import random
from itertools import permutations

import pytest

from journal import growing_rounds, reader
from projections.judging import judge as judging
from projections.judging import planner
from service.imports import importer, plan_parts
from service.rounds import export
from service.rounds.versions import read_versions
from tests.support import views
from tests.support.homes import journal_in
from tests.support.live import FREE_BET_FILE, LIVE_FILE, behind, cards_only
from tests.support.rounds import bet, box, hand, outcome, round_
from tests.support.sheets import at

TWENTY, NINETEEN = hand("KH QD", paid=20), hand("KS 9D", paid=20)
ADA = box(TWENTY, player="ada")
BEN = box(NINETEEN, player="ben", number=2)
CAI = cards_only(TWENTY, behind=[behind((2, 4), player="cai")])


def part(*boxes, dealer="TS 7H", **more):
    return {**round_(dealer, *boxes), "partial": True, **more}


def whole(*boxes, **more):
    return part(*boxes, partial=False, **more)


def on_shared(player, played=TWENTY, **more):
    return part(box(played, player=player), **more)


@pytest.fixture
def record(cutcard, history):
    """Imports rounds as one file, and returns its name and the counts that are not zero."""

    def run(*rounds, rules=LIVE_FILE):
        path = history(*rounds)
        result = cutcard("import", path, "--ruleset", rules, "--json")
        counts = {
            key: result.json[key] for key in ("recorded", "duplicates", "conflicts", "rejected")
        }
        return path.name, {key: count for key, count in counts.items() if count}

    return run


@pytest.fixture
def stands(cutcard):
    """The round in force, after checking that a rebuild would give the same views."""

    def read():
        assert cutcard("verify", "--json").json["problems"] == []
        return cutcard("export").json

    return read


def players(exported):
    return [
        bettor["player"]
        for one in exported["boxes"]
        for bettor in (one, *one.get("behind", ()))
        if "player" in bettor
    ]


def verdict(cutcard):
    return outcome(cutcard("replay", "r", "--json").json)


def balances(cutcard):
    return {row["player"]: row["balance"] for row in cutcard("balances", "--json").lines}


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_parts_make_the_same_round_in_any_order(record, stands, cutcard, order):
    parts = [part(ADA, time=at(2)), part(BEN, table="t", time=at(1)), part(CAI, shoe="s")]
    assert [record(parts[index])[1] for index in order] == [{"recorded": 1}] * 3
    exported = stands()
    assert players(exported) == ["ada", "cai", "ben"]
    assert [exported[key] for key in ("table", "shoe", "time")] == ["t", "s", at(1)]
    assert verdict(cutcard) == ("verified", {})
    assert balances(cutcard) == {"ada": "10.00", "ben": "10.00", "cai": "2.00"}


def test_a_part_that_comes_again_is_a_duplicate(record):
    record(part(ADA, BEN))
    assert record(part(BEN), part(cards_only(TWENTY)), part(ADA, BEN))[1] == {"duplicates": 3}


def test_a_files_parts_get_one_verdict(cutcard, history):
    short = box(hand("KS 9D", paid=10), player="ben", number=2)
    checked = cutcard("check", history(part(ADA), part(short)), "--json")
    assert outcome(checked.json) == ("payout/payout", {"ben": "10.00"})


def test_the_dealer_is_judged_on_the_players_so_far(record, cutcard):
    record(part(box(hand("KS 6D 9C", "hit"), number=3), dealer="TS 4H"))
    assert verdict(cutcard) == ("verified", {})
    record(part(ADA, dealer="TS 4H"))
    assert verdict(cutcard) == ("dealer/dealer", {"ada": None})


@pytest.mark.parametrize(
    ("other", "difference"),
    [
        (part(BEN, dealer="TS 8H"), "dealer was TS 7H, now TS 8H"),
        (part(BEN, table="u"), "table was t, now u"),
        (part(BEN, time=at(12)), "time was"),
        (part(BEN, status="void", reason="x"), "status was none, now void"),
        (part(cards_only(NINETEEN)), "box 1 hand 1 cards was KH QD, now KS 9D"),
        (part(box(hand("KH QD", paid=10), player="ada")), "paid was 20.00, now 10.00"),
        (part(box(TWENTY, player="eve")), "box 1 player was ada, now eve"),
        (
            part(cards_only(TWENTY, behind=[behind((2, 3), player="cai")])),
            "behind (cai) hand 1 paid",
        ),
        (whole(ADA, BEN), "lacks cai behind box 1"),
    ],
)
def test_a_record_that_disagrees_is_a_conflict(record, stands, cutcard, other, difference):
    record(part(ADA, table="t", time=at(1)), part(CAI))
    assert record(other)[1] == {"conflicts": 1}
    assert record(other)[1] == {"duplicates": 1}
    (finding,) = cutcard("replay", "r", "--json").json["findings"]
    assert finding["kind"] == "conflict"
    assert difference in finding["message"]
    assert players(stands()) == ["ada", "cai"]


def test_a_whole_record_closes_the_round_until_it_is_retracted(record, stands, cutcard):
    record(part(ADA))
    name, counts = record(whole(ADA, BEN))
    assert (counts, "partial" in stands()) == ({"recorded": 1}, False)
    assert record(part(BEN), whole(ADA, BEN))[1] == {"duplicates": 2}
    cutcard("retract", name, "--reason", "wrong")
    assert (players(stands()), stands()["partial"]) == (["ada"], True)


def test_a_whole_round_takes_no_further_player(record, stands):
    record(whole(ADA, BEN))
    assert record(part(BEN), part(CAI))[1] == {"duplicates": 1, "conflicts": 1}
    assert players(stands()) == ["ada", "ben"]


@pytest.mark.parametrize(("index", "left"), [(0, ["cai", "ben"]), (1, ["ada", "cai"])])
def test_retracting_a_part_removes_only_its_players(record, stands, cutcard, index, left):
    parts = [part(ADA, table="t"), part(BEN), part(CAI)]
    names = [record(one)[0] for one in parts]
    retracted = cutcard("retract", names[index], "--reason=x", "--json").json
    assert (retracted["rounds"], retracted["import_again"]) == (1, [])
    assert players(stands()) == left
    assert balances(cutcard).keys() == set(left)
    assert record(parts[index])[1] == {"recorded": 1}
    assert players(stands()) == ["ada", "cai", "ben"]


def test_a_round_goes_with_its_last_part_and_can_come_again(record, stands, cutcard):
    for name in [record(part(one))[0] for one in (ADA, BEN)]:
        cutcard("retract", name, "--reason", "wrong")
    assert cutcard("replay", "r", "--json").json["retracted"]
    assert balances(cutcard) == {}
    assert record(part(BEN, dealer="TS 8H"))[1] == {"recorded": 1}
    assert players(stands()) == ["ben"]


def test_a_round_takes_the_rules_of_its_first_part_in_force(record, stands, cutcard):
    first, _ = record(part(ADA), rules="chips")
    record(part(BEN))
    assert "play/boxes" in verdict(cutcard)[0]
    cutcard("retract", first, "--reason", "wrong rules")
    assert (stands()["ruleset"], verdict(cutcard)) == ("live", ("verified", {}))


@pytest.mark.parametrize("first", [[whole(ADA, BEN)], [part(ADA), part(BEN)], [part(ADA, BEN)]])
def test_accepting_a_resettled_part_keeps_the_other_players(record, stands, cutcard, first):
    name, _ = record(*first)
    record(part(box(hand("KH QD", paid=25), player="ada")))
    assert cutcard("accept", "r", "--reason", "resettled").err == ""
    assert players(stands()) == ["ada", "ben"]
    assert balances(cutcard) == {"ada": "15.00", "ben": "10.00"}
    cutcard("retract", name, "--reason", "wrong")
    assert players(stands()) == ["ada"]


@pytest.mark.parametrize("first", [[whole(ADA, BEN)], [part(ADA), part(BEN)], [part(ADA, BEN)]])
@pytest.mark.parametrize("dealer", ["TS 7H", "TS 8H"])
def test_retracting_an_accepted_part_restores_what_it_replaced(
    record, stands, cutcard, first, dealer
):
    record(*first)
    before = stands()
    name, _ = record(part(box(hand("KH QD", paid=25), player="ada"), dealer=dealer))
    cutcard("accept", "r", "--reason", "resettled")
    cutcard("retract", name, "--reason", "wrong")
    assert (stands(), verdict(cutcard)) == (before, ("verified", {}))


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_accepted_parts_can_be_retracted_in_any_order(record, stands, cutcard, order):
    record(on_shared("ada"), on_shared("ben"), rules=FREE_BET_FILE)
    resettled = [("ada", 21), ("ben", 22), ("ada", 23)]
    names = []
    for player, paid in resettled:
        names.append(record(on_shared(player, hand("KH QD", paid=paid)), rules=FREE_BET_FILE)[0])
        cutcard("accept", "r", "--reason", "resettled")
    record(on_shared("cai"), rules=FREE_BET_FILE)
    for count, index in enumerate(order, 1):
        cutcard("retract", names[index], "--reason", "wrong")
        left = dict(one for number, one in enumerate(resettled) if number not in order[:count])
        paid = {"ada": 20, "ben": 20, "cai": 20} | left
        assert balances(cutcard) == {player: f"{paid[player] - 10}.00" for player in paid}
    assert len(players(stands())) == 3


def test_accepting_a_part_with_other_cards_says_who_is_left_out(record, stands, cutcard):
    record(part(ADA), part(BEN))
    record(part(ADA, dealer="TS 8H"))
    assert "1 other player" in cutcard("accept", "r", "--reason", "misread").err
    assert players(stands()) == ["ada"]


def test_a_player_who_keeps_one_bet_and_loses_another_is_left_out_too(record, cutcard):
    record(part(BEN, cards_only(TWENTY, behind=[behind((2, 4), player="ben")])))
    record(part(BEN, dealer="TS 8H"))
    assert "1 other player" in cutcard("accept", "r", "--reason", "misread").err


@pytest.mark.parametrize("late", [["cai", "ben"], ["ben"]])
def test_a_restored_part_gives_no_player_of_a_shared_hand_a_second_box(
    record, stands, cutcard, monkeypatch, late
):
    monkeypatch.setattr(growing_rounds, "MIN_PLAYERS", 1)
    record(on_shared("ada"), rules=FREE_BET_FILE)
    record(on_shared("ben"), rules=FREE_BET_FILE)
    name, _ = record(on_shared("ada", dealer="TS 8H"), rules=FREE_BET_FILE)
    cutcard("accept", "r", "--reason", "misread")
    later, _ = record(*(on_shared(one, dealer="TS 8H") for one in late), rules=FREE_BET_FILE)
    assert [one["box"] for one in stands()["boxes"] if one["player"] == "ben"] == [2]
    assert f"{later} (import" in cutcard("retract", name, "--reason", "wrong").out
    assert players(stands()) == ["ada", "ben"]
    assert verdict(cutcard)[0] == "unverifiable"


def test_a_part_that_was_resettled_much_later_can_come_again_once_accepted(record, cutcard):
    record(part(ADA, time=at(1)), part(BEN, time=at(1)))
    resettled = part(box(hand("KH QD", paid=25), player="ada"), time=at(40))
    record(resettled)
    cutcard("accept", "r", "--reason", "resettled")
    assert record(resettled)[1] == {"duplicates": 1}
    assert record(part(CAI, time=at(2)))[1] == {"recorded": 1}
    assert record(part(box(TWENTY, player="eve", number=3), time=at(55)))[1] == {"conflicts": 1}


@pytest.mark.parametrize(("first", "second", "left"), [(2, 3, "box 2"), (3, 2, "box 1")])
def test_accepting_one_players_part_leaves_anothers_conflict_open(
    record, stands, cutcard, first, second, left
):
    record(part(box(hand("KH QD", paid=10), player="ada")))
    record(part(box(hand("KS 9D", paid=10), player="ben", number=2)))
    record(part(ADA))
    record(part(BEN))
    cutcard("accept", "r", "--version", first, "--reason", "resettled")
    findings = cutcard("replay", "r", "--json").json["findings"]
    (conflict,) = (found for found in findings if found["kind"] == "conflict")
    assert f"{left} hand 1 paid was 10.00, now 20.00" in conflict["message"]
    cutcard("accept", "r", "--version", second, "--reason", "resettled")
    assert (players(stands()), verdict(cutcard)) == (["ada", "ben"], ("verified", {}))


def test_accepting_a_part_leaves_open_the_conflict_of_a_player_with_other_cards(record, cutcard):
    record(part(box(hand("KH QD", paid=10), player="ada")))
    record(part(BEN, dealer="TS 8H"))
    record(part(ADA))
    cutcard("accept", "r", "--version", 3, "--reason", "resettled")
    assert cutcard("findings", "--json").json["kind"] == "conflict"


def test_accepting_a_players_part_settles_that_players_earlier_conflicts(record, cutcard):
    record(part(box(hand("KH QD", paid=10), player="ada"), BEN))
    record(part(box(hand("KH QD", paid=15), player="ada"), BEN))
    record(part(ADA))
    cutcard("accept", "r", "--version", 3, "--reason", "resettled")
    assert verdict(cutcard) == ("verified", {})


def test_one_imports_conflicting_parts_are_one_version(record, stands, cutcard):
    record(on_shared("first", dealer="TS 8H"), rules=FREE_BET_FILE)
    others = [on_shared(f"p{number}") for number in range(60)]
    assert record(*others, rules=FREE_BET_FILE)[1] == {"conflicts": 60}
    assert verdict(cutcard) == ("conflict/conflict", {})
    cutcard("accept", "r", "--reason", "the first was misread")
    assert len(players(stands())) == 60


def test_a_later_part_can_bring_the_cards_for_a_bet_behind(record, stands, cutcard):
    record(part(cards_only(hand("", None), behind=[behind((2, 4), player="cai")])))
    assert verdict(cutcard) == ("unverifiable", {})
    assert record(part(cards_only(TWENTY)))[1] == {"recorded": 1}
    assert (players(stands()), verdict(cutcard)) == (["cai"], ("verified", {}))


EIGHTS = hand("8H KD", "split stand"), hand("8D KS")
BEHIND_A_BOX = [
    cards_only(TWENTY, behind=[behind((2, 3))]),
    cards_only(*EIGHTS, behind=[behind((2, 4), (2, 4))]),
    cards_only({"cards": []}, behind=[behind((2, 4))]),
]


@pytest.mark.parametrize(("first", "second"), list(permutations(BEHIND_A_BOX, 2)))
def test_parts_that_differ_on_a_split_with_a_bet_behind_conflict(record, cutcard, first, second):
    record(part(first))
    assert record(part(second))[1] == {"conflicts": 1}
    assert "box 1" in cutcard("findings", "--json").lines[-1]["message"]


def test_parts_that_agreed_only_through_a_retracted_one_are_not_judged(record, stands, cutcard):
    without_cards = box(hand("", None, 20), player="ada", unknown=[{"what": "form", "word": "x"}])
    name, _ = record(part(without_cards))
    record(part(ADA, BEN))
    record(part(box(NINETEEN, player="ada"), box(TWENTY, player="eve", number=3)))
    cutcard("retract", name, "--reason", "wrong")
    assert (players(stands()), verdict(cutcard)) == (["ada", "ben", "eve"], ("unverifiable", {}))


def test_an_open_round_and_a_part_do_not_mix(record):
    opened = round_("TS", box(hand("KH QD", "", None), player="ada"), status="open")
    assert record(opened, part(ADA))[1] == {"recorded": 1, "rejected": 1}
    assert record(part(ADA, round="s"), opened | {"round": "s"})[1] == {
        "recorded": 1,
        "rejected": 1,
    }


def test_a_shared_hands_boxes_are_matched_by_player(record, stands):
    parts = [on_shared(player) for player in ("ada", "ben", "ada")]
    assert record(*parts, rules=FREE_BET_FILE)[1] == {"recorded": 2, "duplicates": 1}
    both = whole(box(TWENTY, player="ben", number=1), box(TWENTY, player="ada", number=7))
    assert record(both, rules=FREE_BET_FILE)[1] == {"recorded": 1}
    assert players(stands()) == ["ada", "ben"]


def test_a_shared_hand_counts_once_in_its_shoe(record, stands, cutcard):
    for player in range(3):
        rounds = (on_shared(f"p{player}", round=f"r{number}", shoe="s") for number in range(9))
        record(*rounds, rules=FREE_BET_FILE)
    assert {finding["round"] for finding in cutcard("findings", "--json").lines} == {"r8"}
    assert cutcard("verify", "--json").json["problems"] == []


def test_a_round_takes_no_more_than_its_limit_of_players(record, monkeypatch):
    monkeypatch.setattr(plan_parts, "MAX_PLAYERS", 3)
    parts = [on_shared(f"p{number}") for number in range(4)]
    assert record(*parts, rules=FREE_BET_FILE)[1] == {"recorded": 3, "rejected": 1}


def test_a_files_parts_are_recorded_together_wherever_they_lie(record, cutcard, monkeypatch):
    monkeypatch.setattr(importer, "ITEMS_PER_BATCH", 2)
    judged = []
    judge = judging.judge_round
    monkeypatch.setattr(judging, "judge_round", lambda one: judged.append(one) or judge(one))
    parts = [on_shared(f"p{player}", round=id_) for player in range(5) for id_ in "bac"]
    record(*parts, rules=FREE_BET_FILE)
    assert [(one.record.round, len(one.record.boxes)) for one in judged] == [
        (id_, 5) for id_ in "bac"
    ]


def test_large_rounds_are_read_a_few_at_a_time(record, cutcard, monkeypatch):
    monkeypatch.setattr(reader, "EVENTS_PER_PORTION", 15)
    name, _ = record(*(part(ADA, round=id_) for id_ in "abc"))
    assert record(*(part(BEN, round=id_) for id_ in "cab"))[1] == {"recorded": 3}
    cutcard("retract", name, "--reason", "wrong")
    assert [players(exported) for exported in cutcard("export").lines] == [["ben"]] * 3
    assert cutcard("verify", "--json").json["problems"] == []


def small_portions_read_by(module, monkeypatch):
    """Make portions small. Return a list that gets the number of streams in each read."""
    monkeypatch.setattr(reader, "EVENTS_PER_PORTION", 15)
    portions, read = [], module.read_round_versions

    def spy(journal, streams, stop):
        portions.append(len(streams))
        return read(journal, streams, stop)

    monkeypatch.setattr(module, "read_round_versions", spy)
    return portions


def test_contested_rounds_are_read_a_few_at_a_time(record, cutcard, monkeypatch):
    record(*(part(ADA, round=id_) for id_ in "abc"))
    portions = small_portions_read_by(planner, monkeypatch)
    assert record(*(part(ADA, round=id_, dealer="TS 8H") for id_ in "abc"))[1] == {"conflicts": 3}
    assert max(portions) == 1
    assert [found["round"] for found in cutcard("findings", "--json").lines] == list("abc")
    assert cutcard("verify", "--json").json["problems"] == []


def test_a_round_is_forgotten_when_another_grows(record, home, monkeypatch):
    monkeypatch.setattr(growing_rounds, "MIN_PLAYERS", 2)
    monkeypatch.setattr(growing_rounds, "MAX_PLAYERS_REMEMBERED", 4)
    record(*(part(one, round=id_) for id_ in "ab" for one in (ADA, BEN)))
    first, second = keys = ("default", "a"), ("default", "b")
    with journal_in(home) as journal:
        growing = growing_rounds.GrowingRounds(journal)
        for (version,) in read_versions(journal, keys).values():
            growing.remember(version, journal.last_position())
        assert growing.get(first)
        record(part(CAI, round="b"))
        assert (growing.get(second).joined.player_count, growing.get(first)) == (3, None)


def test_an_export_reads_large_rounds_a_few_at_a_time(record, cutcard, monkeypatch):
    record(*(part(ADA, round=id_) for id_ in "cab"))
    portions = small_portions_read_by(export, monkeypatch)
    assert [exported["round"] for exported in cutcard("export").lines] == list("cab")
    assert portions == [1, 1, 1]


def test_wallet_rows_for_a_part_that_has_not_come_do_not_fault_the_round(record, cutcard, tmp_path):
    rows = [
        f"{player}-{kind},{at(1)},{player},{kind},{amount},EUR,r"
        for player in ("ada", "ben")
        for kind, amount in (("bet", 10), ("win", 20))
    ]
    statement = tmp_path / "wallet.csv"
    statement.write_text("\n".join(["transaction,time,player,type,amount,currency,round", *rows]))
    cutcard("import", statement)
    record(part(ADA))
    assert verdict(cutcard) == ("verified", {})
    (finding,) = cutcard("findings", "--json").lines
    assert (finding["player"], finding["rule"]) == ("ben", "no-round")
    assert "whose part for this player has not come" in finding["message"]
    name, _ = record(part(BEN))
    assert cutcard("findings", "--json").lines == []
    cutcard("retract", name, "--reason", "wrong")
    assert [found["id"] for found in cutcard("findings", "--json").lines] == [finding["id"]]
    cutcard("retract", statement.name, "--reason", "wrong")
    assert cutcard("findings", "--json").lines == []
    assert cutcard("verify", "--json").json["problems"] == []


def test_an_import_lists_the_rounds_that_it_added_to(record, dashboard, cutcard):
    record(part(ADA), part(ADA, round="other"))
    record(part(BEN))
    second = cutcard("imports", "--json").lines[1]["id"]
    listed = dashboard.token("read").get(f"/api/v1/rounds?import={second}").response.json
    assert [found["round"] for found in listed["rounds"]] == ["r"]


def post(client, rules, *parts):
    own = [one | {"ruleset": rules["name"], "rules": rules} for one in parts]
    return client.post("/api/v1/rounds", data=json.dumps({"rounds": own})).json


@pytest.mark.parametrize(
    ("paid", "found"), [(20, ("verified", {})), (13, ("payout/payout", {"first": "7.00"}))]
)
def test_a_player_who_is_posted_alone_is_judged_alone(dashboard, cutcard, monkeypatch, paid, found):
    rules = cutcard("rules", FREE_BET_FILE, "--json").json["settings"]
    client = dashboard.token("post").client
    post(client, rules, *(on_shared(f"p{number}") for number in range(30)))
    post(client, rules, on_shared("first", hand("KH QD", paid=paid)))
    monkeypatch.setattr(judging, "judge_round", None)
    monkeypatch.setattr("service.imports.plan_rounds.read_versions", None)
    for number in range(3):
        (reply,) = post(client, rules, on_shared(f"late {number}"))["verdicts"]
        assert outcome(reply) == found
    assert len(balances(cutcard)) == 34


def test_a_late_player_is_compared_with_every_box_that_is_understood(dashboard, cutcard):
    rules = cutcard("rules", FREE_BET_FILE, "--json").json["settings"]
    client, other_cards = dashboard.token("post").client, hand("KH JD", paid=20)
    zap = [{"what": "decision", "word": "Zap"}]
    zapped = [part(box(other_cards, player=f"p{number}", unknown=zap)) for number in range(30)]
    post(client, rules, *zapped, on_shared("ada"))
    (reply,) = post(client, rules, on_shared("ben", other_cards))["verdicts"]
    assert [finding["player"] for finding in reply["findings"]] == ["ada", "ben"]


def test_a_server_notices_that_another_process_changed_the_shared_cards(
    dashboard, record, cutcard, monkeypatch
):
    monkeypatch.setattr("journal.growing_rounds.MIN_PLAYERS", 2)
    rules = cutcard("rules", FREE_BET_FILE, "--json").json["settings"]
    client = dashboard.token("post").client
    six, seven = (hand(f"KH 2D {card}", "hit stand", 20) for card in ("6C", "7C"))
    swapped = box(six, player="ada", unknown=[{"what": "decision", "word": "swap"}])
    post(client, rules, part(swapped), on_shared("ben", hand("KH 2D")))
    record(*(on_shared(player, seven) for player in ("cai", "dee", "eve")), rules=FREE_BET_FILE)
    (reply,) = post(client, rules, on_shared("flo", six))["verdicts"]
    assert reply["verdict"] == "fault"


PLAYS = [hand("KH 2D"), hand("KH 2D 6C", "hit stand", 20), hand("KH 2D 6C 9S", "hit hit")]
ODDITIES = [
    {"played": hand("KH 2D", None)},
    {"played": hand("KH 2D 6C", "hit stand", 10)},
    {"played": hand("KH 2D 5C", "hit stand", 10)},
    {"played": hand("KH 2D 6C", "hit stand", 13)},
    {"played": hand("KH 2D 6C 9S", "hit hit", 1)},
    {"table": "t"},
    {"shoe": "s"},
    {"time": at(1)},
    {"time": at(5)},
    {"currency": "SEK"},
    {"dealer": "TS 8H"},
    {"unknown": [{"what": "status", "word": "odd"}]},
    {"boxes": [box(PLAYS[0], player="jo", other_bets=[bet(1, 0, name="jackpot")])]},
    {"boxes": [box(PLAYS[0], player="p0"), box(PLAYS[0], player="p0", number=2)]},
    {"boxes": [cards_only(PLAYS[0], behind=[behind((2, 0), player="p1")])]},
]


@pytest.mark.parametrize("seed", range(6))
def test_parts_posted_one_by_one_give_the_views_of_a_rebuild(
    dashboard, cutcard, home, monkeypatch, seed
):
    monkeypatch.setattr("journal.growing_rounds.MIN_PLAYERS", 2)
    chance, is_shared = random.Random(seed), seed % 3 > 0
    rules = cutcard("rules", FREE_BET_FILE if is_shared else LIVE_FILE, "--json").json["settings"]
    client, imports = dashboard.token("post").client, []
    for number in range(40):
        player, seat = f"p{number}", chance.randrange(3)
        oddity = chance.choice(ODDITIES) if chance.random() < 0.3 else {}
        sent = on_shared(player, **{"played": PLAYS[seat], "round": chance.choice("ab")} | oddity)
        if not is_shared and number % 7:
            followed = behind((10, PLAYS[seat]["paid"]), player=player, opening=10)
            sent["boxes"] = [cards_only(PLAYS[seat], behind=[followed])]
        if not is_shared:
            sent["boxes"] = [sent["boxes"][0] | {"box": seat + 1}]
        reply = post(client, rules, sent)
        imports += filter(None, [reply["import"]])
        kinds = {finding["kind"] for finding in reply["verdicts"][0]["findings"]}
        if kinds - {"payout"} or chance.random() < 0.05:
            cutcard("retract", imports.pop(chance.choice([-1, -1, -1, 0])), "--reason", "test")
    assert cutcard("verify", "--json").json["problems"] == []
    posted = views.rows(home)
    cutcard("rebuild")
    assert views.rows(home) == posted
