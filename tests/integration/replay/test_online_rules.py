"""The rules of online games, and all that follows a verdict under them."""

import json

import pytest

from domain.clauses import clauses
from domain.errors import CutcardError
from domain.rules import digest_of
from importers.rulesets.loading import load_ruleset, ruleset_from, settings_of
from tests.support.online import (
    ONLINE,
    ONLINE_FILE,
    online,
    outcome_under,
    verdict_under,
    with_side_bet,
)
from tests.support.paths import CASES
from tests.support.rounds import as_labelled, bet, box, hand, judged, outcome, round_, rules, win
from tests.support.sheets import at, saved, statement

FIVE_CARDS, HITS = "2H 3D 4C 2S 5H", "hit hit hit"
LOSES_TO_BLACKJACK = {"peek": "never", "charlie": {"cards": 5, "pays": 2, "beats_blackjack": False}}
SPLIT_21 = [hand("KH AS 5D", "split double", 0, 20), hand("KS 9D", paid=20)]


def insured(stake, paid, dealer="AS 8D", main=20, **more):
    actions = "stand" if main else ""
    return round_(dealer, box(hand("KH QC", actions, main), insurance=bet(stake, paid), **more))


@pytest.mark.parametrize("game", ["online", "endless"])
def test_each_worked_round_gets_its_verdict(cutcard, game):
    labels = list(map(json.loads, (CASES / f"{game}.expected.jsonl").read_text().splitlines()))
    for label in labels:
        label.pop("mistake", None)
    rounds, ruleset = CASES / f"{game}.rounds.jsonl", CASES / f"{game}.toml"
    checked = cutcard("check", rounds, "--ruleset", ruleset, "--json").lines
    assert [as_labelled(*pair) for pair in zip(checked, labels, strict=True)] == labels


@pytest.mark.parametrize("form", ["jsonl", "csv", "xlsx"])
def test_an_export_of_the_worked_rounds_is_judged_the_same(cutcard, form):
    rounds = CASES / "online.rounds.jsonl"
    cutcard("import", rounds, "--ruleset", ONLINE_FILE)
    cutcard("export", "--format", form, "--output", "out")
    again = cutcard("check", "out", "--ruleset", ONLINE_FILE, "--json").lines
    assert again == cutcard("check", rounds, "--ruleset", ONLINE_FILE, "--json").lines
    imported = cutcard("import", "out", "--json")
    assert (imported.json["duplicates"], "under other rules" in imported.err) == (45, False)


