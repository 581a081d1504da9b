"""Slices give the rows that the runner does, wherever the journal is cut."""

import json
from collections import Counter

import pytest

from domain.rounds.versions import RoundVersion
from projections.judging import judge as judging
from projections.slices import reading, task
from projections.slices.spans import Span, joined, slices_of, split_at
from service.casework import adjustments
from service.core.free_text import new_id
from service.core.home import open_home
from tests.support import slices
from tests.support.homes import sql
from tests.support.rounds import OPEN, SETTLED, at, box, hand, round_, win
from tests.support.sheets import saved, statement
from tests.support.supplier_files import stake_bet
from tests.support.views import rows

WHY = "--reason", "a mistake"


def king(id_, **more):
    """Six decks hold six kings of hearts."""
    return round_("9C 9S", hand("KH 9D", paid=20), id=f"{id_}", shoe="s", **more)


def rebuilt_in_slices(cutcard, home, monkeypatch, events):
    kept = rows(home)
    slices.in_small_slices(monkeypatch, events)
    slices.check(home)
    assert cutcard("rebuild").status == 0
    assert rows(home) == kept


def findings(cutcard):
    return [(line["round"], line["kind"]) for line in cutcard("findings", "--json").lines]


def test_spans_are_joined_cut_and_split(monkeypatch):
    monkeypatch.setattr("projections.slices.spans.EVENTS_PER_SLICE", 5)
    spans = joined([Span(9, 10), Span(0, 3), Span(3, 4), Span(1, 2), Span(7, 7), Span(12, 20)])
    assert spans == [(0, 4), (9, 10), (12, 20)]
    assert list(slices_of(spans)) == [[(0, 4), (9, 10)], [(12, 17)], [(17, 20)]]
    assert split_at(spans, 14) == ([(0, 4), (9, 10), (12, 14)], [(14, 20)])


@pytest.mark.parametrize("events", [37, 200])
def test_a_home_with_everything_in_it(cutcard, filled, monkeypatch, events):
    rebuilt_in_slices(cutcard, filled, monkeypatch, events)


def test_a_card_too_many_is_found_across_slices(cutcard, history, home, monkeypatch):
    """The seventh king comes in a continuation of the shoe's first round."""
    begun = round_("TS", hand("2C 5D", "", None), status="open", shoe="s")
    ended = round_("TS 8H", hand("2C 5D KH", "hit stand", 0), shoe="s")
    cutcard("import", history(begun, *map(king, range(6))), history(ended), history(king(7)))
    rebuilt_in_slices(cutcard, home, monkeypatch, 20)
    assert set(findings(cutcard)) == {("r", "cards"), ("7", "cards")}


def test_a_nonce_used_again_is_found_across_slices(cutcard, history, home, monkeypatch):
    cutcard("import", saved(json.dumps([stake_bet(1)])), history(*map(win, "abc")))
    cutcard("import", saved(json.dumps([stake_bet(1) | {"iid": "house:again"}])))
    rebuilt_in_slices(cutcard, home, monkeypatch, 20)
    assert [kind for _, kind in findings(cutcard)] == ["shuffle"]


def test_each_round_is_judged_once_whatever_came_after_it(cutcard, history, home, monkeypatch):
    cutcard("import", history(OPEN, win("a", time=at(1))), history(SETTLED, win("a", paid=19)))
    cutcard("import", statement("1 bet 10 a", "2 win 20 a", "3 bet 10 r"))
    judged, judge_round = Counter(), judging.judge_round
    monkeypatch.setattr(
        judging, "judge_round", lambda one: judged.update([one.record.round]) or judge_round(one)
    )
    slices.in_small_slices(monkeypatch, 10)
    slices.check(home)
    assert judged == {"a": 1, "r": 1}


