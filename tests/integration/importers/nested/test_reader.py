"""Any supplier's nested JSON or XML, read by a mapping."""

import copy
import json
from pathlib import Path

import pytest

from tests.support.online import ONLINE_FILE
from tests.support.sheets import saved
from tests.support.supplier_files import as_file

MAPPING = """
rounds = "export.days.games"
only = "kind == 'BJ'"
minor_units = true

[round]
round = "ref"
currency = "money.code"
dealer = "house[].join('', [rank, suit])"
boxes = "seats"

[box]
box = "no"
player = "who.id"
bet = "opening"
hands = "hands"
other_bets = "extras"

[hand]
cards = "cards"
actions = "moves[].type"
stake = "wager"
paid = "win"

[other_bet]
other_name = "code"
other_stake = "wager"
other_paid = "win"

[values]
actions = { H = "hit", S = "stand", P = "split", X = "double" }
other_name = { T3 = "21+3", INS = "insurance" }
"""

GAME = {
    "kind": "BJ",
    "ref": 1,
    "money": {"code": "EUR"},
    "house": [{"rank": "A", "suit": "H"}, {"rank": "6", "suit": "S"}],
    "seats": [
        {
            "no": 2,
            "who": {"id": "p", "email": "p@example.com"},
            "opening": 1000,
            "hands": [
                {"cards": "8H 3D KH", "moves": [{"type": "P"}, {"type": "X"}], "wager": 2000, "win": 4000},
                {"cards": ["8H", "9C"], "moves": [{"type": "S"}], "wager": 1000, "win": 1000},
            ],
            "extras": [
                {"code": "T3", "wager": 100, "win": 500},
                {"code": "INS", "wager": 500, "win": 0},
            ],
        }
    ],
}  # fmt: skip


def export_of(*games):
    days = [{"games": None}, *({"date": "x", "games": [game]} for game in games)]
    return {"notes": ["}", {"games": [1]}], "export": {"days": days, "total": 1}}


def as_xml(value, name):
    if isinstance(value, list):
        return "".join(as_xml(item, name) for item in value)
    if not isinstance(value, dict):
        return "" if value is None else f"<{name}>{value}</{name}>"
    attributes = "".join(f' {key}="{item}"' for key, item in value.items() if isinstance(item, int))
    inner = "\n".join(as_xml(item, key) for key, item in value.items() if not isinstance(item, int))
    return f"<{name}{attributes}>{inner}</{name}>"


def xml_of(*games):
    body = as_xml(export_of(*games)["export"], "export")
    return '<?xml version="1.0"?>\n' + body.replace("<export", '<export xmlns="urn:acme"', 1)


FORMS = {
    "one line": lambda *games: json.dumps(export_of(*games)),
    "indented": lambda *games: json.dumps(export_of(*games), indent=2),
    "an envelope a line": lambda *games: "\n".join(json.dumps(export_of(game)) for game in games),
    "XML": xml_of,
}


@pytest.fixture
def check(cutcard):
    def call(content, mapping=MAPPING, *options):
        file = saved(content) if isinstance(content, str | bytes) else as_file(content)
        ruleset = "--ruleset", ONLINE_FILE
        return cutcard("check", file, "--mapping", saved(mapping), *ruleset, "--json", *options)

    return call


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_one_export_gives_the_same_verdicts(check, form):
    lone_bet = copy.deepcopy(GAME) | {"ref": 2}
    lone_bet["seats"][0]["extras"] = [{"code": "T3", "wager": 100, "win": 600}]
    checked = check(FORMS[form](GAME, {"kind": "roulette"}, lone_bet))
    found = [
        (line["round"], line["owed"], [finding["box"] for finding in line["findings"]])
        for line in checked.lines
    ]
    assert found == [("1", {"p": "1.00"}, [2]), ("2", {}, [])]
    assert checked.err == "Other games: 1 row skipped.\n"