@pytest.mark.parametrize(
    ("written", "settings", "found", "owed"),
    [
        (round_("KS QD", hand(FIVE_CARDS, HITS, 20)), {}, "verified", None),
        (round_("KS QD", hand(FIVE_CARDS, None, 0)), {}, "payout/charlie", "20.00"),
        (round_("KS 4D", hand(FIVE_CARDS, f"{HITS} stand", 20)), {}, "verified", None),
        (round_("KS AD", hand(FIVE_CARDS, HITS, 20)), {}, "verified", None),
        (round_("KS AD", hand(FIVE_CARDS, HITS, 0)), LOSES_TO_BLACKJACK, "verified", None),
        (round_("KS", hand(FIVE_CARDS, HITS, 0)), LOSES_TO_BLACKJACK, "unverifiable", None),
        (round_("KS 9D", hand(FIVE_CARDS, HITS, 20)), LOSES_TO_BLACKJACK, "payout/charlie", "10.00"),
        (round_("KS QD", hand("2H 3D 4C 9S 5H", HITS, 0)), {}, "verified", None),
        (round_("AS KD", hand("AH QC", "even-money", 20)), {}, "verified", None),
        (round_("AS 5D", hand("AH QC", "even-money", 25)), {}, "payout/even_money", "-5.00"),
        (round_("AS 8D", hand("AH QC", None, 20)), {}, "unverifiable", None),
        (round_("AS 8D", hand("AH QC", None, 25)), {}, "verified", None),
        (round_("AS 8D", hand("AH QC", None, 20)), {"even_money": False}, "payout/payout", "5.00"),
        (round_("AS 8D", hand("KH QC", "even-money", 20)), {}, "play/even_money", "unknown"),
        (round_("AS 8D", hand("AH QC", "even-money", 20)), {"even_money": False}, "play/even_money", "unknown"),
        (round_("TS 8D", hand("5H 6C 9D", "double", 26, 13)), {}, "verified", None),
        (round_("TS 8D", hand("5H 6C 9D", None, 26, 13)), {}, "verified", None),
        (round_("TS 8D", hand("5H 6C 9D", "double", 20, 10)), {}, "stake/double", None),
        (round_("TS 8D", hand("5H 6C 9D", "double", 26, 13)), {"double_for_less": False}, "stake/double", None),
        (round_("TS 8D", hand("9H 6C 5D", "double", 40, 20)), {"double": "9-15"}, "verified", None),
        (round_("TS 8D", hand("AH 4C 5D", "double", 40, 20)), {"double": "9-15"}, "play/double", "unknown"),
        (round_("TS 8D", hand("4H 4C AD", "double", 40, 20)), {"double": "9-15"}, "play/double", "unknown"),
        (insured(2, 6, "AS KD", 0), {}, "verified", None),
        (insured(6, 0), {}, "stake/insurance", None),
        (insured(2, 0), {"insure_for_less": False}, "stake/insurance", None),
        (round_("TS 8D", box(hand("KH QC", paid=0, stake=0), bet=0)), {"zero_bets": True, "min_bet": 1}, "verified", None),
        (round_("TS 8D", box(hand("KH QC", paid=2, stake=0), bet=0)), {"zero_bets": True}, "payout/payout", "-2.00"),
        (round_("TS 8D", box(hand("KH QC", paid=0, stake=0), bet=0)), {}, "stake/limits", None),
        (round_("TS 8D", *SPLIT_21), {"play_split_21": True}, "verified", None),
        (round_("TS 8D", *SPLIT_21), {}, "play/turn", "unknown"),
    ],
)  # fmt: skip
def test_a_round_is_judged(written, settings, found, owed):
    owed = {} if owed is None else {"p": None if owed == "unknown" else owed}
    assert outcome_under(written, **settings) == (found, owed)


@pytest.mark.parametrize(
    ("written", "found", "owed"),
    [
        (insured(5, 0, insurance_declined=True), "stake/insurance payout/insurance", {"p": "5.00"}),
        (insured(5, 15, "AS KD", 0, insurance_declined=True), "stake/insurance payout/insurance", {"p": "-10.00"}),
        (insured(5, 5, insurance_declined=True), "stake/insurance", {}),
    ],
)  # fmt: skip
def test_under_any_rules_declined_insurance_is_due_its_stake(written, found, owed):
    assert outcome(judged(written)) == (found, owed)


def test_infinite_decks_count_no_cards_whatever_the_shoe(cutcard, history):
    same_cards = [round_("TS TS", hand("TS TS", paid=10), id=str(n), shoe="s") for n in range(9)]
    verdicts = cutcard("check", history(*same_cards), "--ruleset", CASES / "endless.toml", "--json")
    assert {(x["verdict"], *x["unchecked"]) for x in verdicts.lines} == {
        ("verified", "shuffle", "wallet")
    }
    assert "shoe" in verdict_under(win())["unchecked"]


def test_a_sheet_with_no_actions_may_have_taken_even_money(cutcard):
    def verdict(column, cell):
        header = f"round,currency,dealer,box,player,bet,cards,stake,paid{column}"
        rows = (
            f"r,EUR,AS 8D,1,p,10,AH QC,10,20{column and ','}\nx,EUR,TS 8D,1,p,10,KH QC,10,20{cell}"
        )
        file = saved(f"{header}\n{rows}\n")
        return cutcard("check", file, "--ruleset", ONLINE_FILE, "--json").lines[0]["verdict"]

    assert (verdict("", ""), verdict(",actions", ",stand")) == ("unverifiable", "fault")