def test_a_slice_takes_on_only_so_many_later_events(cutcard, history, home, monkeypatch):
    ids = "abcdef"
    cutcard("import", history(*(OPEN | {"round": id_} for id_ in ids)))
    cutcard("import", history(*(SETTLED | {"round": id_} for id_ in ids)))
    taken, read = [], task.read_slice
    monkeypatch.setattr(task, "read_slice", lambda *x: taken.append(read(*x)) or taken[-1])
    monkeypatch.setattr(reading, "EVENTS_PER_PORTION", 1)
    monkeypatch.setattr("projections.slices.spans.EVENTS_PER_SLICE", 60)
    slices.check(home)
    assert sum(len(one.versions) for one in taken) == 6
    assert max(len(one.versions) for one in taken) < 6


def test_an_adjustment_stays_in_the_incident_of_a_retracted_round(
    cutcard, history, home, monkeypatch
):
    cutcard("import", file := history(win("short", paid=19)))
    with open_home(home) as opened:
        proposal = adjustments.Proposal(round=("default", "short"))
        adjustments.propose(opened, paid := new_id("A"), proposal, "short", "a")
        adjustments.approve(opened, paid, "b")
        adjustments.propose_reversal(opened, reversal := new_id("A"), paid, "wrong", "a")
        adjustments.approve(opened, reversal, "b")
    assert cutcard("retract", file.name, *WHY).status == 0
    assert rows(home)["line_incidents"]
    rebuilt_in_slices(cutcard, home, monkeypatch, 20)


@pytest.mark.parametrize(
    ("table", "change"),
    [
        ("rounds", "UPDATE rounds SET verdict = 'verified'"),
        ("rounds", "DELETE FROM rounds WHERE round = 'a'"),
        ("ledger", "UPDATE ledger SET position = position + 1000 WHERE position < 5"),
        ("shoe_parts", "INSERT INTO shoe_parts VALUES (-1, -1, 's', 6, 'KH', NULL)"),
        ("findings", "UPDATE findings SET state = 'accepted'"),
        ("balances", "UPDATE balances SET to_player_low = to_player_low + 1"),
        ("monitors", "UPDATE monitors SET number = 2"),
    ],
)
def test_a_change_to_the_views_is_noticed(cutcard, history, home, table, change):
    cutcard("import", history(win("a", shoe="s"), win("b", paid=19)))
    sql(home, change, "views")
    with pytest.raises(reading.NeedsOrderError, match=f"table {table} differs"):
        slices.check(home)
    assert not cutcard("verify", "--json").json["intact"]


def test_an_index_that_hides_a_rounds_later_events_is_noticed(cutcard, history, home, monkeypatch):
    cutcard("import", history(OPEN), history(SETTLED))
    honest = reading.Reader.read_placed

    def without_the_continuation(reader, streams, stop=None):
        return {name: placed[:6] for name, placed in honest(reader, streams, stop).items()}

    monkeypatch.setattr(reading.Reader, "read_placed", without_the_continuation)
    slices.in_small_slices(monkeypatch, 10)
    with pytest.raises(reading.NeedsOrderError, match="belong to no round"):
        slices.check(home)


def test_what_is_recorded_meanwhile_does_not_fail_a_check(cutcard, history, home, monkeypatch):
    cutcard("import", history(OPEN, win("a")))
    later, survey = [history(SETTLED), statement("1 bet 10 a")], task.survey

    def record_and_survey(*arguments):
        while later:
            cutcard("import", later.pop())
        return survey(*arguments)

    monkeypatch.setattr(task, "survey", record_and_survey)
    slices.check(home)
    assert not later


def test_a_round_is_not_gone_through_once_for_each_of_its_imports(
    cutcard, history, home, monkeypatch
):
    boxes = (box(hand("KH QD", paid=20), number=n, player=f"p{n}") for n in range(1, 6))
    cutcard("import", *(history(round_("TS 8H", one, partial=True)) for one in boxes))
    assert len(rows(home)["touched"]) == 5
    looks, look = [], RoundVersion.has_replaced_parts.fget
    spy = property(lambda version: looks.append(version) or look(version))
    monkeypatch.setattr(RoundVersion, "has_replaced_parts", spy)
    slices.check(home)
    assert len(looks) == 1
