"""Bets behind, partial rounds and shared hands, in Cutcard's own sheets and in suppliers'."""

from random import Random

import pytest

from importers.sheets import round_versions
from tests.support.live import FREE_BET, FREE_BET_FILE, LIVE, LIVE_FILE, behind, cards_only
from tests.support.live_files import (
    ACTION_VALUES,
    BET_HEADER,
    BET_MAPPING,
    bet_rows,
    money_of,
    moves,
    read_items,
    records,
    verdict_on,
    worked,
)
from tests.support.manual import example
from tests.support.paths import CASES
from tests.support.rounds import bet, box, hand, outcome, read, round_
from tests.support.sheets import import_counts, saved, table

PARTIAL = "[constants]\npartial = true\n"
SHARED_HEADER = [
    "round",
    "currency",
    "dealer",
    "player",
    "bet",
    "cards",
    "actions",
    "stake",
    "paid",
]
SHARED_MAPPING = f"[columns]\nbox = false\n{ACTION_VALUES}"
SPLIT = hand("8H KD", "split stand", 20), hand("8S 9C", "stand", 10)


def unknown(what, word="x"):
    return [{"what": what, "word": word}]


@pytest.mark.parametrize("form", ["csv", "xlsx"])
def test_an_export_of_live_rounds_reads_back_the_same(cutcard, history, form):
    for name, rules in ("live", LIVE_FILE), ("free-bet", FREE_BET_FILE):
        cutcard("import", CASES / f"{name}.rounds.jsonl", "--ruleset", rules, "--source", name)
    in_crowns = behind((2, 4), (0, 0), currency="SEK", other_bets=[bet(1, 0, name="y")] * 3)
    puzzling = behind((2, 4), (2, 2), player="c", unknown=unknown("bet", '="é", 1'))
    own_seat = behind((2, 4), (2, 2), player="p", insurance=bet(1, 0))
    odd = [
        round_("TS 7H", box(*SPLIT, behind=[in_crowns, puzzling, own_seat]), id="a", partial=True),
        round_("", box(hand("", None), unknown=unknown("form")), id="b", unknown=unknown("game")),
        round_("TS", cards_only(hand("", "")), id="c", status="void", reason="why"),
        round_("TS 7H", cards_only(*SPLIT, unknown=unknown("decision")), id="d"),
    ]
    assert import_counts(cutcard("import", history(*odd), "--json")) == [4, 0, 0, 0]
    cutcard("export", "--output", f"all.{form}")
    assert cutcard("--home", "other", "import", f"all.{form}", "--json").json["rejected"] == 0
    assert cutcard("--home", "other", "export").lines == cutcard("export").lines
    assert import_counts(cutcard("import", f"all.{form}", "--json"))[::2] == [0, 0]


def test_an_export_has_each_card_and_each_amount_once(cutcard, history):
    written = round_("TS 7H", box(*SPLIT, behind=[behind((2, 4), (0, 0))]))
    cutcard("import", history(written))
    header, *rows = table(cutcard("export", "--format", "csv").out)
    assert header[-5:] == ["server_seed", "behind", "partial", "unknown", "round_unknown"]
    assert [(row[7], row[9], row[12], row[-4]) for row in rows] == [
        ("p", "8H KD", "20.00", ""),
        ("p", "8S 9C", "10.00", ""),
        ("b", "", "4.00", "true"),
        ("b", "", "0.00", "true"),
    ]


@pytest.mark.parametrize("cards_behind", [True, False])
@pytest.mark.parametrize("is_partial", [True, False])
def test_a_row_for_each_bet_gives_the_worked_verdicts(cards_behind, is_partial):
    rounds = worked("live")
    queues = [bet_rows(written, cards_behind=cards_behind) for written in rounds]
    rows, random = [], Random(1)
    while queues := list(filter(None, queues)):  # The rounds' rows are dealt into each other.
        rows.append(random.choice(queues).pop(0))
    mapping = BET_MAPPING + PARTIAL * is_partial
    found = {record.round: record for record in records([BET_HEADER, *rows], LIVE, mapping)}
    assert len(found) == len(rounds) > 10
    for written in rounds:
        record, expected = found[written["round"]], read(written, LIVE)[0]
        assert (record.is_partial, money_of(record)) == (is_partial, money_of(expected))
        assert outcome(verdict_on(record, LIVE)) == outcome(verdict_on(expected, LIVE))


