"""Hold a checkpoint as an auditor would, and expect a broken seal."""

from pathlib import Path


def not_intact(cutcard, *arguments):
    verified = cutcard("verify", "--json", *arguments)
    assert (verified.json["intact"], verified.status) == (False, 1)
    assert [f"Not intact: {p}" for p in verified.json["problems"]] == verified.err.splitlines()
    return verified


def hold(cutcard, name="checkpoint"):
    Path(name).write_text(cutcard("checkpoint").out, encoding="utf-8")
    return "--checkpoint", name, "--key", cutcard("key").out.strip()