def test_a_wallet_needs_no_row_for_a_bet_of_nothing(cutcard, history):
    free = round_("TS 8D", box(hand("KH QC", paid=0, stake=0), bet=0), id="free", time=at(1))
    ruleset = saved('extends = "five-box"\nzero_bets = true')
    cutcard("import", history(free, win(time=at(0))), "--ruleset", ruleset)
    assert cutcard("import", statement("1 bet 10 r p 0", "2 win 20 r p 2")).status == 0


@pytest.mark.parametrize(
    ("written", "setting"),
    [
        (with_side_bet("21+3", 5), "side_bets.21+3.pays.flush = 4"),
        (with_side_bet("bust-it", 0, "KH AC", "9S 9D", 25, ""), "side_bets.bust-it.blackjack_pushes = false"),
        (round_("KS QD", hand(FIVE_CARDS, HITS, 0)), "charlie = false"),
        (round_("KS QD", hand(FIVE_CARDS, HITS, 25)), "charlie.pays = 3:2"),
        (round_("KS AD", hand(FIVE_CARDS, HITS, 0)), "charlie.beats_blackjack = false"),
        (round_("TS 8D", box(hand("KH QC", paid=0, stake=0), bet=0)), "zero_bets = true"),
        (round_("TS 8D", *SPLIT_21), "play_split_21 = true"),
        (insured(5, 0, insurance_declined=True), None),
        (with_side_bet("21+3", 0), None),
    ],
)  # fmt: skip
def test_an_incident_names_the_setting_that_fits(cutcard, history, written, setting):
    cutcard("import", history(written), "--ruleset", ONLINE_FILE)
    assert cutcard("incidents", "--json").json["setting"] == setting


def test_a_short_side_bet_is_replayed_made_good_answered_and_reported(cutcard, desk, history):
    cutcard("import", history(with_side_bet("21+3", 5, time=at(0))), "--ruleset", ONLINE_FILE)
    replayed = cutcard("replay", "r").out
    assert "p, box 1, 21+3: KH, 9H and TH are a flush, which pays 5:1: 6.00 was due" in replayed
    analyst, address = desk.user(), "/round?source=default&id=r"
    assert "Play these rules" not in analyst.get(address).text
    desk.make_good(address)
    assert cutcard("balances", "--json").json["balance"] == "5.00"
    opened = analyst.get(address).follow("Open a dispute")
    dispute = opened.submit("Open the dispute", words="my flush", rounds="r")
    answer = dispute.follow("draft of the answer").text
    assert "are a flush, which pays 5:1" in answer
    assert "You were paid 1.00 EUR too little" in answer
    revenue = analyst.get("/reports/revenue?from=2026-03-01&to=2026-03-01").text
    assert "21+3 EUR 1.00 5.00 -4.00" in revenue
    returns = {x["bet"]: (x["return"], x["expected"]) for x in cutcard("returns", "--json").lines}
    assert returns["21+3"] == (5, 0.962961)
    cutcard("evidence", "r", "--output", "r.json")
    checked = cutcard("verify-evidence", "r.json", "--key", "cutcard-data/verifier.key", "--json")
    assert checked.json["findings"] == cutcard("replay", "r", "--json").json["findings"]


def test_the_replay_shows_that_even_money_was_open(cutcard, history):
    written = round_("AS KD", hand("AH QC", "Even_Money", 20))
    cutcard("import", history(written), "--ruleset", ONLINE_FILE)
    (step,) = (x for x in cutcard("replay", "r", "--json").json["steps"] if x["chosen"])
    assert (step["text"], step["choices"]) == ("Box 1 takes even money.", ["stand", "even-money"])


ONLINE_SETTINGS = {
    "decks": '"infinite"',
    "double": '"9-15"',
    "zero_bets": "true",
    "double_for_less": "true",
    "insure_for_less": "true",
    "even_money": "true",
    "play_split_21": "true",
    "charlie": "{ cards = 5, pays = 1, beats_blackjack = true }",
    "side_bets": '{ x = { kind = "twenty", pays = { any = 4 } } }',
}


