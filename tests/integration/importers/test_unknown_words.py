"""A word that a mapping or a built-in supplier does not know neither accuses nor loses a round."""

import json
import re

import pytest

from importers.parsing.unknown import kept_words, unknown_word
from importers.rulesets.loading import game
from tests.support import hands_csv
from tests.support.live import FREE_BET, LIVE, LIVE_FILE
from tests.support.live_files import (
    BET_HEADER,
    BET_MAPPING,
    bet_rows,
    money_of,
    read_items,
    records,
    verdict_on,
    worked,
)
from tests.support.rounds import hand, read, round_, rules, win
from tests.support.sheets import FIRST, at, import_counts, saved, sheet_of, statement
from tests.support.supplier_files import as_file, liqd_bet, liqd_capture, stake_bet

NESTED = """
[round]
round = "round"
time = "time"
game = "game"
status = "status"
currency = "currency"
dealer = "dealer"
boxes = "boxes"

[box]
player = "player"
bet = "bet"
hands = "hands"

[hand]
cards = "cards"
actions = "actions"
paid = "paid"

[values.game]
Roulette = "skip"
"""


def words_in(verdict):
    assert (verdict["verdict"], verdict["findings"]) == ("unverifiable", [])
    return {(reason["kind"], reason["word"]) for reason in verdict["reasons"]}


@pytest.mark.parametrize(
    ("what", "word"),
    [
        *(("decision", word) for word in ("H", "S", "D", "P", "Take Offer")),
        *(("bet", word) for word in ("Play", "Back", "Ins", "Dbl")),
        ("game", "Classic"),
        ("status", "Done"),
    ],
)
@pytest.mark.parametrize("constants", ["", "[constants]\npartial = true"], ids=["whole", "partial"])
def test_a_sheet_keeps_its_money_whichever_word_its_mapping_lacks(what, word, constants):
    mapping = re.sub(f'(?m)^"?{word}"? = .*', "", BET_MAPPING) + constants
    honest = [w for w in worked("live") if not verdict_on(*read(w, LIVE))["findings"]]
    rows = [row for written in honest for row in bet_rows(written)]
    found, shown = records([BET_HEADER, *rows], LIVE, mapping), 0
    for record, written in zip(found, honest, strict=True):
        assert money_of(record) == money_of(read(written, LIVE)[0])
        verdict = verdict_on(record, LIVE)
        assert verdict["findings"] == [], record
        if any(word in (*row[1:3], row[7], *row[-1].split(", ")) for row in bet_rows(written)):
            assert (what, word) in words_in(verdict)
            shown += 1
    assert shown
    _, warnings = read_items([BET_HEADER, *rows], LIVE, mapping)
    assert sum(f"{word!r} is not understood" in warning for warning in warnings) == 1


def test_the_warning_of_an_unknown_form_says_what_a_form_is():
    warnings = []
    kept_words([unknown_word("form", "no dealer")], warnings.append)
    assert warnings == [
        "a layout of cards or money is not understood ('no dealer'), "
        "so rounds with it cannot be verified"
    ]


def row(**changed):
    cells = "r", "Classic", "Done", "EUR", "TS 7H", 1, "p", "Play", 10, 20, "KH QD", "S"
    return list((dict(zip(BET_HEADER, cells, strict=True)) | changed).values())


@pytest.mark.parametrize(
    ("rows", "word", "money"),
    [
        ([row(Game="Wheel", Cards="red", Dealer="17", Seat="", Moves="")], "Wheel", (1000, 2000)),
        ([row(Game="Wheel"), row(Game="Wheel", Player="q"), row(Game="")], "Wheel", (2000, 4000)),
        ([row(State="Stuck", Cards="", Dealer="", Paid="", Moves="")], "Stuck", (1000, 0)),
        (
            [row(), row(Type="Jackpot", Seat="", Amount=1, Paid="", Cards="")],
            "Jackpot",
            (1100, 2000),
        ),
        ([row(Moves="x" * 999)], "x" * 200, (1000, 2000)),
        ([row(Moves=",".join(f"w{n:02}" for n in range(40)))], "w00", (1000, 2000)),
    ],
    ids=range(6),
)
def test_a_row_that_is_not_understood_needs_only_its_money(rows, word, money):
    (record,) = records([BET_HEADER, *rows], LIVE, BET_MAPPING)
    assert word in dict(map(reversed, words_in(verdict_on(record, LIVE))))
    assert tuple(amounts["p"] for amounts in money_of(record)) == money


