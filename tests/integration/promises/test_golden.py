"""A home that a release wrote must work in every later release."""

import gzip
from hashlib import sha256
from pathlib import Path

import pytest

from domain import stored
from service.core.home import open_home
from service.filings.records import all_filings, signed_checkpoint_of
from service.filings.reproducing import reproduce
from service.integrity.earlier import home_at
from service.reports.generate import snapshot_of
from service.rounds.replay import replay
from service.rounds.replay_json import replay_with_casework_json
from tests.support.dashboard import Dashboard, Visitor
from tests.support.golden_home import (
    GOLDEN,
    as_far_as,
    expected_of,
    held_checkpoints,
    held_keys,
    unpack,
)
from tests.support.homes import lose, select, settle_in
from tests.support.rounds import win
from tests.support.seats import Player

# The SHA-256 of each folder's SHA256SUMS. Add a line for a new folder, and never change one.
PINNED = {
    "0.1.0": "c9b4861d47d14326df7cee9579d7725235d01c7f2d99297f7d33f9e75464ffca",
    "0.2.0": "ab731ce5ea614e861c03a03d87c81fefa585a400bcf2ddb6ace99affc697a9ee",
    "0.3.0": "0cb7fe75ed52a5e84323fb4e17a3d8f76ada3613964b8f5d68f3ac981eabcdee",
    "0.4.0": "da504f0521cc1158c832cee4cd0e9dfb10420d356b6a3a2a8a88a52ba609a784",
    "0.5.0": "6121b82ee5f85e85d9ac811df311142e4ad22637fcfc1da355a48081f08fff25",
    "0.6.0": "e5f2d4aeff8df983bca0e8bf8a575e9806eeca958153b76649cb8e80bcd04ce4",
}


@pytest.fixture(params=PINNED)
def release(request):
    return request.param


@pytest.fixture
def expected(home, release):
    settle_in(unpack(home, release))
    return expected_of(release)


@pytest.fixture
def dashboard(expected, home):
    with open_home(home) as opened:
        yield Dashboard(opened)


def test_no_golden_file_is_ever_changed():
    assert {path.name for path in GOLDEN.iterdir() if path.is_dir()} == PINNED.keys()
    for release, pinned in PINNED.items():
        sums = {x.name: sha256(x.read_bytes()).hexdigest() for x in (GOLDEN / release).iterdir()}
        assert sums.pop("SHA256SUMS") == pinned
        listed = (GOLDEN / release / "SHA256SUMS").read_text().splitlines()
        assert sums == {name: digest for digest, name in map(str.split, listed)}


@pytest.mark.sqlite
def test_every_topic_is_in_a_golden_home_and_is_stored_as_it_always_was(tmp_path):
    rows = [row[1:] for name in PINNED for row in select(unpack(tmp_path / name, name))]
    assert {row[2] for row in rows} == set(stored.TOPICS.values())
    for stream, version, topic, body in rows:
        assert stored.encode(stored.decode(stream, version, topic, body)) == (topic, body.rstrip())


def test_it_opens_rebuilds_and_verifies_to_the_same_answers(cutcard, expected, home, release):
    wanted, verdicts = expected["answers"], expected["verdicts"]
    counts = wanted.pop("verify")

    def answers():
        return as_far_as(wanted, {x: cutcard(*x.split(), "--json").lines for x in wanted})

    assert cutcard("checkpoint").out == (GOLDEN / release / "last.checkpoint").read_text("utf-8")
    assert answers() == wanted
    assert cutcard("rebuild").status == 0
    assert answers() == wanted
    with open_home(home) as opened:
        found = [
            replay_with_casework_json(replay(opened, f"{x['source']}/{x['round']}"))
            for x in verdicts
        ]
    assert as_far_as(verdicts, found) == verdicts

    (home / "signing.key").unlink()  # An auditor has neither.
    lose(home, "private")
    verified = cutcard("verify", *held_keys(release), *held_checkpoints(release), "--json").lines
    assert as_far_as(counts, verified) == counts


def test_its_evidence_and_its_proof_hold_with_no_home(cutcard, release):
    kept, keys, evidence = GOLDEN / release, held_keys(release), expected_of(release)["evidence"]
    found = {x: cutcard("verify-evidence", kept / x, *keys, "--json").json for x in evidence}
    assert as_far_as(evidence, found) == evidence
    early = "--checkpoint", kept / "early.checkpoint"
    grown = cutcard("verify-consistency", kept / "consistency.json", *early, *keys)
    assert grown.out == (kept / "last.checkpoint").read_text("utf-8")


@pytest.mark.parametrize("release", [name for name in PINNED if "filings" in expected_of(name)])
def test_what_it_filed_is_produced_again_byte_for_byte(expected, home):
    with open_home(home) as opened:
        filings = all_filings(opened.journal)
        assert [filing.id for filing in filings] == expected["filings"]
        checkpoint = signed_checkpoint_of(filings[0])  # They all have the same.
        with home_at(opened, checkpoint) as earlier, snapshot_of(earlier) as snapshot:
            again = [reproduce(snapshot, filing) for filing in filings]
    assert [each.in_words for each in again if not each.is_exact] == []


@pytest.mark.parametrize("release", [name for name in PINNED if "pack" in expected_of(name)])
def test_its_pack_holds_with_no_home(cutcard, release):
    Path("pack.zip").write_bytes(gzip.decompress((GOLDEN / release / "pack.zip.gz").read_bytes()))
    found = cutcard("verify-evidence", "pack.zip", *held_keys(release), "--json").json
    assert as_far_as(expected_of(release)["pack"], found) == expected_of(release)["pack"]


def test_its_user_signs_in_and_reads_what_was_not_erased(dashboard, expected):
    page = dashboard.stranger().get(f"/disputes/{expected['dispute']['id']}")
    page = page.submit("Sign in", name="admin", password=expected["test_only_password"])
    assert expected["dispute"]["words"] in page.text
    erased = page.visitor.get(f"/disputes/{expected['erased_dispute']}")
    assert (erased.status, "to be erased" in erased.text) == (200, False)


def test_its_tokens_work_as_they_did(dashboard, expected):
    def status(name, address):
        return Visitor(dashboard.app, expected["test_only_tokens"][name]).get(address).status

    assert (status("read", "/api/v1/checkpoint"), status("metrics", "/metrics")) == (200, 200)
    assert (status("revoked", "/metrics"), status("post", "/metrics")) == (401, 403)


def test_it_finishes_its_open_round_and_takes_new_ones(
    cutcard, dashboard, expected, history, release
):
    left = expected["open_round"]
    player = Player(dashboard, left["game"], left["player"]).finish().play("new-shoe")
    ended = cutcard("replay", left["ends_as"]["round"], "--json").json
    assert as_far_as(left["ends_as"], ended) == left["ends_as"]
    balances = [as_far_as(left["leaves"], x) for x in cutcard("balances", "--json").lines]
    assert left["leaves"] in balances

    player.deal(10).finish()
    cutcard("import", history(win("imported-later")))
    supplier = Visitor(dashboard.app, expected["test_only_tokens"]["post"]).client
    assert supplier.post("/api/v1/rounds", json=[win("posted-later")]).json["recorded"] == 1
    (before,) = expected["answers"]["verify"]
    after = cutcard("verify", *held_keys(release), *held_checkpoints(release), "--json").json
    assert (after["intact"], after["faults"]) == (True, before["faults"])
    assert after["rounds"] == before["rounds"] + 3
