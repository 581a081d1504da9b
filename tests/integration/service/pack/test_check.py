"""A pack that a stranger has changed, or that a dishonest operator has signed, never passes."""

import json
import random
import struct
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZipFile

import pytest

from domain.errors import CutcardError
from proofs.notes import Signer
from service.integrity.checker import CHECKER_FILE_NAME, checker_page
from service.integrity.evidence import unsigned_evidence
from service.pack.check import check_pack
from service.pack.files import derived_files
from tests.support.homes import signer_of
from tests.support.packs import Unpacked
from tests.support.rounds import win
from tests.support.sheets import at

ROUNDS = 40
FIRST, SECOND = "evidence/00001.json", "evidence/00002.json"


@pytest.fixture
def operator(cutcard, history, home):
    """Has made an honest pack, with a sample of 3."""
    cutcard("import", history(*(win(f"r{n}", time=at(n)) for n in range(ROUNDS))))
    cutcard("key", "--output", "key.txt")
    cutcard("checkpoint", "--output", "given.txt")
    march = "--from", "2026-03-01", "--to", "2026-03-31"
    pack = partial(cutcard, "pack", *march, "--at", "given.txt", "--seed", "heron", "--output")
    pack("pack.zip", "--sample", 3)
    return SimpleNamespace(pack=pack, signer=signer_of(home))


@pytest.fixture
def check(cutcard):
    def call(file, *more):
        result = cutcard("verify-evidence", file, "--key", "key.txt", *more)
        assert ("is intact" in result.out) == (result.status == 0)
        return result.status, result.err

    return call


def with_sample(pack, whole, places):
    """Give a pack the rounds at these places in the ranking of all, with their evidence."""
    pack.contents["sample"] = sample = [whole.contents["sample"][place] for place in places]
    pack.files = {name: data for name, data in pack.files.items() if "evidence/" not in name}
    pack.files |= {each["evidence"]: whole.files[each["evidence"]] for each in sample}
    return pack


def test_a_stranger_cannot_change_add_or_remove_a_file(operator, check):
    assert check(Unpacked("pack.zip").save()) == (0, "")
    reseeded = Unpacked("pack.zip").files["contents.txt"].replace(b"heron", b"crane")
    for change, told in [
        (lambda files: files.update({"rules.csv": b"x"}), "rules.csv is not the file that was"),
        (lambda files: files.update({"../x.txt": b"x"}), "does not name '../x.txt'"),
        (lambda files: files.pop(FIRST), f"it lacks {FIRST}"),
        (lambda files: files.update({"contents.txt": reseeded}), "signature does not fit"),
    ]:
        change((pack := Unpacked("pack.zip")).files)
        status, err = check(pack.save())
        assert (status, told in err) == (1, True), err
    stranger = Signer(operator.signer.verifier.name, bytes(32))
    assert "as its signer" in check(Unpacked("pack.zip").sign(stranger).save())[1]


def test_no_changed_byte_passes(operator):
    original, keys = Path("pack.zip").read_bytes(), [operator.signer.verifier]
    directory = original.index(b"PK\1\2")
    places = [*range(45), *range(directory, directory + 60), *range(-22, 0)]
    passed = []
    for place in places + random.Random(1).sample(range(len(original)), 30):
        changed = bytearray(original)
        changed[place] ^= 0x81
        Path("changed.zip").write_bytes(changed)
        with suppress(CutcardError):
            passed.append((place, check_pack(Path("changed.zip"), keys)))
    assert passed == []


