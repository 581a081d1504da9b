"""All that follows a verdict under the rules of online games."""

import json

import pytest

from domain.clauses import clauses
from domain.rules import digest_of
from importers.rulesets.loading import load_ruleset, ruleset_from, settings_of
from tests.support.online import (
    FIVE_CARDS,
    HITS,
    ONLINE,
    ONLINE_FILE,
    SPLIT_21,
    insured,
    verdict_under,
    with_side_bet,
)
from tests.support.paths import CASES
from tests.support.rounds import as_labelled, box, hand, round_, rules, win
from tests.support.sheets import at, saved, statement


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


def test_infinite_decks_count_no_cards_whatever_the_shoe(cutcard, history):
    same_cards = [round_("TS TS", hand("TS TS", paid=10), id=str(n), shoe="s") for n in range(9)]
    verdicts = cutcard("check", history(*same_cards), "--ruleset", CASES / "endless.toml", "--json")
    assert {(line["verdict"], *line["unchecked"]) for line in verdicts.lines} == {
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


def test_a_short_side_bet_is_replayed_made_good_answered_and_reported(cutcard, dashboard, history):
    cutcard("import", history(with_side_bet("21+3", 5, time=at(0))), "--ruleset", ONLINE_FILE)
    replayed = cutcard("replay", "r").out
    assert "p, box 1, 21+3: KH, 9H and TH are a flush, which pays 5:1: 6.00 was due" in replayed
    analyst, address = dashboard.user(), "/round?source=default&id=r"
    assert "Play these rules" not in analyst.get(address).text
    dashboard.make_good(address)
    assert cutcard("balances", "--json").json["balance"] == "5.00"
    opened = analyst.get(address).follow("Open a dispute")
    dispute = opened.submit("Open the dispute", words="my flush", rounds="r")
    answer = dispute.follow("draft of the answer").text
    assert "are a flush, which pays 5:1" in answer
    assert "You were paid 1.00 EUR too little" in answer
    revenue = analyst.get("/reports/revenue?from=2026-03-01&to=2026-03-01").text
    assert "21+3 EUR 1.00 5.00 -4.00" in revenue
    returns = {
        line["bet"]: (line["return"], line["expected"])
        for line in cutcard("returns", "--json").lines
    }
    assert returns["21+3"] == (5, 0.962961)
    cutcard("evidence", "r", "--output", "r.json")
    checked = cutcard("verify-evidence", "r.json", "--key", "cutcard-data/verifier.key", "--json")
    assert checked.json["findings"] == cutcard("replay", "r", "--json").json["findings"]


def test_the_replay_shows_that_even_money_was_open(cutcard, history):
    written = round_("AS KD", hand("AH QC", "Even_Money", 20))
    cutcard("import", history(written), "--ruleset", ONLINE_FILE)
    (step,) = (step for step in cutcard("replay", "r", "--json").json["steps"] if step["chosen"])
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
    dashboard, cutcard, history
):
    cutcard("import", history(win()), "--ruleset", ONLINE_FILE)
    assert "cannot play online" in dashboard.user().get(f"/table?game={digest_of(ONLINE)}").text


def test_rules_prints_the_published_return_of_each_side_bet(cutcard):
    printed = cutcard("rules", ONLINE_FILE).out
    returns = dict(line.split() for line in printed.partition("fresh shoe\n")[2].splitlines())
    assert float(returns.pop("bust-it")[:-1]) == pytest.approx(94.12, abs=0.005)
    assert returns == {
        "any-pair": "95.9036%",
        "21+3": "96.2961%",
        "hot-3": "94.5951%",
        "lucky-lucky": "97.3814%",
        "lucky-ladies": "75.9540%",
    }
