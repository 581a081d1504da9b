import csv
import json
import shutil
from hashlib import sha256
from pathlib import Path

import pytest

from domain.rules import digest_of
from importers.rulesets.loading import game, load_ruleset, shipped_names
from proofs.checkpoints import Checkpoint
from replay.evidence.sample import ranking
from service.casework import acceptances, incident_work
from service.core.free_text import new_id
from service.core.home import open_home
from service.pack.rules import ruleset_toml
from service.reports.kinds import KINDS
from tests.support.dashboard import close_alarm
from tests.support.manual import example, page
from tests.support.packs import Unpacked
from tests.support.rounds import OPEN, SETTLED, box, hand, round_, rules, win
from tests.support.sheets import at

MARCH = "--from", "2026-03-01", "--to", "2026-03-31"
APRIL = "2026-04-01T00:00:00Z"
OWN = "--key", "key.txt", "--checkpoint", "given.txt", "--seed", "heron"


@pytest.fixture
def give(cutcard, history):
    """Imports rounds, and gives the auditor the key and a checkpoint."""

    def call(*rounds):
        if rounds:
            cutcard("import", history(*rounds))
        cutcard("key", "--output", "key.txt")
        cutcard("checkpoint", "--output", "given.txt")

    return call


@pytest.fixture
def pack(cutcard):
    def call(*more, output="pack.zip"):
        made = cutcard("pack", *MARCH, "--at", "given.txt", *OWN[4:], "--output", output, *more)
        assert made.status == 0, made.err
        return Unpacked(output)

    return call


def test_the_sample_is_the_lowest_ranks_of_the_rounds_that_stand_in_the_period(
    cutcard, history, give, pack
):
    mistaken = history(*(win(f"gone-{n}", time=at(n)) for n in range(20)))
    cutcard("import", mistaken)
    cutcard("retract", mistaken.name, "--reason", "mistaken")
    ids = [f"é-{n}" for n in range(20)]
    outside = (win(f"april-{n}", time=APRIL) for n in range(20))
    give(*(win(id_, time=at(n)) for n, id_ in enumerate(ids)), *outside)

    def rank(id_):  # As the manual says.
        head = Path("given.txt").read_text("utf-8").splitlines()[:3]
        parts = [each.encode() for each in ("cutcard-sample/1", *head, "heron", "default", id_)]
        return sha256(b"".join(b"%d:%b," % (len(each), each) for each in parts)).hexdigest()

    made = pack("--sample", 5)
    assert (made.sampled, made.contents["rounds"]) == (sorted(ids, key=rank)[:5], 20)
    checked = cutcard("verify-evidence", "pack.zip", *OWN, "--json")
    assert (checked.status, checked.json["not_checked"]) == (0, ["journal", "request", "context"])
    assert [each["verdict"] for each in checked.json["sample"]] == ["verified"] * 5


def test_the_manuals_example_of_a_rank_is_a_real_one():
    rank = ranking(Checkpoint("cutcard/example", 42, bytes(32)), "blue heron")("acme", "r-1001")
    assert sha256(example("docs/packs.md", "text").strip().encode()).hexdigest() == rank
    assert f"`{rank}`" in page("docs/packs.md")


def test_a_pack_has_the_same_bytes_later_and_its_reports_are_those_of_the_checkpoint(
    cutcard, history, give, pack
):
    first = history(win("short", 17, time=at(1)), OPEN)
    cutcard("import", first)
    give()
    made = pack()
    cutcard("import", history(SETTLED, win("late", time=at(2))))
    cutcard("retract", first.name, "--reason", "mistaken")
    cutcard("settings", "operator", "Renamed")
    pack(output="again.zip")
    assert Path("again.zip").read_bytes() == Path("pack.zip").read_bytes()
    for name in "revenue.csv", "findings.json":
        kind, form = name.split(".")
        cutcard("report", kind, *MARCH, "--at", "given.txt", "--format", form, "--output", name)
        assert Path(name).read_bytes() == made.files[f"reports/{name}"]
    assert {f"reports/{kind}.csv" for kind in KINDS} < made.files.keys()
    checked = cutcard("verify-evidence", "pack.zip", "--key", "key.txt")
    assert checked.status == 1
    assert "default/short: fault" in checked.out
    assert "The operator may have chosen it" in checked.out


