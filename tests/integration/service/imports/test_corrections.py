"""Retracting an import, and accepting another version of a round."""

import hashlib
from pathlib import Path
from random import Random

import pytest

from domain.errors import CutcardError
from importers.read_file import open_reading
from importers.reading import Options
from projections.db import worklist
from projections.runner import views
from service.core.home import open_home
from service.imports import corrections
from service.imports.importer import open_importer
from tests.support.paths import CASES
from tests.support.rounds import OPEN, SETTLED, hand, outcome, round_, win
from tests.support.sheets import at, statement
from tests.support.views import rows

FURTHER = round_("TS 8H", hand("KH 5D 2C", "hit", None), status="open", time=at(1))
WHY = "--reason", "a mistake"


def state(cutcard, *home):
    commands = "balances", "findings", "reconcile", "export"
    return {command: cutcard(*home, command, "--json").lines for command in commands}


@pytest.fixture
def send(cutcard, history):
    """Imports rounds, and returns the import's id."""
    return lambda *rounds: cutcard("import", history(*rounds), "--json").json["imports"][0]


def test_wrong_rules_retracted_and_imported_again_leave_a_clean_import(cutcard, monkeypatch):
    monkeypatch.setattr(worklist, "ROWS_PER_CHUNK", 5)
    file = CASES / "rounds.jsonl"
    cutcard("--home", "clean", "import", file)
    cutcard("import", file, "--ruleset", "chips")
    events = cutcard("verify", "--json").json["events"]
    assert cutcard("retract", "rounds.jsonl", *WHY, "--json").json["rounds"] == 42
    verified = cutcard("verify", "--json")
    assert (verified.json["events"], verified.json["rounds"], verified.status) == (events + 1, 0, 0)
    assert not any(state(cutcard).values())
    assert cutcard("import", file, "--json").json["recorded"] == 42
    assert state(cutcard) == state(cutcard, "--home", "clean")
    cutcard("rebuild")
    assert state(cutcard) == state(cutcard, "--home", "clean")
    first, second = cutcard("imports", "--json").lines
    assert (first["retracted"]["reason"], second["retracted"]) == ("a mistake", None)
    assert (second["sha256"], second["recorded"]) == (
        hashlib.sha256(file.read_bytes()).hexdigest(),
        42,
    )


def test_a_retracted_round_stays_marked_and_is_not_judged(cutcard, send):
    cutcard("retract", send(win()), *WHY)
    replayed = cutcard("replay", "r", "--json").json
    assert (replayed["verdict"], replayed["retracted"]["reason"]) == ("unverifiable", "a mistake")
    assert replayed["steps"]
    assert "Retracted" in cutcard("replay", "r").out
    assert "retracted: a mistake" in cutcard("imports").out
    assert "was retracted" in cutcard("evidence", "r", "--output", "-").err


def test_cards_that_were_retracted_no_longer_count_against_their_shoe(cutcard, send):
    first = send(*(win(str(number), shoe="s") for number in range(4)))
    send(*(win(str(number), shoe="s") for number in range(4, 8)))
    assert {finding["round"] for finding in cutcard("findings", "--json").lines} == {"6", "7"}
    cutcard("retract", first, *WHY)
    send(*(win(str(number), shoe="s") for number in range(3)))
    assert {finding["round"] for finding in cutcard("findings", "--json").lines} == {"2"}


def test_a_retracted_continuation_leaves_the_round_open_and_takes_later_ones_with_it(cutcard, send):
    send(OPEN)
    before = state(cutcard)
    further, settled = send(FURTHER), send(SETTLED)
    assert cutcard("retract", further, *WHY, "--json").json["import_again"] == [settled]
    assert state(cutcard) == before
    for later in FURTHER, SETTLED:
        send(later)
        cutcard("evidence", "r", "--output", "e.json")
        assert ('\\"hole\\"' in Path("e.json").read_text()) == (later is SETTLED)
        checked = cutcard("verify-evidence", "e.json", "--key", cutcard("key").out, "--json").json
        assert checked["steps"] == cutcard("replay", "r", "--json").json["steps"]
    assert checked["verdict"] == "verified"


def test_the_other_version_of_a_retracted_round_stands_only_once_it_is_sent_again(cutcard, send):
    first, second = send(win(paid=0)), send(win())
    assert f"(import {second})" in cutcard("retract", first, *WHY).out
    assert not any(state(cutcard).values())
    send(win())
    assert cutcard("verify", "--json").json["verified"] == 1


def test_an_accepted_version_stands_in_the_books_the_shoe_and_the_evidence(cutcard, history, send):
    send(*(win(str(number), shoe="s") for number in range(5)), win(paid=0, shoe="s"))
    send(win(shoe="s"))
    assert "version 2, which conflicts" in cutcard("replay", "r").out
    assert cutcard("accept", "r", "--reason", "resettled", "--json").json["version"] == 2
    assert (cutcard("verify").status, cutcard("balances", "--json").json["balance"]) == (0, "60.00")
    again = cutcard("import", history(win(shoe="s"), win(paid=0, shoe="s")), "--json")
    assert (again.json["duplicates"], again.status) == (2, 0)
    assert cutcard("export", "--conflicts").json["boxes"][0]["hands"][0]["paid"] == "0.00"
    cutcard("evidence", "r", "--output", "e.json")
    checked = cutcard("verify-evidence", "e.json", "--key", cutcard("key").out)
    assert (checked.status, "is accepted: resettled" in checked.out) == (0, True)


