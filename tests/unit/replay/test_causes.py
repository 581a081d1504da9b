"""Finding the setting that explains a finding."""

import pytest

from domain.rounds.fold import fold
from importers.history.json_format import history_json
from replay.findings.causes import causes_of
from replay.referee.referee import judge
from tests.support.rounds import box, hand, imported, read, round_, rules, win
from tests.support.tables import play_at_random, round_events


def blackjack(id_, paid, player="p", **more):
    return round_("9S 8H", box(hand("AS KH", "", paid), player=player), id=id_, **more)


def settings_found(written, declared):
    record, _ = read(written, declared)
    events = imported(record, declared)
    return [
        cause.setting
        for cause in causes_of(events, declared, record, judge(events, declared).verdict)
    ]


@pytest.mark.parametrize(
    ("really", "setting"),
    [
        ({"blackjack_pays": "6:5"}, "blackjack_pays = 6:5"),
        ({"blackjack_pays": "2:1"}, "blackjack_pays = 2:1"),
        ({"insurance_pays": "3:2"}, "insurance_pays = 3:2"),
        ({"ties": "dealer"}, "ties = dealer"),
        ({"dealer": "hit-soft-17"}, "dealer = hit-soft-17"),
        ({"rounding": "up"}, "rounding = up"),
        ({"pairs": {"mixed": 6, "coloured": 10, "perfect": 30}}, "pairs.mixed = 6:1"),
        ({"hit_split_aces": True}, "hit_split_aces = true"),
        ({"resplit_aces": True}, "resplit_aces = true"),
        ({"max_hands": 4}, "max_hands = 4"),
        ({"insure_blackjack": True}, "insure_blackjack = true"),
        ({"free_split": True}, "free_split = true"),
        ({"dealer_blackjack_takes": "opening-bet"}, "dealer_blackjack_takes = opening-bet"),
    ],
)
def test_every_finding_of_a_table_with_one_setting_changed_is_put_down_to_it(really, setting):
    declared, found = rules(min_bet=5), []
    for moves, _ in play_at_random(rules(min_bet=5, **really), 3, 250):
        record = fold(round_events(entry for move in moves for entry in move))
        found += settings_found(history_json(record, declared), declared)
    assert set(found) == {setting}


@pytest.mark.parametrize(
    "written",
    [
        win(paid=17),
        blackjack("r", "21.37"),
        round_("9S 8H", box(hand("AS KH", "", 22)), box(hand("AD QH", "", 25), number=2)),
        round_("TS 8H 2C", hand("KH 9D", paid=0)),
    ],
)
def test_nothing_is_said_where_no_setting_fits(written):
    assert set(settings_found(written, rules())) == {None}
