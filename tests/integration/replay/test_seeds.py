"""Suppliers' committed shuffles: the schemes, reveals, and a nonce that is used twice."""

import copy
import json
import re
from pathlib import Path

import pytest

from projections.judging.seeds import FirstUse
from tests.support.homes import edit, tamper
from tests.support.rounds import hand, round_, win
from tests.support.sheets import saved
from tests.support.supplier_files import (
    LIQD_SEED,
    STAKE_SEED,
    as_file,
    commitment,
    liqd_bet,
    liqd_capture,
    stake_bet,
    stake_bet_where,
)


def shuffle_of(verdict):
    """The messages of its shuffle findings, or else whether the shuffle was checked."""
    found = [finding["message"] for finding in verdict["findings"] if finding["kind"] == "shuffle"]
    return " ".join(found) or ("unchecked" if "shuffle" in verdict["unchecked"] else "proved")


@pytest.fixture
def shuffle(cutcard):
    """Of a recorded round, on which the replay and the round's evidence must agree."""

    def of(round_id):
        replayed = cutcard("replay", "--json", "--", round_id).json
        assert cutcard("evidence", "--output", "evidence", "--", round_id).status == 0
        key = "cutcard-data/verifier.key"
        proved = cutcard("verify-evidence", "evidence", "--key", key, "--json").json
        for part in "verdict", "findings", "unchecked", "seeds":
            assert proved[part] == replayed[part]
        return shuffle_of(replayed)

    return of


def with_another_suit(bet, whose, index):
    """The same values, so that only the shuffle can tell."""
    bet = copy.deepcopy(bet)
    state = bet["stateBlackjack"]
    state[whose][-1]["cards"][index] ^= 1
    state["_hole"] = [*state["dealer"][0]["cards"], state["_hole"]][1]
    return bet


LONG = stake_bet_where(
    lambda state: (
        state["player"][0]["actions"][1:3] == ["hit", "stand"] and state["dealer"][0]["cards"][2:]
    )
)
SPLIT = stake_bet_where(lambda state: state["player"][1:] and state["dealer"][0]["cards"][2:])
RIGGED = with_another_suit(LONG, "dealer", 2)


@pytest.mark.parametrize(
    ("bet", "told"),
    [
        (with_another_suit(LONG, "player", 0), "The player got"),
        (with_another_suit(LONG, "player", -1), "The player got"),
        (with_another_suit(LONG, "dealer", 0), "The dealer showed"),
        (with_another_suit(LONG, "dealer", 1), "The dealer's hole card was"),
        (with_another_suit(LONG, "dealer", -1), "The dealer drew"),
        (with_another_suit(SPLIT, "player", 0), "The player split"),
        (with_another_suit(SPLIT, "player", 1), "The split hands got"),
        (LONG | {"nonce": 1234}, "The player got"),
        (LONG | {"clientSeed": LONG["clientSeed"] + " "}, "The player got"),
    ],
)
def test_a_card_that_the_seeds_do_not_deal_is_found(cutcard, bet, told):
    file = as_file([bet])
    assert shuffle_of(cutcard("check", file, "--json").json) == "unchecked"
    checked = cutcard("check", file, "--seeds", saved(STAKE_SEED), "--json")
    assert (shuffle_of(checked.json).startswith(told), checked.status) == (True, 1)


def test_the_cards_of_stakes_split_hands_may_come_in_any_order(cutcard):
    bet = copy.deepcopy(SPLIT)
    bet["stateBlackjack"]["player"].reverse()
    checked = cutcard("check", as_file([bet]), "--seeds", saved(STAKE_SEED), "--json")
    assert shuffle_of(checked.json) == "proved"


def test_seeds_that_come_long_after_prove_or_fault_the_rounds_until_retracted(cutcard, shuffle):
    honest = stake_bet(1000)
    cutcard("import", as_file([honest, RIGGED]))
    assert shuffle(honest["iid"]) == "unchecked"
    seeds = saved(f"# mine\r\n\r\n  {STAKE_SEED} \r\nmistyped\r\n", "seeds.txt")
    dry = cutcard("import", "--seeds", seeds, "--dry-run")
    assert "Would record 2 new seeds" in dry.out
    assert "line 4: no round so far has the hash of this seed as its commitment." in dry.err
    assert shuffle(honest["iid"]) == "unchecked"
    revealed = cutcard("import", "--seeds", seeds)
    assert (revealed.status, "2 rounds: 1 verified, 1 with a fault" in revealed.out) == (1, True)
    assert shuffle(honest["iid"]) == "proved"
    assert shuffle(RIGGED["iid"]).startswith("The dealer drew")
    again = cutcard("import", "--seeds", seeds, "--json")
    assert (again.json["seeds"], again.json["imports"], again.status) == (0, [], 1)
    assert cutcard("verify", "--json").json["intact"]
    cutcard("retract", "seeds.txt", "--reason", "not ours")
    assert (shuffle(honest["iid"]), shuffle(RIGGED["iid"])) == ("unchecked", "unchecked")
    assert cutcard("verify").status == 0


