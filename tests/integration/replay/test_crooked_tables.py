"""A table that does not deal the shuffle that it committed to gets a finding."""

import pytest

from domain import events as e
from projections.runner import views
from tests.support.crooked_tables import ALL, CROOKED, Night, honest, swapping
from tests.support.homes import journal_in
from tests.support.rounds import NOON


@pytest.mark.parametrize("name", CROOKED)
def test_a_crooked_table_gets_a_shuffle_finding_on_the_rounds_concerned(
    cutcard, home, monkeypatch, name
):
    night, rounds, words = CROOKED[name]
    night().record(home)
    found = cutcard("findings", "--json").lines
    assert {(f["kind"], f["rule"]) for f in found} == {("shuffle", "shuffle")}
    assert {f["round"] for f in found if words in f["message"]} == set(rounds.split())
    assert {f["round"] for f in found} == set(rounds.split())
    for round_id in rounds.split():
        replayed = cutcard("replay", round_id, "--json").json["findings"]
        assert [f["id"] for f in replayed] == [f["id"] for f in found if f["round"] == round_id]
    monkeypatch.setattr(views, "EVENTS_PER_BATCH", 1)
    verified = cutcard("verify", "--json")
    assert (verified.json["intact"], verified.status) == (True, 1)


def test_an_honest_table_has_every_check_made(cutcard, home):
    honest().record(home)
    for round_id in ALL.split():
        verdict = cutcard("replay", round_id, "--json").json
        assert (verdict["verdict"], verdict["unchecked"]) == ("verified", [])


def test_a_swapped_card_is_unchecked_until_the_reveal_and_then_a_finding(cutcard, home):
    night = Night.begin(swapping).play()
    night.record(home)
    before = cutcard("replay", "t-1", "--json").json
    assert (before["verdict"], before["unchecked"]) == ("verified", ["shuffle"])
    with journal_in(home) as journal:
        journal.append(night.table.retire_shoe("closing time", NOON))
    assert [f["round"] for f in cutcard("findings", "--json").lines] == ["t-1"]
    cutcard("evidence", "t-1", "--output", "e.json")
    checked = cutcard("verify-evidence", "e.json", "--key", cutcard("key").out, "--json")
    assert (checked.status, checked.json["intact"]) == (1, True)
    assert [f["kind"] for f in checked.json["findings"]] == ["shuffle"]


def test_cards_that_could_not_be_checked_are_not_shown_as_checked(cutcard, home):
    honest().change(e.ShoeRetired, seed=None).record(home)
    assert "shuffle" in cutcard("replay", "t-1", "--json").json["unchecked"]


def test_an_import_cannot_borrow_a_committed_shoe(cutcard, history, home):
    honest().record(home)
    copy = cutcard("export").lines[0] | {"round": "copy"}
    cutcard("import", history(copy))
    assert "shuffle" in cutcard("replay", "copy", "--json").json["unchecked"]
    assert cutcard("verify", "--json").json["verified"] == 4