def test_a_round_of_bets_that_is_sent_again_is_a_duplicate(cutcard):
    rounds = worked("live")
    rows = [row for written in rounds for row in bet_rows(written, cards_behind=False) * 2]
    options = "--mapping", saved(BET_MAPPING), "--ruleset", LIVE_FILE, "--json"
    counts = import_counts(cutcard("import", saved([BET_HEADER, *rows]), *options))
    assert counts == [len(rounds), len(rounds), 0, 0]


def behind_rows(*bets, **more):
    rows = bet_rows(round_("TS 7H", box(*SPLIT, behind=list(bets))), **more)
    return rows[:2], rows[2:]


def test_bets_behind_give_the_cards_of_a_box_whose_owner_is_not_in_the_file():
    _, rows = behind_rows(behind((2, 4), (0, 0)), behind((2, 4), (2, 3), player="c"))
    (record,) = records([BET_HEADER, *rows], LIVE, BET_MAPPING)
    assert (record.boxes[0].player, len(record.boxes[0].hands)) == ("", 2)
    assert outcome(verdict_on(record, LIVE))[1] == {"c": "-1.00"}


@pytest.mark.parametrize("cards_behind", [True, False])
def test_a_box_that_the_bets_behind_show_only_in_part_accuses_nobody(cards_behind):
    _, rows = behind_rows(behind((2, 4), (0, 0)), cards_behind=cards_behind)
    (record,) = records([BET_HEADER, *rows], LIVE, BET_MAPPING)
    assert verdict_on(record, LIVE)["verdict"] == "unverifiable"
    assert money_of(record) == ({"b": 200}, {"b": 400})


def import_part(cutcard, rows):
    options = "--mapping", saved(BET_MAPPING + PARTIAL), "--ruleset", LIVE_FILE, "--json"
    return import_counts(cutcard("import", saved([BET_HEADER, *rows]), *options))


@pytest.mark.parametrize("order", ["obc", "bco", "cob"])
def test_bets_behind_without_cards_are_judged_once_their_box_has_come(cutcard, order):
    bets = behind((2, 4), (0, 0)), behind((2, 4), (2, 3), player="c")
    owner, (b, *c) = behind_rows(*bets, cards_behind=False)
    parts = [{"o": owner, "b": [b], "c": c}[name] for name in order]
    assert [import_part(cutcard, rows) for rows in parts] == [[1, 0, 0, 0]] * 3
    assert outcome(cutcard("replay", "r", "--json").json) == ("payout/payout", {"c": "-1.00"})
    assert [import_part(cutcard, rows) for rows in parts] == [[0, 1, 0, 0]] * 3
    cutcard("export", "--output", "all.csv")
    assert import_counts(cutcard("import", "all.csv", "--json")) == [0, 1, 0, 0]


def test_the_players_of_an_unknown_game_may_come_in_several_files(cutcard):
    for player in "pq":
        row = ["r", "Wheel", "Done", "EUR", "", "", player, "Play", 1, 2, "", ""]
        assert import_part(cutcard, [row]) == [1, 0, 0, 0]
    assert cutcard("replay", "r", "--json").json["verdict"] == "unverifiable"


def test_one_sum_behind_a_split_is_not_taken_for_its_first_hand():
    header = "round,currency,dealer,box,player,behind,bet,cards,actions,stake,paid\n"
    rows = "r,EUR,TS 7H,1,p,,10,8H KD,split stand,10,20\nr,,,1,p,,,8S 9C,stand,10,10\n"
    (record,) = records(f"{header}{rows}r,,,1,b,yes,2,,,4,6\n", LIVE)
    (reason,) = verdict_on(record, LIVE)["reasons"]
    assert reason["word"] == "one stake for several hands"


@pytest.mark.parametrize(
    ("column", "value", "cause"),
    [
        ("Cards", "9H KD", "line 4: cards: 9H KD is not a hand of the box that it is behind"),
        ("Seat", "", "line 4: Seat (box): is missing, and a bet behind needs one"),
        ("Player", "", "line 4: player: is missing"),
        ("Paid", "-1", "line 4: paid: -1.00 is below zero"),
    ],
)
def test_a_bet_behind_that_cannot_be_placed_is_rejected_by_its_row(column, value, cause):
    owner, (row,) = behind_rows(behind((2, 4), (0, 0)))
    row[BET_HEADER.index(column)] = value
    (rejection,), _ = read_items([BET_HEADER, *owner, row], LIVE, BET_MAPPING)
    assert str(rejection).startswith(cause)


def test_a_row_that_is_cut_off_is_not_a_box_with_cards_only():
    text = "round,currency,dealer,box,cards,player,bet,stake,paid\nr,EUR,TS 7H,1,KH QD\n"
    (rejection,), _ = read_items(text, LIVE)
    assert "player: is missing" in str(rejection)