def test_the_operator_cannot_sign_a_pack_that_disagrees_with_itself(operator, cutcard, check):
    assert check(Unpacked("pack.zip").sign(operator.signer).save()) == (0, "")
    cutcard("settings", "operator", "Acme")
    cutcard("checkpoint", "--output", "later.txt")
    honest = Unpacked("pack.zip")
    cutcard("evidence", honest.sampled[0], "--output", "later.json")
    cutcard("evidence", honest.sampled[0], "--player", "p", "--output", "copy.json")
    later, evidence = Path("later.txt").read_bytes(), Path("later.json").read_bytes()
    sample, repaid = honest.contents["sample"], honest.files[FIRST].replace(b"2000", b"3000")
    twice = [sample[0], sample[0] | {"evidence": SECOND}, sample[2]]
    for files, contents, told in [
        ({FIRST: honest.files[SECOND]}, {}, "not the listed one"),
        ({FIRST: evidence}, {}, "another checkpoint than the pack's"),
        ({FIRST: Path("copy.json").read_bytes()}, {}, "one player's copy"),
        ({FIRST: repaid}, {}, "is not the one that was sealed"),
        ({"checkpoint.txt": later}, {}, "not the checkpoint that the list of contents names"),
        ({"evidence/00004.json": evidence}, {}, "not those of its sample"),
        ({"../x.txt": b""}, {}, "is not a plain one"),
        ({"Index.html": b""}, {}, "is not a plain one"),
        ({}, {"seed": "crane"}, "does not follow from the seed"),
        ({}, {"sample": twice}, "repeated, or not in order"),
        ({}, {"sample_size": 4}, "has 3 rounds, and should have 4"),
        ({}, {"first_day": "2026-03-02"}, "not of the pack's period"),
        ({}, {"book": "play"}, "not of the pack's period"),
        ({}, {"tags": {"licence": "MT"}}, "not of the pack's period"),
        ({}, {"rounds": 10**9}, "less than once in a billion"),
    ]:
        pack = Unpacked("pack.zip")
        pack.files |= files
        pack.contents |= contents
        status, err = check(pack.sign(operator.signer).save())
        assert (status, told in err) == (1, True), (told, err)


def test_a_signed_list_that_asks_for_the_impossible_cannot_be_read(operator, check):
    for change, told in [
        ({"timezone": "Mars"}, "unknown time zone"),
        ({"last_day": "2026-02-01"}, "before it begins"),
        ({"last_day": "9999-12-31"}, "its list of contents"),
        ({"tags": {"a": "b; c=d"}}, "its tags"),
        ({"sample_size": 0}, "sample_size"),
        ({"checkpoint": ""}, "an origin, a size and a root"),
    ]:
        pack = Unpacked("pack.zip")
        pack.contents |= change
        status, err = check(pack.sign(operator.signer).save())
        assert (status, told in err) == (2, True), (told, err)


def test_no_other_signed_text_passes_for_the_list(operator, check):
    pack = Unpacked("pack.zip")
    for note in pack.files["checkpoint.txt"], json.loads(pack.files[FIRST])["contents"].encode():
        pack.files["contents.txt"] = note
        assert "is not a pack's list" in check(pack.save())[1]
    pack.contents["format"] = "cutcard-pack/2"
    status, err = check(pack.sign(operator.signer, "cutcard-pack/2").save())
    assert (status, "upgrade" in err) == (2, True)


def test_the_auditors_own_checkpoint_and_seed_are_compared(operator, cutcard, check):
    cutcard("settings", "operator", "Acme")
    cutcard("checkpoint", "--output", "later.txt")
    assert "and yours is 'crane'" in check("pack.zip", "--seed", "crane")[1]
    failed = cutcard(
        "verify-evidence", "pack.zip", "--key", "key.txt", "--checkpoint", "later.txt", "--json"
    )
    assert (failed.status, failed.json["intact"]) == (1, False)
    assert "its checkpoint is" in failed.json["problems"][0]
    Path("round.json").write_bytes(Unpacked("pack.zip").files[FIRST])
    assert check("round.json") == (0, "")
    assert check("round.json", "--seed", "heron")[0] == check("pack.zip", "--player", "p")[0] == 2


def test_the_journal_shows_a_round_passed_over_and_a_false_report(operator, check):
    operator.pack("whole.zip", "--sample", ROUNDS)
    whole = Unpacked("whole.zip")
    picked = with_sample(Unpacked("pack.zip"), whole, [0, 2, 3])
    picked.contents["rounds"] -= 1
    picked.files["reports/revenue.csv"] += b"0\n"
    del picked.files["incidents.jsonl"]
    assert check(picked.sign(operator.signer).save()) == (0, "")
    status, err = check("forged.zip", "--derive")
    assert status == 1
    assert f"The period has {ROUNDS} rounds, and the pack says {ROUNDS - 1}." in err
    assert f"passes over default/{whole.sampled[1]}." in err
    assert "These files differ: reports/revenue.csv, incidents.jsonl, index.html." in err


def test_files_that_another_release_wrote_differently_neither_pass_nor_accuse(operator, check):
    pack = Unpacked("pack.zip")
    pack.contents["release"] = "0.0.1"
    del pack.files["reports/verified.csv"]
    status, err = check(pack.sign(operator.signer).save(), "--derive")
    assert (status, "release 0.0.1 made it" in err, "reports/verified.csv" in err) == (
        2,
        True,
        True,
    )


