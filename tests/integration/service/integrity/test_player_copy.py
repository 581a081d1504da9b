import copy
import json
from base64 import b64decode
from itertools import chain
from pathlib import Path

import pytest
from hypothesis import given, settings

from domain import stored
from domain.events import BetSettled
from proofs.merkle import leaf_hash
from service.core.home import open_home, scratch_home
from tests.support.copies import (
    FORGED_BY_ANYONE,
    FORGED_WITH_THE_KEY,
    require_as_in_the_journal,
    voided,
)
from tests.support.homes import select
from tests.support.live import FREE_BET_FILE, behind, crowd_behind, shared_hand
from tests.support.paths import CASES
from tests.support.paths import EVIDENCE_FILE as FILE
from tests.support.rounds import bet, box, hand, round_
from tests.support.strategies import SEEDS
from tests.support.tables import play_at_random, rulesets


def table(dealer="TS 8H", paid=20, their_paid=154, **more):
    """Ada and Bertram sit at a table, and Clement bets behind Ada."""
    rider = behind((33, 66), player="clement", opening=33)
    theirs = hand("KS 9D", paid=their_paid, stake=77)
    return round_(
        dealer,
        box(hand("KH QD", paid=paid), player="ada", behind=[rider]),
        box(theirs, number=2, player="bertram", bet=77, pairs=bet(11, 0)),
        **more,
    )


@pytest.fixture
def give(cutcard, history):
    return lambda *rounds, rules="five-box": cutcard("import", history(*rounds), "--ruleset", rules)


@pytest.fixture
def copy_of(cutcard):
    def make(player, reference="r"):
        assert cutcard("evidence", reference, "--player", player, "--output", FILE).status == 0
        return json.loads(FILE.read_text())

    return make


def bodies(evidence):
    return " ".join(event["body"] for event in evidence["events"] + evidence.get("abridged", []))


def test_a_copy_names_nobody_else_and_none_of_their_money(give, copy_of, check):
    give(table(tags={"segment": "whale"}))
    evidence = copy_of("ada")
    for secret in "bertram", "clement", "whale", ":7700", ":15400", ":1100", ":3300", ":6600":
        assert secret not in bodies(evidence)
    checked = check(None, "--json")
    assert (checked.status, checked.json["verdict"]) == (0, "verified")
    assert checked.json["copy"] == {"player": "ada", "left_out": 6, "abridged": 1, "caveats": []}
    assert [(each["player"], each["paid"]) for each in checked.json["settlements"]] == [
        ("ada", "20.00")
    ]
    told = " ".join(check().out.split())
    assert "Box 2 gets 9D" in told
    assert "Verdict for ada: verified" in told
    assert "It leaves out 6 events" in told
    assert "rests on the signed list of contents" in told


def test_a_fault_is_in_the_copy_of_the_player_whom_it_concerns_alone(give, copy_of, check):
    give(table(their_paid=100))
    assert check(copy_of("ada")).status == 0
    checked = check(copy_of("bertram"), "--json")
    assert (checked.status, checked.json["owed"]) == (1, {"bertram": "54.00"})


def test_a_misplay_concerns_those_behind_the_box_and_the_dealers_concerns_all(give, copy_of, check):
    misplayed = table(id="box")
    misplayed["boxes"][0]["hands"][0]["actions"] = ["hit", "stand"]
    give(misplayed, table("TS 6H", id="dealer"))

    def kinds(player, reference):
        return {f["kind"] for f in check(copy_of(player, reference), "--json").json["findings"]}

    assert (kinds("clement", "box"), kinds("bertram", "box")) == ({"play"}, set())
    assert kinds("clement", "dealer") == kinds("bertram", "dealer") == {"dealer"}


def test_a_conflict_is_in_the_copies_of_those_whom_it_concerns(give, copy_of, check):
    give(table(), table(their_paid=0))
    assert check(copy_of("ada")).status == 0
    assert [f["kind"] for f in check(copy_of("bertram"), "--json").json["findings"]] == ["conflict"]
    give(table("TS 9H"))
    evidence = copy_of("ada")
    assert "bertram" not in bodies(evidence)
    assert [f["kind"] for f in check(evidence, "--json").json["findings"]] == ["conflict"]


