import copy
import json
import shutil
from itertools import chain
from operator import itemgetter
from pathlib import Path
from random import Random

import pytest
from hypothesis import given, settings

from domain import stored
from domain.cards import DECK
from domain.errors import CutcardError
from domain.events import CardDealt
from proofs.encoding import to_base64
from proofs.merkle import leaf_hash
from proofs.notes import Signer
from replay.evidence.proof_files import proof_text, write_file
from replay.verdict import verdict_json
from service.core.home import open_home, scratch_home
from service.integrity.evidence import check_evidence, make_evidence
from service.integrity.trusted_inputs import read_key
from service.rounds.replay import replay
from service.rounds.replay_json import replay_json
from tests.support.forgeries import (
    CHANGES,
    CHANGES_TO_A_JOINT_PROOF,
    SEALED_NONSENSE,
    SIGNED_GAPS,
    UNREADABLE,
    proven_rows,
    signed_by,
)
from tests.support.homes import open_round, reseal, select, signer_of, tamper
from tests.support.live import FREE_BET_FILE, shared_hand
from tests.support.paths import CASES
from tests.support.paths import EVIDENCE_FILE as FILE
from tests.support.rounds import hand, round_, win
from tests.support.strategies import SEEDS
from tests.support.tables import play_at_random, rulesets

OPEN = round_("TS 7D", hand("KH 5D", "", None), id="open", status="open")


@pytest.fixture
def evidence_of(cutcard):
    def make(reference):
        assert cutcard("evidence", reference, "--output", FILE).status == 0
        return json.loads(FILE.read_text())

    return make


@pytest.fixture
def filled(cutcard, history, home):
    cutcard("simulate", "--rounds", 12, "--seed", 1)
    cutcard("import", history(win("short", paid=19), win("twice"), win("twice", paid=0), OPEN))
    return home


def test_evidence_is_checked_with_no_home_and_gives_the_journals_verdict(
    cutcard, filled, evidence_of
):
    evidence_of("t1-5")
    key, replayed = cutcard("key").out.strip(), cutcard("replay", "t1-5", "--json").json
    del (
        replayed["states"],
        replayed["adjustments"],
    )  # What the dashboard has done is in no evidence.
    shutil.rmtree(filled)
    checked = cutcard("verify-evidence", FILE, "--key", key, "--json")
    assert (checked.status, checked.json["intact"], filled.exists()) == (0, True, False)
    assert {name: checked.json[name] for name in replayed} == replayed | {"unchecked": ["shoe"]}
    told = cutcard("verify-evidence", FILE, "--key", key).out
    assert "Verdict: verified" in told
    assert "no card was skipped before this one" in told


@settings(max_examples=15)
@given(rulesets(), SEEDS)
def test_under_any_rules_an_honest_tables_evidence_verifies(ruleset, seed):
    entries = [x for moves, _ in play_at_random(ruleset, seed, 8, False) for x in chain(*moves)]
    with scratch_home() as home:
        home.journal.append(home.journal.adoption_of(ruleset) + entries)
        for reference in (f"t-{number}" for number in range(1, 9)):
            file = home.path / FILE
            file.write_text(write_file(make_evidence(home, reference)))
            checked = check_evidence(file, [home.journal.keys.verifier()]).replay
            verdict = verdict_json(replay(home, reference).judgement.verdict)
            assert (verdict["verdict"], checked.rules) == ("verified", ruleset)
            verdict["unchecked"].insert(0, "shoe")
            assert verdict_json(checked.judgement.verdict) == verdict


def test_evidence_of_a_wrongly_paid_round_is_intact_and_shows_the_fault(filled, evidence_of, check):
    checked = check(evidence_of("short"), "--json")
    assert (checked.status, checked.json["intact"], checked.json["verdict"]) == (1, True, "fault")
    assert checked.json["owed"] == {"p": "1.00"}


