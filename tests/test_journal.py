import json
import shutil
import sqlite3
from pathlib import Path

import pytest

from domain import stored
from domain.errors import CutcardError
from domain.streams import placed_from
from journal.journal import StaleWriteError
from proofs.merkle import leaf_hash, leaf_hashes
from tests.homes import journal_in, rehash, replace_events, sql, tamper
from tests.rounds import NOON, win
from tests.tables import Seat

GOLDEN = Path(__file__).parent / "golden"
GOLDEN_HOMES = sorted(path.parent for path in GOLDEN.rglob("journal.jsonl"))


@pytest.mark.parametrize(
    "change", ["UPDATE stored_events SET topic = ''", "DELETE FROM stored_events"]
)
def test_the_database_refuses_to_change_an_event(cutcard, history, home, change):
    cutcard("import", history(win()))
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        sql(home / "journal.db", change)


def test_two_tables_cannot_spend_the_same_money(tmp_path):
    seats = [Seat("KS 8H QD TC", funds=100, name=name) for name in "ab"]
    with journal_in(tmp_path) as journal:
        journal.append(seats[0].deal(100).entries)
        recorded = journal.last_position()
        with pytest.raises(StaleWriteError):
            journal.append(seats[1].deal(100).entries[1:])
        assert journal.last_position() == recorded


def test_a_batch_never_ends_inside_what_one_command_wrote_to_a_round(tmp_path):
    seat = Seat("KS 8H QD TC").deal(100)
    with journal_in(tmp_path) as journal:
        journal.append(seat.entries)
        runs = journal.runs_after(6, stop=journal.last_position(), about=2)
    assert runs[0].events == seat.events


def test_the_librarys_environment_variables_do_not_move_the_journal(
    cutcard, history, home, monkeypatch
):
    monkeypatch.setenv("PERSISTENCE_MODULE", "eventsourcing.popo")
    monkeypatch.setenv("CUTCARD_SQLITE_DBNAME", ":memory:")
    cutcard("import", history(win()))
    assert cutcard("replay", "r").status == 0


def test_commits_are_durable(tmp_path):
    with (
        journal_in(tmp_path) as journal,
        journal.recorder.datastore.transaction(commit=False) as cursor,
    ):
        cursor.execute("PRAGMA synchronous")
        assert cursor.fetchone()[0] == 2


def test_a_journal_from_a_newer_release_is_refused(cutcard, history, home):
    cutcard("import", history(win()))
    sql(home / "journal.db", "PRAGMA user_version = 2")
    assert "newer release" in cutcard("verify").err


@pytest.mark.parametrize(
    ("topic", "body", "cause"),
    [
        ("card-dealt/2", b"{}", "newer release"),
        ("os:system", b"{}", "does not know"),
        ("card-dealt/1", b'{"card": "1S", "to": "up"}', "not a valid card-dealt/1"),
        ("card-dealt/1", b'{"card": "AS", "to": "up", "more": 1}', "unknown field"),
        ("round-closed/1", b"\xff", "not a valid"),
    ],
)
def test_what_is_stored_is_validated_on_reading(topic, body, cause):
    with pytest.raises(CutcardError, match=cause):
        stored.decode("stream", 1, topic, body)


def rows_in(golden):
    return [json.loads(line) for line in (golden / "journal.jsonl").read_text().splitlines()]


def test_many_events_are_sealed_and_placed_as_each_is_alone():
    rows = [(at, *row[:3], row[3].encode()) for at, row in enumerate(rows_in(GOLDEN_HOMES[0]), 1)]
    assert leaf_hashes(stored.leaves(rows)) == [leaf_hash(stored.leaf(*row[1:])) for row in rows]
    events = [stored.decode(*row[1:]) for row in rows]
    assert [(x.position, x.event) for x in placed_from(1, events)] == list(enumerate(events, 1))


def test_every_topic_is_stored_as_it_always_was():
    rows = [row for golden in GOLDEN_HOMES for row in rows_in(golden)]
    assert {row[2] for row in rows} == set(stored.TOPICS.values())
    for stream, version, topic, body in rows:
        event = stored.decode(stream, version, topic, body.encode())
        assert stored.encode(event) == (topic, body.encode())


@pytest.mark.parametrize("golden", GOLDEN_HOMES, ids=lambda path: path.name)
def test_a_golden_journal_gives_the_same_answers_for_ever(cutcard, home, golden):
    with journal_in(home):
        replace_events(home, [(*row[:3], row[3].encode()) for row in rows_in(golden)])
    rehash(home)
    tamper(home, f"UPDATE head SET checkpoint = '{(golden / 'checkpoint').read_text('utf-8')}'")
    (home / "signing.key").unlink()
    shutil.copy(golden / "verifier.key", home)
    expected = json.loads((golden / "expected.json").read_text())
    for command, answers in expected.items():
        lines = cutcard(command, "--json").lines
        assert [{key: line[key] for key in answers[0]} for line in lines] == answers


@pytest.mark.parametrize(("name", "verdict"), [("settled", "verified"), ("open", "unverifiable")])
def test_golden_evidence_holds_for_ever(cutcard, name, verdict):
    file, key = GOLDEN / f"evidence-{name}.json", GOLDEN / "verifier.key"
    checked = cutcard("verify-evidence", file, "--key", key, "--json").json
    assert (checked["intact"], checked["verdict"]) == (True, verdict)
    assert ("shuffle" in checked["unchecked"]) == (name == "open")


def test_an_account_resumes_from_its_last_event(tmp_path):
    seat = Seat("KS 8H QD TC", funds=500).deal(100).play("stand")
    with journal_in(tmp_path) as journal:
        journal.append(seat.entries)
        resumed = Seat("").account.resume(journal.last_entry(seat.account.stream))
        journal.append([resumed.withdraw(600, NOON)])
    assert resumed.balance == 0