def test_what_depends_on_another_players_bet_is_neither_passed_nor_faulted(give, copy_of, check):
    """The dealer peeks only if someone insures, so only that bet makes Ada's draw a fault."""
    Path("rules.toml").write_text('extends = "five-box"\npeek = "when-insured"\n')
    insured = box(hand("9S 7D", ""), number=2, player="bertram", insurance=bet(5, 15))
    drew = box(hand("5H 6D 9C", "hit stand"), player="ada")
    assert give(round_("AS KH", drew, insured), rules="rules.toml").status == 1
    assert check(copy_of("bertram"), "--json").json["verdict"] == "verified"
    evidence = copy_of("ada")
    checked = check(evidence, "--json").json
    assert (checked["verdict"], checked["reasons"][0]["kind"]) == ("unverifiable", "left-out")
    assert checked["settlements"][0]["due"] is None
    told = check().out
    assert ("may show a fault" in told, "Nothing is known to be wrong" in told) == (True, False)
    del evidence["needs_other_bets"]
    assert check(evidence, "--json").json["intact"] is False


def test_other_players_seeds_check_the_shuffle_without_their_names(cutcard, copy_of, check):
    cutcard("simulate", "--rounds", 1, "--seed", 1, "--table", "t", "--keep-shoe")
    commitment = cutcard("shoes", "--json").lines[-1]["commitment"]
    seed = "t", "lucky", "--player", "bertram", "--commitment", commitment
    assert cutcard("add-seed", *seed).status == 0
    cutcard("retire", "t", "--reason", "Bertram asked")
    cutcard("simulate", "--rounds", 1, "--seed", 2, "--table", "t", "--keep-shoe")
    cutcard("retire", "t", "--reason", "Bertram left")
    player = cutcard("replay", "t-2", "--json").json["settlements"][0]["player"]
    assert "ertram" not in bodies(copy_of(player, "t-2"))
    checked = check(None, "--json").json
    assert checked["shuffle"]["player_seeds"] == [{"player": "", "seed": "lucky"}]
    assert (checked["verdict"], checked["unchecked"]) == ("verified", ["shoe"])
    assert "not the seal, says that other players gave these seeds" in checked["copy"]["caveats"][0]


def test_staffs_and_the_sources_words_are_left_out(cutcard, give, copy_of, check):
    whole = shared_hand(2, partial=True)
    for each in whole["boxes"]:
        give(whole | {"boxes": [each]}, rules=FREE_BET_FILE)
    second = next(x["id"] for x in cutcard("imports", "--json").lines if "-2." in x["file"])
    cutcard("retract", second, "--reason", "p-2 did not play")
    assert "p-2" not in bodies(copy_of("p-1"))
    assert check().status == 0
    give(table(id="void", status="void", reason="bertram dropped out"))
    assert "bertram" not in bodies(copy_of("ada", "void"))
    assert check(None, "--json").json["status"] == "void"


def test_an_open_rounds_copy_keeps_the_hole_card(give, copy_of, check):
    waiting = (box(hand("KH 5D", "", None), number=n, player=p) for n, p in enumerate("ab", 1))
    give(round_("TS 7D", *waiting, status="open"))
    assert "7D" not in bodies(copy_of("b"))
    assert check(None, "--json").json["reasons"][0]["kind"] == "open"


def test_only_a_player_of_the_round_has_a_copy(cutcard, give, copy_of, check):
    give(table())
    refused = cutcard("evidence", "r", "--player", "dov", "--output", FILE)
    assert (refused.status, FILE.exists()) == (2, False)
    assert "has no bet in round r" in refused.err
    asked = check(copy_of("ada"), "--player", "bertram")
    assert (asked.status, asked.out) == (2, "")
    assert "says nothing of bertram" in asked.err


@pytest.mark.parametrize("is_salted", [False, True])
def test_a_salt_keeps_a_guesser_from_another_players_payment(
    give, copy_of, home, monkeypatch, is_salted
):
    if not is_salted:  # As before release 0.6.
        monkeypatch.setattr("journal.seal.salted", list)
    # At one of two offsets, the payment's own hash is in the proof.
    seated = box(hand("KH QD", paid=20), player="a"), box(hand("KS 9D", paid=20), number=2)
    guessed = set()
    for name in "r1", "r2":
        give(round_("TS 8H", *seated, id=name))
        hashes = set(map(b64decode, copy_of("a", name)["proof"]))
        stream = f"round/default/1/{name}"
        for version in range(1, 20):
            for paid in range(0, 3000, 500):
                guess = stored.encode(BetSettled(2, "main", paid, 1))
                if leaf_hash(stored.leaf(stream, version, *guess)) in hashes:
                    guessed.add(paid)
    assert guessed == (set() if is_salted else {2000})