def test_evidence_holds_nothing_of_other_rounds_or_of_accounts(filled, evidence_of):
    streams = {event["stream"] for event in evidence_of("t1-5")["events"]}
    assert {s for s in streams if not s.startswith("ruleset/")} == {
        "round/cutcard/1/t1-5",
        "shoe/t1-s1",
    }
    assert len({event["stream"] for event in evidence_of("twice")["events"]}) == 2


@pytest.mark.parametrize("reference", ["open", "t-1"])
def test_an_open_rounds_hole_card_is_left_out_and_cannot_be_guessed(
    cutcard, history, home, evidence_of, check, reference
):
    open_round(home)
    cutcard("import", history(OPEN))
    evidence = evidence_of(reference)
    position, stream, version, topic, body = select(home)[evidence["hole_cards"][0]["position"] - 1]
    assert position not in [event["position"] for event in evidence["events"]]
    assert json.loads(body)["nonce"] not in FILE.read_text()
    guesses = (stored.leaf(stream, version, *stored.encode(CardDealt(c, "hole"))) for c in DECK)
    assert not any(to_base64(leaf_hash(guess)) in FILE.read_text() for guess in guesses)
    assert to_base64(leaf_hash(stored.leaf(stream, version, topic, body))) in FILE.read_text()
    checked, replayed = check(None, "--json"), cutcard("replay", reference, "--json").json
    assert (checked.status, checked.json["verdict"]) == (0, "unverifiable")
    assert checked.json["steps"] == replayed["steps"]


@pytest.mark.parametrize("reference", ["t1-5", "twice", "open"])
@pytest.mark.parametrize("change", CHANGES)
def test_each_kind_of_change_to_evidence_is_a_failed_proof(
    filled, evidence_of, check, reference, change
):
    honest, random = evidence_of(reference), Random(change.__name__)
    for _ in range(25):
        evidence = copy.deepcopy(honest)
        change(evidence, random)
        checked = check(evidence, "--json")
        assert (checked.status, checked.json["intact"], checked.json["verdict"]) == (1, False, None)
        assert checked.err.count("\n") == 1


def test_no_byte_of_evidence_can_change_what_it_says(filled, evidence_of):
    honest, random = evidence_of("open"), Random(1)
    data, key = FILE.read_bytes(), read_key("cutcard-data/verifier.key")
    for at in chain(range(700), random.sample(range(len(data)), 1500)):
        changed = data[:at] + bytes([data[at] ^ 1 << random.randrange(8)]) + data[at + 1 :]
        FILE.write_bytes(changed)
        try:
            check_evidence(FILE, [key])
        except CutcardError:
            continue
        assert json.loads(changed) == honest


@pytest.mark.parametrize(
    ("reference", "topic"), [("twice", "round-contested/1"), ("t1-5", "shoe-retired/1")]
)
def test_a_last_event_that_no_gap_betrays_cannot_be_left_out(
    filled, evidence_of, check, reference, topic
):
    evidence = evidence_of(reference)
    evidence["events"] = [event for event in evidence["events"] if event["topic"] != topic]
    checked = check(evidence)
    assert (checked.status, checked.out) == (1, "")
    assert "list of contents" in checked.err


def test_the_parts_of_two_files_cannot_be_mixed(cutcard, history, filled, evidence_of, check):
    earlier, other = evidence_of("short"), evidence_of("twice")
    cutcard("import", history(win("short", paid=0)))
    later = evidence_of("short")
    assert check(earlier | {"contents": other["contents"]}).status == 1
    assert check(earlier | {"checkpoint": later["checkpoint"]}).status == 1
    assert (
        check(later | {"events": later["events"][:-1], "contents": earlier["contents"]}).status == 1
    )
    assert check(earlier | {"checkpoint": earlier["contents"]}).status == 2


def test_only_the_key_that_the_user_gives_is_believed(filled, evidence_of, check):
    evidence = evidence_of("t1-5")
    assert check(signed_by(signer_of(filled), evidence)).status == 0
    forged = check(signed_by(Signer(signer_of(filled).verifier.name, bytes(32)), evidence))
    assert (forged.status, forged.out) == (1, "")
    assert "as its signer" in forged.err


