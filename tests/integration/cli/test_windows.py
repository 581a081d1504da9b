"""What the command needs on Windows, as far as another system can show it."""

import codecs
import fcntl
import os
import re
import stat
from pathlib import Path

import pytest

from tests.support.paths import ROOT
from tests.support.rounds import win
from tests.support.sheets import CLEAN, saved

POSIX_ONLY = r"^\s*(import|from) (fcntl|grp|pwd|resource|termios)\b"


def test_no_module_imports_what_windows_lacks():
    packages = [folder.parent for folder in ROOT.glob("*/__init__.py")]
    files = [file for folder in packages if folder.name != "tests" for file in folder.rglob("*.py")]
    assert len(files) > 100
    assert [file for file in files if re.search(POSIX_ONLY, file.read_text(), re.MULTILINE)] == []


@pytest.mark.sqlite
def test_a_backup_syncs_only_files_that_are_open_for_writing(cutcard, history, monkeypatch):
    modes = []

    def fsync(handle):
        if stat.S_ISREG(os.fstat(handle).st_mode):
            modes.append(fcntl.fcntl(handle, fcntl.F_GETFL) & os.O_ACCMODE)

    cutcard("import", history(win()))
    monkeypatch.setattr(os, "fsync", fsync)
    assert cutcard("backup", "copy").status == 0
    assert set(modes) == {os.O_RDWR}


def test_a_pattern_stands_for_the_files_that_it_matches(cutcard, history):
    history(win("a")), history(win("b"))
    assert cutcard("check", "*-1.jsonl", "--json").json["round"] == "a"
    assert "matches 2 files" in cutcard("check", "*.jsonl").err
    assert "Cannot read *.csv" in cutcard("import", "*.csv").err
    assert cutcard("import", "history-?.jsonl", "--json").json["recorded"] == 2


def test_a_file_whose_name_looks_like_a_pattern_is_itself(cutcard, history):
    history(win("a")).rename("a[1]*")
    history(win("b")).rename("a[1]b")
    assert cutcard("check", "a[1]*", "--json").json["round"] == "a"
    assert cutcard("check", "a[1]b*", "--json").json["round"] == "b"


def test_keys_and_checkpoints_are_saved_without_a_shell(cutcard, history):
    cutcard("import", history(win("a")))
    for name in "key", "checkpoint":
        assert cutcard(name, "--output", name).out == ""
        assert Path(name).read_bytes() == cutcard(name).out.encode()
    cutcard("import", history(win("b")))
    cutcard("consistency", "--checkpoint", "checkpoint", "--output", "proof")
    held = "--key", "key", "--checkpoint", "checkpoint"
    checked = cutcard("verify-consistency", "proof", *held, "--output", "later", "--json").json
    assert Path("later").read_bytes() == checked["checkpoint"].encode()
    assert cutcard("key", "--output", "cutcard-data/signing.key").status == 2


def test_csv_gets_a_byte_order_mark_only_when_asked(cutcard):
    cutcard("import", saved(CLEAN))
    broken = saved(CLEAN.replace("AS 6H", "AS 66"))
    for command in ["export", "--output"], ["check", broken, "--rejects"]:
        cutcard(*command, "plain.csv")
        cutcard(*command, "excel.csv", "--bom")
        plain = Path("plain.csv").read_bytes()
        assert plain[:1].isalpha()
        assert Path("excel.csv").read_bytes() == codecs.BOM_UTF8 + plain
    assert cutcard("export", "--bom").status == 2