def test_only_what_the_mapping_names_is_recorded(cutcard):
    mapping = saved(MAPPING + '[constants]\nruleset = "five-box"')
    cutcard("import", as_file(export_of(GAME)), "--mapping", mapping)
    (box,) = cutcard("export").json["boxes"]
    assert box == {
        "box": 2,
        "player": "p",
        "bet": "10.00",
        "insurance": {"stake": "5.00", "paid": "0.00"},
        "other_bets": [{"name": "21+3", "stake": "1.00", "paid": "5.00"}],
        "hands": [
            {"cards": ["8H", "3D", "KH"], "actions": ["split", "double"], "stake": "20.00", "paid": "40.00"},
            {"cards": ["8H", "9C"], "actions": ["stand"], "stake": "10.00", "paid": "10.00"},
        ],
    }  # fmt: skip


@pytest.mark.parametrize("form", ["one line", "XML"])
def test_a_filter_finds_a_lone_bet(check, form):
    game = copy.deepcopy(GAME)
    game["seats"][0]["extras"] = [{"code": "INS", "wager": 500, "win": 1500}]
    paths = """insurance_stake = "extras[?code == 'INS'].wager"
insurance_paid = "sum(extras[?code == 'INS'].win)"
"""
    before, _, after = MAPPING.replace('other_bets = "extras"\n', paths).partition("[other_bet]")
    mapping = before + after[after.index("[values]") :]
    assert check(FORMS[form](game), mapping).json["owed"] == {"p": "-15.00"}


@pytest.mark.parametrize("form", ["one line", "XML"])
@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("export.days.games", "export.games", '"export.games" finds nothing: under `export` the file has days'),
        ("export.days.games", "data.games", "at its top the file has"),
        ('"seats"', '"places"', "boxes: the path `places` finds nothing, and the round has "),
        ("who.id", "who.name", "player: the path `who.name` finds nothing, and `who` has id, email"),
        ('paid = "win"', 'paid = "won"', "paid: the path `won` finds nothing, and the hand has "),
    ],
)  # fmt: skip
def test_a_mapping_that_fits_nothing_says_what_is_there(check, form, old, new, cause):
    checked = check(FORMS[form](GAME, GAME), MAPPING.replace(old, new, 1))
    assert (checked.status, checked.out, checked.err.count("\n")) == (2, "", 1)
    assert cause in checked.err


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"extras"', '"extra"', "finds no `extra`, and 'extras' holds an amount"),
        ('"extras"', '"more"', "the path `more` for other_bets found nothing in any round"),
        ("moves[]", "move[]", "for actions found nothing in any round"),
        ("kind ==", "knd ==", "is true of no row. The first has kind, ref, money"),
        ("house[].join('', [rank, suit])", "house", "finds objects with rank, suit, where text"),
        ("money.code", "money", "currency (`money`): finds an object, where one value is needed"),
        ("join('', [rank, suit])", "keys(rank)", "keys() was given the wrong arguments"),
        ('H = "hit", S = "stand"', 'H = "hit"', "the decision 'S' is not understood"),
        ('"opening"', '"21+3"', "box.bet '21+3' is not a JMESPath"),
        ('bet = "opening"', 'box_staked = "opening"', "takes the place of bet and stake"),
        ('bet = "opening"', "", "needs a path or a constant for bet or box_staked"),
        ('bet = "opening"', 'paid = "win"', "box.paid belongs under [hand]"),
        ('bet = "opening"', 'bett = "opening"', "did you mean bet"),
        ('round = "ref"', 'round = "ref"\nnonce = "n"', "shuffle_scheme; commitment; client_seed"),
        ("days.games", "days[].games", "must be plain keys"),
        ("minor_units = true", 'columns.bet = "x"', "are for sheets"),
    ],
)
def test_a_mistake_in_a_mapping_is_named(check, old, new, cause):
    assert cause in check(export_of(GAME), MAPPING.replace(old, new, 1)).err