def test_a_seed_also_serves_the_rounds_that_come_after_it(cutcard):
    cutcard("import", "--seeds", saved(STAKE_SEED))
    assert cutcard("import", as_file([RIGGED]), "--dry-run").status == 1
    assert cutcard("import", as_file([RIGGED])).status == 1


def test_a_later_capture_reveals_the_seed_of_an_earlier_one(cutcard, shuffle):
    cutcard("import", as_file(liqd_capture([liqd_bet(1)], seed=None)))
    assert shuffle("-round-1") == "unchecked"
    assert "1 round: 1 verified" in cutcard("import", as_file(liqd_capture([]))).out
    assert shuffle("-round-1") == "proved"


def test_a_capture_keeps_its_proof_when_another_with_the_same_seed_is_retracted(cutcard, shuffle):
    first, second = (as_file(liqd_capture([liqd_bet(n)])) for n in (1, 2))
    cutcard("import", first, second)
    assert cutcard("import", second, "--json").json["imports"] == []
    cutcard("retract", first, "--reason", "wrong month")
    assert shuffle("-round-2") == "proved"


def test_a_seed_that_does_not_fit_accuses_its_own_source_until_one_fits(cutcard, shuffle):
    cutcard("import", as_file(liqd_capture([liqd_bet(2)], seed=None)), "--source", "other")
    cutcard("import", as_file(liqd_capture([liqd_bet(1)], seed="ab" * 16)))
    assert "does not fit its commitment" in shuffle("-round-1")
    assert "shuffle" in cutcard("replay", "liqd/-round-1", "--json").json["unchecked"]
    assert shuffle("-round-2") == "unchecked"
    cutcard("import", "--seeds", saved(LIQD_SEED))
    assert (shuffle("-round-1"), shuffle("-round-2")) == ("proved", "proved")


def test_a_nonce_used_twice_faults_the_later_round_while_the_first_stands(cutcard, shuffle):
    first, second, third = (stake_bet(5) | {"iid": name} for name in "abc")
    cutcard("import", file := as_file([first]))
    cutcard("import", as_file([second, third, stake_bet(5) | {"iid": "d", "clientSeed": "x"}]))
    cutcard("import", as_file([first | {"iid": "elsewhere"}]), "--source", "other")
    used = "Round {} was dealt from the same seeds and nonce 5."
    assert list(map(shuffle, "abcd")) == ["unchecked", *[used.format("a")] * 2, "unchecked"]
    assert shuffle("elsewhere") == "unchecked"
    cutcard("retract", file, "--reason", "a test bet")
    assert list(map(shuffle, "bc")) == ["unchecked", used.format("b")]
    assert [finding["round"] for finding in cutcard("findings", "--json").lines] == ["c"]
    assert cutcard("verify", "--json").json["intact"]


def test_a_round_that_comes_again_has_not_used_its_nonce_twice(cutcard, shuffle):
    bet = stake_bet(5)
    cutcard("import", as_file([bet, bet, bet | {"payout": 1}]))
    assert shuffle(bet["iid"]) == "unchecked"
    cutcard("accept", bet["iid"], "--reason", "resettled")
    assert shuffle(bet["iid"]) == "unchecked"


def test_evidence_of_a_reused_nonce_shows_nothing_else_of_the_other_round(cutcard, shuffle):
    cutcard("import", as_file([stake_bet(5) | {"iid": "a", "userId": "someone"}, stake_bet(5)]))
    shuffle(stake_bet(5)["iid"])
    evidence = json.loads(Path("evidence").read_text())
    others = [
        event["topic"] for event in evidence["events"] if event["stream"] == "round/stake/1/a"
    ]
    assert others == ["round-opened/1", "round-seeded/1"]
    evidence["events"] = [
        event for event in evidence["events"] if event["stream"] != "round/stake/1/a"
    ]
    checked = cutcard("verify-evidence", as_file(evidence), "--key", "cutcard-data/verifier.key")
    assert "Not intact" in checked.err


@pytest.mark.sqlite
def test_an_edited_seed_breaks_the_seal(cutcard, home):
    cutcard("import", as_file([RIGGED]), "--seeds", saved(STAKE_SEED))
    tamper(home, edit(STAKE_SEED, "f" * 64))
    assert "not the one that was sealed" in cutcard("replay", RIGGED["iid"]).err