def test_a_side_bet_that_the_mapping_names_leaves_the_hand_to_be_judged():
    (record,) = records([BET_HEADER, row(Paid=19), row(Type="T3", Paid=0)], LIVE, BET_MAPPING)
    assert (record.boxes[0].other_bets[0].name, record.boxes[0].unknown) == ("21+3", ())
    assert verdict_on(record, LIVE)["owed"] == {"p": "1.00"}


def test_a_mapping_can_say_that_a_status_means_void():
    (record,) = records([BET_HEADER, row(State="Cancelled", Paid=10)], LIVE, BET_MAPPING)
    assert (record.status, record.reason) == ("void", "The source gives no reason.")


@pytest.mark.parametrize("changed", [{"Moves": "Zap"}, {"Type": "Zap"}, {"Game": "Zap"}])
def test_a_round_with_an_unknown_word_that_is_sent_again_is_a_duplicate(cutcard, changed):
    file = saved([BET_HEADER, row(**changed), row(**changed)])
    options = "--mapping", saved(BET_MAPPING), "--ruleset", LIVE_FILE, "--json"
    assert import_counts(cutcard("import", file, *options)) == [1, 1, 0, 0]


def test_games_that_a_mapping_skips_are_counted(cutcard):
    other = row(Round="x", Game="roulette", Cards="red", Amount="1,5")
    file = saved([BET_HEADER, other, row(Round="", Game="", Dealer="", Cards="odd"), row()])
    nested = as_file([win(game="Roulette"), win("s", game="blackjack")])
    for path, mapping, skipped in (file, BET_MAPPING, 2), (nested, NESTED, 1):
        found = cutcard(
            "import", path, "--mapping", saved(mapping), "--ruleset", LIVE_FILE, "--json"
        )
        assert (import_counts(found), found.json["skipped"]) == ([1, 0, 0, 0], skipped)


def test_an_unknown_game_without_money_is_rejected_by_name(cutcard):
    file = as_file([{"round": "w", "game": "Wheel"}, win(game="blackjack")])
    found = cutcard("import", file, "--mapping", saved(NESTED), "--ruleset", LIVE_FILE, "--json")
    assert import_counts(found) == [1, 0, 0, 1]
    assert re.search(r'Wheel.*`boxes` finds nothing.*"skip".*\[values.game]', found.err)


def test_cutcards_own_formats_reject_an_unknown_action_and_read_no_game(cutcard, history):
    for file in (
        history(round_("TS 8H", hand("KH QD", "zap"))),
        sheet_of(FIRST.replace("split", "zap")),
    ):
        assert "must be one of hit" in cutcard("check", file).err
    header = "round,game,ruleset,currency,dealer,box,player,bet,cards,actions,stake,paid\n"
    file = saved(header + "r,BJ 7,five-box,EUR,TS 7H,1,p,10,KH QD,stand,10,20\n")
    assert cutcard("check", file, "--json").json["verdict"] == "verified"