@pytest.mark.parametrize("form", ["indented", "XML"])
def test_a_rejected_round_is_mended_and_sent_again_without_its_envelope(check, form):
    broken = GAME | {"ref": 2, "money": {"code": "EURO"}}
    checked = check(FORMS[form](broken, GAME), MAPPING, "--rejects", "rejects")
    assert ([line["round"] for line in checked.lines], checked.status) == (["1"], 2)
    assert "item 1: currency (`money.code`): unknown currency 'EURO'" in checked.err
    assert check(Path("rejects").read_text().replace("EURO", "EUR")).json["round"] == "2"


ONE_SUM = """
round_amounts = true
currencies = { DOGE = 4 }
constants = { player = "p", paid_includes_insurance = true }
round = { round = "id", currency = "coin", dealer = "dealer" }
box = { box_staked = "in", box_paid = "out", insured = "insured" }
hand = { cards = "cards", actions = "moves" }
"""
DOUBLED = {"id": "r", "coin": "doge", "dealer": "AS 8H", "cards": "5H 6H KD", "moves": "double"}


def one_sum(cutcard, mapping=ONE_SUM, ruleset="five-box", **changes):
    row = DOUBLED | {"in": 0.1 + 0.2, "out": 0.6} | changes
    return cutcard(
        "check", as_file([row]), "--mapping", saved(mapping), "--ruleset", ruleset, "--json"
    )


def test_one_sum_is_shared_out_by_the_rules_and_is_said_to_be_unchecked(cutcard):
    found = one_sum(cutcard).json
    assert (found["verdict"], "stakes" in found["unchecked"]) == ("verified", True)
    assert one_sum(cutcard, insured=True).json["owed"] == {"p": "-0.1200"}
    net = one_sum(cutcard, f'payout = "net"\n{ONE_SUM}', insured=True, out=0.18)
    assert net.json["verdict"] == "verified"


def test_stakes_are_worked_out_from_an_opening_bet_too(cutcard):
    found = one_sum(cutcard, ONE_SUM.replace("box_staked", "bet"), out=1.2).json
    assert (found["verdict"], "stakes" in found["unchecked"]) == ("verified", True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"ruleset": ONLINE_FILE}, "these rules allow doubling for less"),
        ({"moves": None}, "hand 1 may have doubled"),
        ({"in": 0.0003}, "0.0003 is not 2 times an opening bet"),
        ({"mapping": ONE_SUM.replace("round_amounts = true", "")}, "is finer than DOGE"),
    ],
)
def test_what_the_rules_or_the_mapping_do_not_fix_is_not_made_up(cutcard, options, cause):
    checked = one_sum(cutcard, **options)
    assert (checked.status, checked.out, cause in checked.err) == (2, "", True)


@pytest.mark.parametrize(
    "declared",
    [
        '<!ENTITY a "EUR">',
        '<!ENTITY a SYSTEM "secret.txt">',
        '<!ENTITY % b "x"><!ENTITY a "&b;&b;">',
    ],
)
def test_xml_entities_are_not_expanded(check, declared):
    saved("EUR", "secret.txt")
    content = (
        xml_of(GAME).replace("?>", f"?><!DOCTYPE export [{declared}]>").replace("EUR<", "&a;<")
    )
    checked = check(content)
    assert (checked.status, checked.out, "are not expanded" in checked.err) == (2, "", True)


def test_xml_is_read_in_the_encoding_that_it_declares(check):
    content = xml_of(GAME).replace("?>", ' encoding="ISO-8859-2"?>').replace(">p<", ">ł<")
    assert check(content.encode("iso-8859-2")).json["owed"] == {"ł": "1.00"}


@pytest.mark.parametrize("form", ["one line", "XML"])
def test_a_file_that_is_cut_off_never_looks_whole(check, form):
    content = FORMS[form](GAME, GAME | {"ref": 2})
    checked = check(content[:-12])
    assert (checked.status, len(checked.lines), "broken" in checked.err) == (2, 2, True)