@pytest.mark.parametrize("setting", ONLINE_SETTINGS)
def test_each_setting_has_a_clause_and_the_table_refuses_it_by_name(cutcard, setting):
    file = saved(f'extends = "five-box"\n{setting} = {ONLINE_SETTINGS[setting]}')
    ruleset = load_ruleset(str(file))
    assert clauses(ruleset) != clauses(rules())
    assert ruleset_from(json.loads(json.dumps(settings_of(ruleset)))) == ruleset
    for command in ("simulate", "--rounds", 1, "--ruleset", file), ("table", "offer", file):
        refused = cutcard(*command)
        assert (refused.status, f"which sets {setting}" in refused.err) == (2, True)


def test_staff_cannot_sit_down_to_an_imported_ruleset_that_the_table_cannot_play(
    desk, cutcard, history
):
    cutcard("import", history(win()), "--ruleset", ONLINE_FILE)
    assert "cannot play online" in desk.user().get(f"/table?game={digest_of(ONLINE)}").text


def test_settings_at_their_defaults_leave_a_digest_as_it_was():
    defaults = {"even_money": False, "charlie": False, "side_bets": {}}
    assert digest_of(rules(**defaults)) == digest_of(rules())


def test_a_ruleset_changes_one_inherited_payout_or_takes_a_bet_away():
    changes = 'side_bets."21+3".pays = { flush = 4, trips = false }\nside_bets.hot-3 = false'
    file = saved(f"extends = {json.dumps(str(ONLINE_FILE))}\ncharlie.cards = 6\n{changes}")
    settings = settings_of(load_ruleset(str(file)))
    assert settings["charlie"] == {"cards": 6, "pays": "1:1", "beats_blackjack": True}
    assert "hot-3" not in settings["side_bets"]
    pays = settings["side_bets"]["21+3"]["pays"]
    assert (pays["flush"], pays["straight"], "trips" in pays) == ("4:1", "10:1", False)


def test_the_digest_does_not_follow_the_order_or_the_case_of_side_bets():
    bets = settings_of(ONLINE)["side_bets"]
    assert online(side_bets={name.upper(): bets[name] for name in reversed(bets)}) == ONLINE


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('decks = "many"', 'decks must be a whole number from 1 to 8, not \'many\', or else "infinite"'),
        ('double = "15-9"', "double must be any-two, none or a range"),
        ("charlie = true", "charlie must be a table"),
        ("charlie = { cards = 2, pays = 1, beats_blackjack = true }", "charlie.cards must be"),
        ("charlie = { cards = 5 }", "missing charlie.pays, charlie.beats_blackjack"),
        ("side_bets = 3", "side_bets must be a table"),
        ('side_bets.x = { kind = "keno", pays = { a = 1 } }', "x.kind must be one of .*dealer-bust, "),
        ('side_bets.x = { kind = "poker", pays = { flsh = 1 } }', "x.pays.flsh .* mean flush"),
        ('side_bets.x = { kind = "poker", pays = {} }', "x.pays is empty"),
        ('side_bets.x = { kind = "poker", pays = { flush = 0 } }', "x.pays.flush must be odds"),
        ('side_bets.x = { kind = "pair", pays = { mixed = 1 }, blackjack_pushes = true }', "only for"),
        ('side_bets.Main = { kind = "pair", pays = { mixed = 1 } }', "needs another name"),
        ('boxes = 1\ndealer = "match-best-hand"\nside_bets.x = { kind = "dealer-bust", pays = { cards_3 = 1 } }', "needs a 17 rule"),
    ],
)  # fmt: skip
def test_a_wrong_setting_is_refused_by_name(text, cause):
    with pytest.raises(CutcardError, match=cause):
        load_ruleset(str(saved(f'extends = "five-box"\n{text}')))