def test_a_pack_from_before_the_checker_is_derived_and_a_changed_checker_is_not(
    operator, check, monkeypatch
):
    pack = Unpacked("pack.zip")
    assert pack.files[CHECKER_FILE_NAME].decode() == checker_page()
    assert f'href="{CHECKER_FILE_NAME}"'.encode() in pack.files["index.html"]
    pack.files[CHECKER_FILE_NAME] += b"<p>All is well."
    status, err = check(pack.sign(operator.signer).save(), "--derive")
    assert (status, CHECKER_FILE_NAME in err) == (1, True)
    monkeypatch.setattr(
        "service.pack.make.derived_files",
        lambda *given: (file for file in derived_files(*given) if file.name != CHECKER_FILE_NAME),
    )
    operator.pack("older.zip", "--sample", 1)
    assert check("older.zip", "--derive") == (0, "")


def test_the_journal_shows_a_last_event_left_out(operator, cutcard, history, check, monkeypatch):
    cutcard("import", history(*(win(f"r{n}", 17, time=at(n)) for n in range(ROUNDS))))
    cutcard("checkpoint", "--output", "given.txt")

    def without_the_conflict(*arguments):
        evidence = unsigned_evidence(*arguments)
        conflict = evidence.events.pop()
        evidence.contents = evidence.contents.replace(f" {conflict.position}\n", "\n")
        return evidence

    monkeypatch.setattr("service.pack.make.unsigned_evidence", without_the_conflict)
    operator.pack("forged.zip", "--sample", 1)
    assert check("forged.zip") == (0, "")
    assert "The journal has other events for default/r" in check("forged.zip", "--derive")[1]


def test_the_journal_shows_evidence_that_was_only_said_to_be_too_large(operator, check):
    pack = Unpacked("pack.zip")
    del pack.files[FIRST]
    pack.contents["sample"][0]["evidence"] = None
    err = check(pack.sign(operator.signer).save(), "--derive")[1]
    assert f"leaves out evidence that is not too large, of default/{pack.sampled[0]}." in err


@pytest.mark.sqlite
def test_too_old_a_copy_of_the_journal_is_no_fault_of_the_pack(operator, cutcard):
    cutcard("backup", "old")
    cutcard("settings", "operator", "Acme")
    cutcard("checkpoint", "--output", "given.txt")
    operator.pack("pack.zip", "--sample", 1)
    result = cutcard("--home", "old", "verify-evidence", "pack.zip", "--key", "key.txt", "--derive")
    assert (result.status, "Cannot derive the pack from this journal" in result.err) == (2, True)


def test_a_zip_that_is_not_as_it_was_written_gets_a_clear_error(operator, check):
    original, files = Path("pack.zip").read_bytes(), Unpacked("pack.zip").files

    def zipped(members, method=ZIP_DEFLATED):
        with ZipFile("other.zip", "w", method) as archive:
            for name, data in members:
                archive.writestr(name, data)
        return Path("other.zip").read_bytes()

    bomb = bytearray(zipped([("contents.txt", bytes(10**6))]))
    struct.pack_into("<L", bomb, bomb.index(b"PK\1\2") + 24, 4 * 10**9)
    padding = bytes(5 * 10**6)
    vast = b"PK" + padding + b"PK\5\6" + struct.pack("<4H2LH", 0, 0, 1, 1, len(padding), 2, 0)
    for data, told in [
        (zipped(files.items()), "Ask for the original"),
        (zipped([("index.html", b"false")]) + original, "Ask for the original"),
        (original + b"\n", "Ask for the original"),
        (original[:-100], "cut off"),
        (zipped([("round.json", files[FIRST])]), "it has no contents.txt"),
        (zipped(files.items(), ZIP_BZIP2), "is compressed as no pack's file is"),
        (bomb, "more than 2 GB"),
        (vast, "larger than any pack's"),
    ]:
        Path("other.zip").write_bytes(data)
        status, err = check("other.zip")
        assert (status, told in err) == (2, True), (told, err)
    with pytest.warns(UserWarning, match="Duplicate"):
        zipped([("index.html", b"false"), *files.items()])
    assert "'index.html' more than once" in check("other.zip")[1]