@pytest.mark.parametrize(
    ("written", "what"),
    [
        (round_("TS 7H", hand("5H 6D KS", "Zap", 40)), "decision"),
        (round_("TS 7H", hand("8H KD", "Zap stand", 20), hand("8S 9C", paid=20)), "decision"),
        (round_("wheel", hand("red", None, 40), game="Zap"), "game"),
        (round_("", hand("", None, 40), status="Zap"), "status"),
    ],
)
def test_a_stake_that_an_unknown_word_leaves_open_is_not_compared_with_the_wallet(
    cutcard, written, what
):
    file = as_file([written | {"time": at(1)}])
    cutcard("import", file, "--mapping", saved(NESTED), "--ruleset", LIVE_FILE)
    cutcard("import", statement("1 bet 20", "2 win 40 r p 2"))
    verdict = cutcard("replay", "r", "--json").json
    assert ((what, "Zap") in words_in(verdict), cutcard("verify").status) == (True, 0)


@pytest.mark.parametrize(
    ("hands", "ruleset"),
    [
        ([hand("8H 8S", "Zap"), hand("8H KD"), hand("8S 9C")], rules(decks=1, cut_card=0, boxes=1)),
        ([hand("2H 3S KD", "Zap")], FREE_BET),
    ],
    ids=["a split that lists its pair too", "a shared hand with a card exchanged"],
)
def test_cards_that_an_unknown_decision_may_have_moved_are_no_finding(hands, ruleset):
    written = round_("TS 7H", *hands)
    if ruleset.shared_hand:
        written["boxes"] += [
            round_("", hand("KH QD", paid=20))["boxes"][0] | {"player": p} for p in "ab"
        ]
    (record,) = records(json.dumps(written), ruleset, NESTED)
    assert ("decision", "Zap") in words_in(verdict_on(record, ruleset))


@pytest.mark.parametrize("word", ["hit", "stand", "double", "split", "insurance", "blackjack"])
def test_stake_may_rename_any_word(cutcard, word):
    bets = [bet for bet in map(stake_bet, range(150)) if f'"{word}"' in str_of_play(bet, word)]
    honest = json.dumps(bets[:20])
    renamed = re.sub(f'"{word}"(?!:)', '"Zap"', honest)
    found = records(renamed, None)
    assert list(map(money_of, found)) == list(map(money_of, records(honest, None))) != []
    for verdict in cutcard("check", saved(renamed), "--json").lines:
        assert "Zap" in dict(map(reversed, words_in(verdict)))


def str_of_play(bet, word):
    return json.dumps(bet if word == "blackjack" else bet["stateBlackjack"]["player"])


def test_another_blackjack_of_stakes_is_recorded_whatever_its_state():
    bet = stake_bet(1) | {"gameName": "blackjack-switch", "stateBlackjack": None}
    (record,) = records(json.dumps([bet]), None)
    assert words_in(verdict_on(record, game("stake"))) == {("game", "blackjack-switch")}
    assert money_of(record) == money_of(records(json.dumps([stake_bet(1)]), None)[0])


@pytest.mark.parametrize("word", ["hit", "stand", "double", "split", "no-ins", "main"])
def test_liqd_may_rename_any_word(cutcard, word):
    bets = [bet for bet in map(liqd_bet, range(80)) if f'"{word}"' in json.dumps(bet)][:15]
    renamed = json.dumps(liqd_capture(bets)).replace(f'"{word}"', '"Zap"')
    checked = cutcard("check", saved(renamed), "--json")
    assert (len(checked.lines), checked.err.count("'Zap'")) == (len(bets), 1)
    for verdict in checked.lines:
        assert "Zap" in dict(map(reversed, words_in(verdict)))


@pytest.mark.parametrize("letter", "SDPRIN")
def test_the_public_hands_may_have_any_letter(cutcard, letter):
    played = [hands for hands in hands_csv.HONEST if f"'{letter}'" in str(hands)]
    rows = [hands_csv.row(*hands, left=300 - 9 * index) for index, hands in enumerate(played)]
    file = saved("\n".join([hands_csv.HEADER, *rows]).replace(f"'{letter}'", "'Z'"))
    cutcard("import", file, "--ruleset", saved(hands_csv.RULES, "rules.toml"))
    assert cutcard("verify", "--json").json["unverifiable"] == len(played) > 0
    assert float(cutcard("balances", "--json").json["balance"]) == sum(hands[3] for hands in played)
