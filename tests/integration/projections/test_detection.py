"""An incident is detected when the journal first holds all that its earliest finding rests on."""

import json

import pytest

from tests.support.clock import set_clock
from tests.support.rounds import box, hand, round_, win
from tests.support.sheets import at, saved, statement
from tests.support.supplier_files import STAKE_SEED, stake_bet

WHY = "--reason", "a mistake"


@pytest.fixture
def on(cutcard, monkeypatch):
    """Runs a command on a day of March."""

    def run(day, *arguments):
        set_clock(monkeypatch, f"03-{day:02} 09:00")
        return cutcard(*arguments)

    return run


@pytest.fixture
def detected(cutcard):
    """The day of each incident's detection, by title, which `verify` must derive again."""

    def days():
        assert cutcard("verify", "--json").json["intact"]
        listed = cutcard("incidents", "--json").lines
        return {each["title"].lower(): int(each["detected"][8:10]) for each in listed}

    return days


def test_it_is_the_first_to_be_recorded_and_not_the_first_played(on, history, detected):
    on(2, "import", history(win("sound", time=at(0))))
    on(3, "import", history(win("a", paid=17, time=at(5))))
    on(4, "import", history(win("b", paid=17, time=at(1))))
    assert list(detected().values()) == [3]


def test_a_round_that_was_open_counts_from_the_record_that_showed_the_fault(on, history, detected):
    hit_a_bust = hand("KH QD 5C 2C", "hit hit", None)
    opened = round_("TS", hand("KH QD", "", None), id="a", status="open")
    on(2, "import", history(opened, round_("TS", hit_a_bust, id="b", status="open")))
    (early,) = detected()
    on(3, "import", history(win("a", paid=17), round_("TS 8H", hit_a_bust | {"paid": 0}, id="b")))
    found = detected()
    assert found.pop(early) == 2
    assert list(found.values()) == [3]


def test_a_player_of_a_round_in_parts_counts_from_their_own_part(on, history, detected):
    for day, paid in (2, 20), (3, 17), (4, 20):
        seat = box(hand("KH QD", paid=paid)) | {"box": day, "player": f"p{day}"}
        on(day, "import", history(round_("TS 8H", seat, partial=True)))
    assert list(detected().values()) == [3]


def test_a_conflict_counts_from_the_later_version_and_its_fault_from_its_acceptance(
    on, history, detected
):
    on(2, "import", history(win()))
    on(3, "import", history(win(paid=17)))
    assert list(detected().values()) == [3]
    on(4, "accept", "r", *WHY)
    assert list(detected().values()) == [4]


def test_importing_a_retracted_round_again_does_not_restart_the_clock(on, history, detected):
    on(2, "import", file := history(win(paid=17), round_("TS 8H", hand("KH 7D", paid=0), id="b")))
    on(3, "retract", file.name, *WHY)
    on(4, "import", history(win(paid=17), round_("TS 6H", hand("KH 7D", paid=20), id="b")))
    assert sorted(detected().values()) == [2, 4]


def test_a_wallet_finding_counts_from_the_statement_that_showed_it(on, history, detected):
    on(2, "import", history(win(time=at(0)), win("twice", time=at(0))))
    on(3, "import", statement("1 bet 10 r", "2 bet 10 twice", "3 win 20 twice", "4 bet 1 late"))
    on(4, "import", statement("5 bet 10 twice", "6 adjustment 0 r"))
    on(5, "import", statement("1 bet 11 r"))
    on(6, "import", history(win("late", time=at(0))))
    found = detected()
    assert found.pop("the wallet did not pay wins") == 3
    assert found.pop("the wallet took bets twice") == 4
    assert found.pop("wallet rows came again with other content") == 5
    assert list(found.values()) == [6]  # Until its round came, that was another finding.


def test_a_missing_row_counts_from_the_first_statement_in_force_that_covers_it(
    on, history, detected
):
    on(2, "import", history(win(time=at(5)), win("a", time=at(0)), win("b", time=at(9))))
    for day in 3, 4:
        name = "a" if day == 3 else "b"
        rows = f"{day} bet 10 {name} p 1", f"{day} win 20 {name} p 8"
        on(day, "import", saved(statement(*rows).read_text(), f"day-{day}"))
    assert list(detected().values()) == [3]
    on(5, "retract", "day-3", *WHY)
    assert list(detected().values()) == [4]


def test_a_wallet_finding_keeps_its_time_once_it_is_paid(on, history, detected, dashboard):
    on(2, "import", history(win(time=at(0))))
    on(3, "import", statement("1 bet 10 r"))
    dashboard.make_good("/round?source=default&id=r")
    on(4, "import", statement("2 adjustment 20 r"))
    assert detected() == {"the wallet did not pay wins": 3}


def test_a_wrong_card_counts_from_the_reveal(on, detected):
    on(2, "import", saved(json.dumps([stake_bet(1) | {"nonce": 2}])))
    assert detected() == {}
    on(5, "import", "--seeds", saved(STAKE_SEED))
    assert detected() == {"cards did not come from the committed seeds": 5}