def seeded(written, **changes):
    seeds = {"scheme": "stake", "commitment": commitment("server seed").upper(), "nonce": 1}
    return written | {
        "ruleset": "stake",
        "seeds": seeds | {"client_seed": "client seed", "server_seed": "server seed"} | changes,
    }


DEALT = round_("5H KC 9H", hand("JS TH", paid=20))


@pytest.mark.parametrize(
    ("written", "result"),
    [
        (seeded(DEALT), "proved"),
        (seeded(DEALT, server_seed=None), "unchecked"),
        (seeded(DEALT, scheme="home-made", server_seed="anything"), "unchecked"),
        (seeded(DEALT, scheme="liqd"), "unchecked"),  # It needs a seed in hex.
        (seeded(round_("5 K 9", hand("J T", paid=20))), "unchecked"),
    ],
)
def test_a_record_of_our_own_has_seeds_and_is_not_accused_of_the_unknown(cutcard, written, result):
    found = cutcard("check", as_file([written]), "--json").json
    assert (found["verdict"], shuffle_of(found)) == ("verified", result)


def test_an_open_rounds_seed_reaches_nobody(cutcard, history):
    cutcard("import", history(seeded(round_("5H KC", hand("JS TH", "", None), status="open"))))
    cutcard("evidence", "r", "--output", "evidence")
    shown = cutcard("replay", "r").out + cutcard("export").out + Path("evidence").read_text()
    assert "server seed" not in shown.replace("server's seed", "")
    cutcard("import", history(seeded(DEALT, server_seed=None)))
    assert shuffle_of(cutcard("replay", "r", "--json").json) == "proved"


@pytest.mark.parametrize("form", ["jsonl", "csv", "xlsx"])
def test_an_export_carries_the_seeds_digits_and_derived_stakes(cutcard, form):
    odd = [seeded(win(str(n)), client_seed=text) for n, text in enumerate((" a ", "-", '"', "007"))]
    files = as_file([*map(stake_bet, range(40))]), as_file(liqd_capture(map(liqd_bet, range(20))))
    cutcard("import", *files, as_file(odd), "--seeds", saved(STAKE_SEED))
    cutcard("export", "--format", form, "--output", "out")
    assert cutcard("import", "out", "--json").json["duplicates"] == 64
    checked = cutcard("check", "out", "--json").lines
    assert [shuffle_of(line) for line in checked[:60]] == ["proved"] * 60


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "has no seeds"),
        ('{"round": "r"}', "line 1: .* is not a seed"),
        ("a" * 201, "not a seed"),
    ],
)
def test_a_file_that_is_not_of_seeds_stops_the_import(cutcard, home, content, cause):
    refused = cutcard("import", as_file([stake_bet(1)]), "--seeds", saved(content))
    assert (refused.status, home.exists()) == (2, False)
    assert re.search(cause, refused.err)


def test_evidence_cannot_blame_the_first_round_for_a_later_one(cutcard, monkeypatch):
    cutcard("import", as_file([stake_bet(5) | {"iid": name} for name in "ab"]))
    later = FirstUse(0, "round/stake/1/b", "b")
    monkeypatch.setattr(
        "service.integrity.evidence.earlier_uses", lambda *_: {"round/stake/1/a": later}
    )
    assert "is not an earlier round" in cutcard("evidence", "a", "--output", "evidence").err


def test_seeds_that_came_with_a_retracted_continuation_count_once(cutcard, history, shuffle):
    cutcard("import", history(round_("", hand("", "", None), status="open", ruleset="stake")))
    cutcard("import", file := history(seeded(DEALT)))
    cutcard("retract", file.name, "--reason", "a mistake")
    cutcard("import", file, history(seeded(DEALT | {"round": "second"})))
    assert (shuffle("r"), shuffle("second")[:17]) == ("proved", "Round r was dealt")


def test_a_round_that_comes_again_with_its_seeds_is_no_conflict(cutcard, history):
    cutcard("import", history(DEALT | {"ruleset": "stake"}))
    again = cutcard("import", history(seeded(DEALT)), "--json")
    assert (again.json["duplicates"], "without seeds" in again.err) == (1, True)


def test_a_file_that_has_its_own_use_for_our_newer_keys_still_reads(cutcard, history):
    written = win(seeds=[1, 2])
    written["boxes"][0]["staked"] = "10.00"
    checked = cutcard("check", history(written), "--json")
    assert (checked.json["verdict"], checked.err.count("is ignored")) == ("verified", 2)