def test_every_event_that_a_copy_withholds_has_a_salt_of_its_own(cutcard, give, copy_of, home):
    give(table(tags={"brand": "a"}), table("TS 9H"))
    shown = {event["position"] for event in copy_of("ada")["events"]}
    withheld = [row for row in select(home) if row[0] not in shown and "/1/r" in row[1]]
    salts = {bytes(body).rpartition(b"}")[2] for *_, body in withheld}
    assert (len(salts), set(map(len, salts))) == (len(withheld), {64})


@pytest.mark.parametrize("forge", FORGED_BY_ANYONE)
def test_nobody_can_change_a_copy(give, copy_of, check, forge):
    give(table(), table("TS 9H"))
    forged = copy.deepcopy(copy_of("ada"))
    forge(forged)
    checked = check(forged, "--json")
    assert (checked.status, checked.json["intact"], checked.json["verdict"]) == (1, False, None)


@pytest.mark.parametrize(("forge", "cause"), FORGED_WITH_THE_KEY)
def test_the_key_cannot_sign_what_no_copy_holds(give, copy_of, check, home, forge, cause):
    give(table())
    checked = check(forge(home, copy_of("ada")))
    assert (checked.status, checked.out) == (1, "")
    assert cause in checked.err


def test_a_verdict_that_a_made_up_void_gives_says_what_it_rests_on(give, copy_of, check, home):
    give(table(paid=10))
    evidence = copy_of("ada")
    assert check().status == 1
    told = " ".join(check(voided(home, evidence)).out.split())
    assert (
        "Verdict for ada: verified Only the signed list of contents, and not the seal, "
        "says that the round was voided."
    ) in told


def test_a_whole_file_cannot_take_the_keys_of_a_copy(cutcard, give, copy_of, check):
    give(table())
    as_whole = check(copy_of("ada") | {"format": "cutcard-evidence/2"})
    assert (as_whole.status, "keys of a player's copy" in as_whole.err) == (2, True)


@pytest.mark.parametrize("case", ["live", "free-bet", "online"])
def test_each_player_of_the_worked_rounds_gets_the_journals_verdict(cutcard, home, case):
    cutcard("import", CASES / f"{case}.rounds.jsonl", "--ruleset", CASES / f"{case}.toml")
    with open_home(home) as opened:
        for line in (CASES / f"{case}.rounds.jsonl").read_text("utf-8").splitlines():
            require_as_in_the_journal(opened, json.loads(line)["round"])


@settings(max_examples=8)
@given(rulesets(), SEEDS)
def test_under_any_rules_no_copy_of_an_honest_round_has_a_finding(ruleset, seed):
    entries = [x for moves, _ in play_at_random(ruleset, seed, 5, False) for x in chain(*moves)]
    with scratch_home() as home:
        home.journal.append(home.journal.adoption_of(ruleset) + entries)
        for number in range(1, 6):
            require_as_in_the_journal(home, f"t-{number}")


def test_a_copy_does_not_grow_with_the_bets_behind(give, copy_of, check):
    give(crowd_behind(300, short=1))
    evidence = copy_of("p-300")
    assert (len(evidence["events"]), evidence["left_out"]) == (11, 598)
    assert check(None, "--json").json["owed"] == {"p-300": "3.00"}


def test_the_dashboard_and_the_api_give_a_players_copy(give, dashboard):
    give(table())
    page = dashboard.user("viewer").get("/round?id=r")
    files = [page.visitor.get(link).response.json for link in page.links("/evidence.json")]
    assert {file.get("player") for file in files} == {None, "ada", "bertram", "clement"}
    fetched = dashboard.token("read").get("/api/v1/evidence?id=r&player=ada").response.json
    assert (fetched["player"], "bertram" in bodies(fetched)) == ("ada", False)


def test_a_blank_player_does_not_get_the_whole_round_from_the_api(give, dashboard):
    give(table())
    reader = dashboard.token("read")
    for blank in "", "%20":
        reply = reader.client.get(f"/api/v1/evidence?id=r&player={blank}")
        assert (reply.status_code, reply.json["problems"][0]["field"]) == (422, "player")
    assert "bertram" in bodies(reader.get("/api/v1/evidence?id=r").response.json)


def test_a_blank_player_does_not_get_the_whole_round_from_the_dashboard(give, dashboard):
    give(table())
    for blank in "", "%20":
        reply = dashboard.user("viewer").client.get(f"/evidence.json?id=r&player={blank}")
        assert "bertram" not in reply.text
        assert "has no bet in round r" in reply.text