def test_a_round_that_was_open_at_the_checkpoint_keeps_its_hole_card(cutcard, give, pack):
    give(round_("TS 7D", hand("KH 5D", "", None), status="open", time=at(1)))
    made = pack()
    assert len(json.loads(made.files["evidence/00001.json"])["hole_cards"]) == 1
    assert [name for name, data in made.files.items() if rb"\"7D\"" in data] == []
    assert rb"\"5D\"" in made.files["evidence/00001.json"]


def test_a_round_is_in_the_period_of_the_time_that_its_continuation_gave(
    cutcard, history, give, pack
):
    cutcard("import", history({key: OPEN[key] for key in OPEN.keys() - {"time"}}))
    give(SETTLED)
    assert pack().sampled == ["r"]
    assert cutcard("verify-evidence", "pack.zip", *OWN).status == 0


def test_the_period_is_in_its_zone_and_only_its_incidents_come_along(cutcard, give, pack):
    give(
        win("february", 17, time="2026-02-01T12:00:00Z", source="still-open"),
        win("edge", 17, time="2026-02-28T23:30:00Z", source="within"),
        win("april", 17, time="2026-03-31T23:30:00Z", source="later"),
    )
    made = pack("--timezone", "Europe/Malta")
    assert made.sampled == ["edge"]
    assert {each["source"] for each in made.lines("incidents.jsonl")} == {"still-open", "within"}
    assert made.lines("feeds.jsonl") == cutcard("feeds", "--json").lines != []
    assert made.lines("fairness.jsonl") == cutcard("fairness", "--json").lines != []
    assert cutcard("verify-evidence", "pack.zip", *OWN, "--json").json["intact"]


def test_a_closed_alarm_and_paid_over_staked_come_along(cutcard, history, give, pack, home):
    cutcard("import", history(*(win(f"{n}", time=at(n), shoe="s") for n in range(7))))
    close_alarm(home)
    give()
    made = pack()
    (alarm,), (row,) = made.lines("alarms.jsonl"), made.lines("returns.jsonl")
    assert (alarm["state"], alarm["tests"][0]["first_round"]) == ("closed", "6")
    assert row == cutcard("returns", *MARCH, "--json").json


def test_an_earlier_incident_comes_until_its_case_is_done_and_never_with_notes(
    cutcard, history, home, give, pack
):
    cutcard("import", history(win(paid=25, time="2026-02-01T12:00:00Z")))
    id_ = cutcard("incidents", "--json").json["id"]
    with open_home(home) as opened:
        incident_work.add_note(opened, id_, new_id("N"), "spoke to the player", "a")
        acceptances.accept_incident(opened, new_id("C"), id_, 1, False, "spoke to the studio", "a")
    give()
    made = pack()
    (listed,) = made.lines("incidents.jsonl")
    assert (listed["status"], listed["regulator"][0]["status"]) == ("closed", "due")
    made = pack("--from", "2026-02-01")
    assert [name for name, data in made.files.items() if b"spoke to" in data] == []
    with open_home(home) as opened:
        incident_work.record_no_need(opened, id_, 1, 0, "in the player's favour", "a")
    give()
    assert pack().lines("incidents.jsonl") == []


def test_a_tag_cuts_the_sample_the_rules_and_the_reports(cutcard, give, pack):
    malta, britain = {"licence": "MT"}, {"licence": "UK"}
    boxes = (
        box(hand("KH QD", paid=20), number=number, player=f"p{number}", tags=tags)
        for number, tags in enumerate((britain, malta), 1)
    )
    give(
        round_("TS 8H", *boxes, id="both", time=at(1), table="shared"),
        win("malta", time=at(2), tags=malta, table="shared"),
        win("britain", time=at(3), tags=britain, table="london"),
        win("none", time=at(4)),
    )
    for tag, rounds in ("licence=", {"none"}), ("licence=MT", {"both", "malta"}):
        made = pack("--tag", tag)
        assert set(made.sampled) == rounds
        assert cutcard("verify-evidence", "pack.zip", *OWN, "--derive").status == 0
        assert b"london" not in made.files["rules.csv"] + made.files["reports/revenue.csv"]
    mistyped = "--tag", "license=MT", "--output", "other.zip"
    assert (
        "Rounds have licence"
        in cutcard("pack", *MARCH, "--at", "given.txt", *OWN[4:], *mistyped).err
    )