def shared_rows(written):
    start = [written["round"], written["currency"], " ".join(written["dealer"])]
    return [
        [*start, seat["player"], seat["bet"], " ".join(h["cards"]), moves(h), h["stake"], h["paid"]]
        for seat in written["boxes"]
        for h in seat["hands"]
    ]


def test_a_shared_hand_needs_no_seats():
    plain = [
        written
        for written in worked("free-bet")
        if all(seat.keys() == {"box", "player", "bet", "hands"} for seat in written["boxes"])
    ]
    rows = [row for written in plain for row in shared_rows(written)]
    found = records([SHARED_HEADER, *rows], FREE_BET, SHARED_MAPPING)
    expected = [outcome(verdict_on(*read(written, FREE_BET))) for written in plain]
    assert [outcome(verdict_on(record, FREE_BET)) for record in found] == expected
    assert len(expected) > 10


def test_other_rules_need_seats():
    rows = shared_rows(round_("TS 7H", *SPLIT))
    (rejection,), _ = read_items([SHARED_HEADER, *rows], LIVE, SHARED_MAPPING)
    assert "box: is missing, and the rules 'live' have no shared_hand" in str(rejection)


def player_row(player, cards="8H 8S", actions="S", paid=0, dealer="TS 7H"):
    return ["r", "EUR", dealer, player, 10, cards, actions, 10, paid]


FIRST_HAND, SECOND_HAND = player_row("a", "8H KD", "P S", 20), player_row("a", "8S 9C", paid=10)
NO_ACTIONS = [
    player_row("a", "8H KD", ""),
    player_row("b", actions=""),
    player_row("a", "8S 9C", ""),
]


@pytest.mark.parametrize(
    ("rows", "parts"),
    [
        ([FIRST_HAND, player_row("b"), SECOND_HAND], ["aa b"]),
        (NO_ACTIONS, ["aa b"]),
        ([player_row("b"), player_row("a"), player_row("b")], ["a b"]),
        ([FIRST_HAND, SECOND_HAND, player_row("b"), FIRST_HAND, SECOND_HAND], ["aa b"]),
        ([player_row("a"), player_row("b"), player_row("a", paid=5)], ["a b", "a"]),
        ([player_row("a"), player_row("b", dealer="TS 8H"), player_row("c")], ["a c", "b"]),
    ],
)
def test_a_player_who_comes_again_in_a_partial_round_is_another_part_only_if_changed(rows, parts):
    found = records([SHARED_HEADER, *rows], FREE_BET, SHARED_MAPPING + PARTIAL)
    assert [" ".join(b.player * len(b.hands) for b in record.boxes) for record in found] == parts


@pytest.mark.parametrize("constants", ["", PARTIAL])
def test_each_row_of_a_full_round_is_looked_at_a_fixed_number_of_times(monkeypatch, constants):
    calls, place_of = [], round_versions._place_of
    monkeypatch.setattr(round_versions, "_place_of", lambda bet: calls.append(1) or place_of(bet))
    rows = [player_row(f"p{number}") for number in range(5000)]
    found = records([SHARED_HEADER, *rows, *rows], FREE_BET, SHARED_MAPPING + constants)
    assert {record.player_count for record in found} == {5000}
    assert len(calls) <= 4 * len(rows)


def test_the_manuals_live_sheets_verify(cutcard):
    ours, theirs = example("docs/sheets.md", "csv", 1), example("docs/mappings.md", "csv", 2)
    mapping = "--mapping", saved(example("docs/mappings.md", "toml", 5)), "--ruleset=five-box"
    for file, *options in [ours], [theirs, *mapping]:
        checked = cutcard("check", saved(file), *options, "--json")
        assert (checked.json["verdict"], "Warning" in checked.err) == ("verified", False)


def test_a_dry_run_shows_bets_behind_and_stays_short(cutcard, history):
    crowd = [behind((2, 4), player=f"b{number:03}") for number in range(500)]
    crowd[0] |= {"player": "ann@example.com", "unknown": unknown("bet", "ZAP")}
    written = round_("TS 7H", cards_only(hand("KH QD"), behind=crowd), partial=True)
    shown = cutcard("import", history(written), "--dry-run")
    lines = [" ".join(line.split()) for line in shown.out.splitlines()]
    assert "box 1, cards only: KH QD (stand)" in lines
    assert "box 1, ann@example.com behind: stake 2.00 EUR, paid 4.00; unknown bet 'ZAP'" in lines
    assert ("and: 491 more bets behind" in lines, len(lines) < 60) == (True, True)
    assert "look like names or e-mail addresses" in shown.err
