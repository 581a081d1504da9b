import os
import stat
from pathlib import Path

import pytest

from journal.keys import Keys
from tests.support.homes import SERVER, edit, lose, reseal, tamper
from tests.support.rounds import win
from tests.support.seals import hold, not_intact


@pytest.fixture
def filled(cutcard, history, home):
    cutcard("import", history(win()))
    return home


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.sqlite
def test_secrets_are_for_their_owner_alone_whatever_the_umask(cutcard, home):
    before = os.umask(0)
    try:
        cutcard("simulate", "--rounds", 1)
    finally:
        os.umask(before)
    assert (mode(home / "signing.key"), mode(home / "private.db")) == (0o600, 0o600)


def test_a_key_that_others_can_read_signs_nothing(cutcard, history, filled):
    (filled / "signing.key").chmod(0o640)
    result = cutcard("import", history(win("b")))
    assert result.status == 2
    assert "chmod 600" in result.err


def test_the_key_can_be_kept_outside_the_home(cutcard, history, home, monkeypatch):
    monkeypatch.setenv("CUTCARD_SIGNING_KEY_FILE", "vault.key")
    assert cutcard("import", history(win())).status == 0
    secret = Path("vault.key").read_bytes().strip().split(b"+", 4)[-1]
    assert mode(Path("vault.key")) == 0o600
    assert not any(secret in path.read_bytes() for path in home.iterdir())
    monkeypatch.delenv("CUTCARD_SIGNING_KEY_FILE")
    for command in (["verify"], ["key"], ["checkpoint"], ["replay", "r"], ["rebuild"]):
        assert cutcard(*command).status == 0
    for command in (["import", history(win("b"))], ["evidence", "r", "--output", "-"]):
        refused = cutcard(*command)
        assert refused.status == 2
        assert "CUTCARD_SIGNING_KEY_FILE" in refused.err
    assert not (home / "signing.key").exists()


def test_a_key_signs_one_journal_only(cutcard, history, filled, monkeypatch):
    monkeypatch.setenv("CUTCARD_SIGNING_KEY_FILE", str(filled / "signing.key"))
    assert "one journal only" in cutcard("--home", "other", "simulate", "--rounds", 1).err
    assert not Path("other/journal.db").exists()
    lose(filled, "journal")
    assert "one journal only" in cutcard("import", history(win())).err
    if not SERVER:
        (filled / "journal.db").touch()
        assert "one journal only" in cutcard("import", history(win())).err


def test_without_any_key_nothing_passes_until_one_is_given(cutcard, filled):
    key = cutcard("key").out
    (filled / "verifier.key").unlink()
    assert cutcard("key").out == key
    (filled / "signing.key").unlink()
    assert (cutcard("verify").status, cutcard("replay", "r").status) == (2, 2)
    assert cutcard("verify", "--key", key).status == 0


def test_a_damaged_key_file_is_named_and_not_quoted(cutcard, history, filled):
    for name, command in ("signing.key", ["import", history(win("b"))]), ("verifier.key", ["key"]):
        text = (filled / name).read_text()
        (filled / name).write_text(text[:-5])
        result = cutcard(*command)
        assert (result.status, result.err.count("\n")) == (2, 1)
        assert name in result.err
        assert text[-30:-10] not in result.err


@pytest.mark.parametrize("is_lost", [True, False])
def test_a_replaced_key_leaves_old_checkpoints_and_evidence_good(cutcard, history, filled, is_lost):
    held = hold(cutcard)
    cutcard("evidence", "r", "--output", "old.json")
    if is_lost:
        (filled / "signing.key").unlink()
    replaced = cutcard("replace-key", "--reason", "lost in a flood", *held, "--json").json
    assert replaced["old_key"] == held[-1] != replaced["key"] == cutcard("key").out.strip()
    assert mode(filled / "signing.key") == 0o600
    assert cutcard("import", history(win("b"))).status == 0
    verified = cutcard("verify", *held, "--key", replaced["key"])
    assert verified.status == 0
    assert "lost in a flood" in verified.out
    assert cutcard("verify-evidence", "old.json", "--key", held[-1]).status == 0
    # Whoever can write to the home can replace the key, so the journal's word for it is not taken.
    assert "as its last --key" in not_intact(cutcard, *held).err


def test_a_stolen_key_signs_nothing_once_it_is_replaced(cutcard, filled):
    held, stolen = hold(cutcard), (filled / "signing.key").read_text()
    new = cutcard("replace-key", "--reason", "stolen", "--json").json["key"]
    (filled / "signing.key").write_text(stolen)
    reseal(filled)
    assert "not signed" in not_intact(cutcard, *held, "--key", new).err


def test_a_new_key_never_signs_over_a_changed_history(cutcard, filled):
    held = hold(cutcard)
    tamper(filled, edit('"paid":2000', '"paid":1000'))
    assert cutcard("replace-key", "--reason", "why").status == 2
    reseal(filled)
    assert "rewritten" in cutcard("replace-key", "--reason", "why", *held).err
    assert cutcard("key").out.strip() == held[-1]


def test_replacing_never_destroys_another_journals_key(cutcard, history, filled, monkeypatch):
    key = cutcard("key").out
    cutcard("--home", "other", "import", history(win()))
    monkeypatch.setenv("CUTCARD_SIGNING_KEY_FILE", "other/signing.key")
    assert "would be lost" in cutcard("replace-key", "--reason", "why", "--key", key).err
    assert cutcard("--home", "other", "verify").status == 0


@pytest.mark.parametrize("step", ["make", "put_in_place"])
@pytest.mark.parametrize("making", ["the first key", "another"])
def test_a_crash_while_a_key_is_made_leaves_one_that_fits(
    cutcard, history, monkeypatch, step, making
):
    command = ["import", history(win())]
    if making == "another":
        cutcard(*command)
        command = ["replace-key", "--reason", "why"]
    make = Keys.make

    def crash(keys, *arguments):
        if step == "make":
            make(keys, *arguments)
        raise OSError("the power went")

    with monkeypatch.context() as patch:
        patch.setattr(Keys, step, crash)
        assert cutcard(*command).status == 2
    assert cutcard("import", history(win("b"))).status == cutcard("verify").status == 0


def test_evidence_is_checked_with_whichever_of_the_keys_signed_it(cutcard, history):
    cutcard("import", history(win()))
    cutcard("evidence", "r", "--output", "e.json")
    keys = cutcard("replace-key", "--reason", "due", "--json").json
    both = ["--key", keys["old_key"], "--key", keys["key"]]
    assert cutcard("verify-evidence", "e.json", *both).status == 0
    assert cutcard("verify-evidence", "e.json", *both[2:]).status == 1