def test_two_rulesets_of_one_name_are_told_apart(cutcard, history, give, pack):
    for minute, odds in enumerate(("3:2", "6:5")):
        Path("house.toml").write_text(f'extends = "five-box"\nblackjack_pays = "{odds}"\n')
        rounds = history(win(odds, time=at(minute), table="=1+1"))
        cutcard("import", rounds, "--ruleset", "house.toml")
    give()
    made, found = pack(), []
    for row in csv.DictReader(made.files["rules.csv"].decode().splitlines()):
        Path("read.toml").write_bytes(made.files[f"rules/{row['digest']}.toml"])
        read = load_ruleset("read.toml")
        assert digest_of(read) == row["digest"]
        found.append((row["table"], row["first"][11:16], row["rounds"], read.blackjack_pays))
    assert found == [("'=1+1", "00:00", "1", "3:2"), ("'=1+1", "00:01", "1", "6:5")]


def test_every_ruleset_is_read_back_with_its_digest():
    odd = rules(name='a "house"', unknown_rules='x\u2028y # "z"', min_bet="0.50")
    for each in *map(game, shipped_names()), odd, rules(blackjack_pays="6:5"):
        Path("read.toml").write_text(ruleset_toml(each), encoding="utf-8")
        assert digest_of(load_ruleset("read.toml")) == digest_of(each)


def test_the_index_names_every_file_and_keeps_users_text_as_text(cutcard, history, give, pack):
    cutcard("import", history(win("<script>r", time=at(1))))
    cutcard("settings", "operator", "<script>Acme")
    give()
    made = pack("--seed", "<script>heron")
    index = made.files["index.html"].decode()
    assert [name for name in made.files if f">{name}<" not in index] == []
    assert (index.count("<script"), index.count("&lt;script&gt;")) == (0, 3)
    assert "Deriving the reports and the sample again takes the journal" in index


def test_a_round_whose_evidence_is_too_large_is_listed_and_never_passes(
    cutcard, give, pack, monkeypatch
):
    give(win("a", time=at(1)), win("b", time=at(2)))
    (due,) = pack("--sample", 1).sampled
    monkeypatch.setattr("service.integrity.evidence.MAX_PROOF_FILE_BYTES", 100)
    (listed,) = pack("--sample", 1).contents["sample"]
    assert (listed["round"], listed["evidence"]) == (due, None)
    checked = cutcard("verify-evidence", "pack.zip", *OWN, "--derive")
    assert (checked.status, f"default/{due}: not checked" in checked.out) == (1, True)


def test_the_new_key_signs_for_a_checkpoint_of_a_replaced_one(cutcard, give, pack):
    give(win(time=at(1)))
    cutcard("replace-key", "--reason", "due")
    cutcard("key", "--output", "new.txt")
    pack()
    assert cutcard("verify-evidence", "pack.zip", *OWN, "--key", "new.txt", "--derive").status == 0
    assert cutcard("verify-evidence", "pack.zip", *OWN).status == 1


@pytest.mark.sqlite
def test_a_copy_of_the_journal_gives_the_pack_again_but_cannot_sign_one(cutcard, give, pack):
    give(*(win(f"r{n}", time=at(n)) for n in range(5)))
    made = pack("--sample", 2)
    cutcard("backup", "backup")
    Path("copy").mkdir()
    shutil.copy("backup/journal.db", "copy")
    derived = cutcard("--home", "copy", "verify-evidence", "pack.zip", *OWN, "--derive", "--json")
    assert (derived.status, derived.json["not_checked"]) == (0, ["request", "context"])
    shutil.copy("key.txt", "copy/verifier.key")
    again = "--home", "copy", "pack", *MARCH, "--at", "given.txt", *OWN[4:], "--sample", 2
    listed = cutcard(*again, "--only-sample", "--output", "-").lines
    assert [each["round"] for each in listed] == made.sampled
    refused = cutcard(*again, "--output", "signed.zip")
    assert (refused.status, Path("signed.zip").exists()) == (2, False)
    assert "there is no signing key" in refused.err


def test_an_empty_period_is_said_and_a_pack_over_the_limit_is_not_written(
    cutcard, give, monkeypatch
):
    give(win(time=APRIL))
    asked = "pack", *MARCH, "--at", "given.txt", *OWN[4:], "--output"
    assert "the sample is empty" in cutcard(*asked, "pack.zip").err
    assert "0 of 0 rounds" in cutcard("verify-evidence", "pack.zip", *OWN).out
    monkeypatch.setattr("service.pack.folder.MAX_PACK_BYTES", 5000)
    assert "Ask for a shorter period" in cutcard(*asked, "large.zip").err
    assert not Path("large.zip").exists()