@pytest.mark.parametrize(("change", "cause"), SIGNED_GAPS)
def test_the_key_itself_cannot_sign_away_a_gap(filled, evidence_of, check, change, cause):
    other, evidence = evidence_of("short"), evidence_of("t1-5")
    change(evidence, other)
    checked = check(signed_by(signer_of(filled), evidence))
    assert (checked.status, checked.out) == (1, "")
    assert cause in checked.err


def test_a_conflicting_version_cannot_pass_for_the_round(cutcard, history, home, check):
    cutcard("import", history(win(paid=0), win()))
    assert check(proven_rows(home, ("ruleset/", "round/default/1/")), "--json").json["intact"]
    assert "that stands" in check(proven_rows(home, ("ruleset/", "round/default/2/"))).err


@pytest.mark.parametrize(("change", "status", "cause"), SEALED_NONSENSE)
def test_sealed_nonsense_is_never_verified(cutcard, history, home, check, change, status, cause):
    cutcard("import", history(win()))
    tamper(home, change)
    reseal(home)
    checked = check(proven_rows(home, ("ruleset/", "round/")))
    assert (checked.status, checked.out, checked.err.count("\n")) == (status, "", 1)
    assert cause in checked.err


@pytest.mark.parametrize(("spoil", "cause"), UNREADABLE)
def test_evidence_that_cannot_be_read_gets_one_line(
    cutcard, history, evidence_of, check, spoil, cause
):
    cutcard("import", history(win()))
    evidence_of("r")
    FILE.write_text(spoil(FILE.read_text()))
    checked = check(None, "--json")
    assert (checked.status, checked.out, checked.err.count("\n")) == (2, "", 1)
    assert cause in checked.err


def test_evidence_survives_being_laid_out_and_saved_again(cutcard, history, evidence_of, check):
    cutcard("import", history(win("é/♠")))
    text = json.dumps(evidence_of("default/é/♠"), ensure_ascii=False, indent=4, sort_keys=True)
    FILE.write_bytes(text.replace("\n", "\r\n").encode("utf-16"))
    assert check().status == 0


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("cutcard-data/signing.key", "own files"),
        ("cutcard-data/../cutcard-data/journal.db", "own files"),
        ("nowhere/e.json", "no such file"),
    ],
)
def test_evidence_is_not_written_where_it_cannot_go(cutcard, history, output, cause):
    cutcard("import", history(win()))
    assert cause in cutcard("evidence", "r", "--output", output).err
    assert cutcard("verify").status == 0


def test_evidence_too_large_to_be_checked_is_not_written(cutcard, history, check, monkeypatch):
    cutcard("import", history(win()))
    cutcard("evidence", "r", "--output", FILE)
    size = FILE.stat().st_size
    monkeypatch.setattr("service.integrity.evidence.MAX_PROOF_FILE_BYTES", size)
    assert (cutcard("evidence", "r", "--output", FILE).status, check().status) == (0, 0)
    monkeypatch.setattr("service.integrity.evidence.MAX_PROOF_FILE_BYTES", size - 1)
    refused = cutcard("evidence", "r", "--output", "large.json")
    assert (refused.status, check().status) == (2, 2)
    assert "and the limit is" in refused.err
    assert not Path("large.json").exists()


def test_evidence_says_that_the_shuffle_passed_once_its_seed_is_out(cutcard, evidence_of, check):
    cutcard("simulate", "--rounds", 2, "--seed", 1, "--table", "t", "--keep-shoe")
    assert "the seed fits the commitment" not in check(evidence_of("t-1")).out
    cutcard("retire", "t")
    assert "passed: the seed fits the commitment" in check(evidence_of("t-1")).out


@pytest.mark.parametrize("case", ["live", "free-bet"])
def test_the_evidence_of_a_live_round_gives_the_journals_replay(cutcard, home, case):
    cutcard("import", CASES / f"{case}.rounds.jsonl", "--ruleset", CASES / f"{case}.toml")
    with open_home(home) as opened:
        for line in (CASES / f"{case}.rounds.jsonl").read_text("utf-8").splitlines():
            reference = json.loads(line)["round"]
            FILE.write_text(write_file(make_evidence(opened, reference)))
            checked = check_evidence(FILE, [opened.journal.keys.verifier()]).replay
            assert replay_json(checked) == replay_json(replay(opened, reference)) | {"from": []}