def test_an_acceptance_is_undone_by_another_or_by_a_retraction(cutcard, send):
    send(win(paid=0))
    alone = state(cutcard)
    second = send(win())
    cutcard("accept", "r", *WHY)
    cutcard("accept", "r", *WHY, "--version", 1)
    assert state(cutcard) == alone
    cutcard("accept", "r", *WHY, "--version", 2)
    cutcard("retract", second, *WHY)
    assert state(cutcard) == alone


def test_accepting_settles_earlier_conflicts_and_not_later_ones(cutcard, send):
    send(win(paid=1), win(paid=2), win(), win(paid=4))
    assert "--version takes 2 (history-1.jsonl, line 2" in cutcard("accept", "r", *WHY).err
    cutcard("accept", "r", *WHY, "--version", 3)
    verdict = cutcard("replay", "r", "--json").json
    assert outcome(verdict) == ("conflict/conflict", {})
    assert "was 20.00, now 4.00" in verdict["findings"][0]["message"]
    assert verdict["findings"][0]["message"].endswith("The accepted version stands.")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["retract", "nothing", *WHY], "Unknown import"),
        (["retract", "history-1.jsonl", "--reason", " "], "needs a reason"),
        (["retract", "history-2.jsonl", *WHY], "already retracted"),
        (["accept", "r", *WHY], "no conflict to settle"),
        (["accept", "r", *WHY, "--version", 2], "no other version 2"),
        (["accept", "gone", *WHY], "was retracted"),
        (["accept", "t1-1", *WHY], "own table"),
    ],
)
def test_a_correction_that_cannot_be_made_changes_nothing(cutcard, send, command, cause):
    cutcard("simulate", "--rounds", 1)
    send(win())
    cutcard("retract", send(win("gone"), win("t1-1", source="cutcard")), *WHY)
    before, refused = cutcard("checkpoint").out, cutcard(*command)
    assert (refused.status, cutcard("checkpoint").out) == (2, before)
    assert cause in refused.err


def test_an_import_that_is_retracted_while_it_runs_stops(cutcard, history, home, monkeypatch):
    monkeypatch.setattr("service.imports.importer.ITEMS_PER_BATCH", 1)
    file = history(win("a"), win("b"))
    with (
        open_home(home, create=True) as opened,
        open_importer(opened) as importer,
        open_reading(file, Options(), print) as reading,
        pytest.raises(CutcardError, match="retracted while it was running"),
    ):
        importer.add(reading, print, lambda *_: corrections.retract(opened, file.name, "stop", "a"))
    assert "unfinished; retracted" in cutcard("imports").out
    assert not any(state(cutcard).values())


def test_an_import_cannot_take_an_id_that_the_table_will_need(cutcard, history):
    cutcard("simulate", "--rounds", 1)
    refused = cutcard(
        "import", history(*(win(name, source="cutcard") for name in ("t1-2", "t2-2")))
    )
    assert "own table t1 will need that id" in refused.err
    assert "at table t3" in cutcard("simulate", "--rounds", 2).out


TELLINGS = [OPEN, FURTHER, SETTLED, win(time=at(1)), win(paid=0, time=at(1)), win(paid=5)]
ROWS = ["bet 10", "bet 10", "win 20", "win 15", "refund 10", "deposit 50", "win ?"]


@pytest.mark.parametrize("seed", range(6))
def test_whatever_is_sent_accepted_and_retracted(cutcard, history, home, monkeypatch, seed):
    """A dry run foretells an import, retracting it undoes it, and a rebuild agrees."""
    random = Random(seed)

    def some_file():
        if random.random() < 0.6:
            picks = (
                random.choice(TELLINGS) | {"round": random.choice("abc"), "shoe": "s"}
                for _ in range(3)
            )
            return history(*picks)
        fields = ("123", ROWS, "abcd", "ppq", "012")
        return statement(*(" ".join(map(random.choice, fields)) for _ in range(3)))

    cutcard("import", history(*(win(str(number), shoe="s") for number in range(4))))
    for _ in range(10):
        file, before = some_file(), state(cutcard)
        predicted = cutcard("import", file, "--dry-run", "--json").json
        done = cutcard("import", file, "--json").json
        assert predicted == done | {"imports": []}
        if done["imports"] and random.random() < 0.3:
            cutcard("retract", *done["imports"], *WHY)
            assert state(cutcard) == before
        elif random.random() < 0.3:
            cutcard("retract", random.choice(cutcard("imports", "--json").lines)["id"], *WHY)
        cutcard("accept", random.choice("abc"), *WHY, "--version", random.randint(1, 3))
    names = [written["round"] for written in cutcard("export").lines]
    assert len(names) == len(set(names)) == cutcard("verify", "--json").json["rounds"]
    found = cutcard("findings", "--json").lines
    for name in names:
        replayed = cutcard("replay", name, "--json").json["findings"]
        assert [finding["id"] for finding in replayed] == [
            finding["id"] for finding in found if finding["round"] == name
        ]
        assert cutcard("evidence", name, "--output", "-").status == 0
    kept = rows(home)
    for batch in 1, 10_000:
        monkeypatch.setattr(views, "EVENTS_PER_BATCH", batch)
        cutcard("rebuild")
        assert rows(home) == kept