@pytest.mark.parametrize(
    ("content", "mapping", "cause"),
    [
        (xml_of(GAME), None, "is XML, which takes a --mapping"),
        (json.dumps(export_of(GAME)), None, "it has the keys notes, export. Such JSON takes a"),
        ("round,dealer\n1,AS\n", MAPPING, "is a sheet, and a mapping with [round] is for JSON"),
        (json.dumps(export_of(GAME)), MAPPING, "names no rules, so pass --ruleset"),
    ],
)
def test_a_file_and_options_that_do_not_go_together_get_one_message(
    cutcard, content, mapping, cause
):
    checked = cutcard("check", saved(content), *(["--mapping", saved(mapping)] if mapping else []))
    assert (checked.status, checked.err.count("\n"), cause in checked.err) == (2, 1, True)


def test_insurance_money_is_never_dropped(cutcard):
    mapping = ONE_SUM.replace(", paid_includes_insurance = true", "")
    mapping = mapping.replace('insured = "insured"', 'insured = "insured", insurance_paid = "back"')
    assert "insured: is not true, and insurance was paid" in one_sum(cutcard, mapping, back=5).err
    with_stakes = mapping.replace("box_staked", "bet").replace('"moves"', '"moves", stake = "out"')
    row = {"in": 0.2, "out": 0.4, "insured": True, "back": 0.3, "cards": "5H 6H 2D"}
    found = one_sum(cutcard, with_stakes, **row).json
    assert (found["owed"], "stakes" in found["unchecked"]) == ({"p": "-0.7000"}, True)


def test_a_space_in_an_xml_seed_is_kept_and_layout_is_not(cutcard):
    mapping = """rounds = "r"
constants = { player = "p", currency = "EUR", bet = 1, paid = 0, shuffle_scheme = "stake", nonce = 1 }
round = { round = "id", dealer = "d", ruleset = "g", commitment = "h", client_seed = "c" }
hand.cards = "p"
"""
    content = "<r><id>1</id><g>\n stake\n</g><d>TS 9S</d><p>9H 9D</p><h>ab</h><c>lucky </c></r>"
    cutcard("import", saved(content), "--mapping", saved(mapping))
    assert cutcard("export").json["seeds"]["client_seed"] == "lucky "


def test_a_key_goes_through_a_list_on_its_way(check):
    game = copy.deepcopy(GAME)
    seat = game["seats"][0]
    seat["side"] = [{"bet": bet} for bet in seat.pop("extras")]
    mapping = MAPPING.replace('"extras"', '"side.bet"').replace("moves[].type", "moves.type")
    for form in "one line", "XML":
        found = check(FORMS[form](game), mapping).json
        assert (found["owed"], found["unchecked"]) == ({"p": "1.00"}, ["shoe", "shuffle", "wallet"])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"opening"', '"sum(hands[].wagr)"', "has an entry with nothing to add to its sum"),
        ('"extras"', '"who.id.bets"', "asks for `bets` in 'p', which has no keys"),
        (
            '"extras"',
            '"[extras, extraz][]"',
            "the key `extraz` in the path for other_bets is in no",
        ),
        ('other_paid = "win"', 'other_paid = "won"', "other_paid: the path `won` finds nothing"),
        ("kind == 'BJ'", "kind > `1`", "compares text with a number"),
    ],
)
def test_a_path_that_would_lose_money_says_so(check, old, new, cause):
    assert cause in check(export_of(GAME), MAPPING.replace(old, new, 1)).err


def test_rounds_that_stand_beside_the_path_get_a_warning(check):
    content = export_of(GAME)
    content["export"]["days"].append({"Games": [GAME]})
    assert "on the way to the rounds has no `games` (1 time)" in check(content).err
    content = xml_of(GAME).replace("</export>", "<batch><games/></batch></export>")
    assert "an element `games` is not at `rounds`, and was not read" in check(content).err