def test_a_crowded_rounds_events_are_proved_together(cutcard, history, evidence_of, check):
    cutcard("import", history(shared_hand(400, short=1)), "--ruleset", FREE_BET_FILE)
    evidence = evidence_of("r")
    assert (evidence["format"], len(evidence["proof"]) < 40) == ("cutcard-evidence/2", True)
    checked = check(None, "--player", "p-8")
    assert (checked.status, "p-8 bets 10.00" in checked.out) == (1, True)
    assert check(None, "--json").json["owed"] == {"p-400": "3.00"}


@pytest.mark.parametrize("reference", ["t1-5", "open"])
def test_no_change_gets_past_a_joint_proof(filled, evidence_of, check, monkeypatch, reference):
    monkeypatch.setattr("service.integrity.evidence.MAX_EVENTS_PROVED_SINGLY", 0)
    honest, random = evidence_of(reference), Random(1)
    assert check().status == 0
    for change in CHANGES_TO_A_JOINT_PROOF * 8:
        evidence = copy.deepcopy(honest)
        change(evidence, random)
        checked = check(signed_by(signer_of(filled), evidence), "--json")
        assert (checked.status, checked.json["intact"]) == (1, False)


@pytest.mark.parametrize("reference", ["twice", "open"])
def test_a_sound_joint_proof_of_other_events_fails_on_the_list_of_contents(
    filled, evidence_of, check, monkeypatch, reference
):
    """Anyone can leave an event out and mend the proof, since they have that event's hash."""
    monkeypatch.setattr("service.integrity.evidence.MAX_EVENTS_PROVED_SINGLY", 0)
    honest = evidence_of(reference)
    events, holes = honest["events"], honest.get("hole_cards", [])
    names = "position", "stream", "version", "topic"
    taken = {part["position"] for part in events + holes}
    rows = [row for row in select(filled) if row[0] not in taken]
    others = [dict(zip(names, row[:4], strict=True), body=row[4].decode()) for row in rows]
    fewer = [[event for event in events if event is not gone] for gone in events]
    more = [sorted([*events, added], key=itemgetter("position")) for added in others[::40]]
    with open_home(filled) as opened:
        seal = opened.journal.seal()
        for forged in fewer + more:
            proof = seal.joint_proof(part["position"] for part in forged + holes)
            checked = check(honest | {"events": forged, "proof": proof_text(proof)}, "--json")
            assert (checked.status, checked.json["intact"]) == (1, False)
            assert "not those that were sealed" not in checked.err


def test_a_round_in_parts_has_the_rules_of_its_first_part_in_force(
    cutcard, history, evidence_of, check
):
    whole = shared_hand(3, short=1, partial=True)
    first, second, third = (history(whole | {"boxes": [box]}) for box in whole["boxes"])
    Path("other.toml").write_text(f'extends = "{FREE_BET_FILE.as_posix()}"\ndecks = 6\n')
    cutcard("import", first, "--ruleset", "other.toml")
    mistaken = cutcard("imports", "--json").json["id"]
    cutcard("import", second, third, "--ruleset", FREE_BET_FILE)
    before = check(evidence_of("r"), "--json").json
    assert cutcard("retract", mistaken, "--reason", "the wrong rules").status != 2
    after, replayed = check(evidence_of("r"), "--json").json, cutcard("replay", "r", "--json").json
    assert (before["rules"]["decks"], after["rules"]["decks"]) == (6, 8)
    assert [bet["player"] for bet in after["settlements"]] == ["p-2", "p-3"]
    assert (after["findings"], after["owed"]) == (replayed["findings"], {"p-3": "3.00"})
    assert [place.partition(",")[0] for place in replayed["from"]] == [second.name, third.name]
