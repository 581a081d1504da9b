import sqlite3

import psycopg
import pytest

from domain.table.state import project_account
from journal.journal import StaleWriteError
from tests.support.homes import SERVER, journal_in, on_postgres, sql
from tests.support.rounds import NOON, win
from tests.support.tables import Seat


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE stored_events SET topic = ''",
        "DELETE FROM stored_events",
        on_postgres("TRUNCATE stored_events"),
    ],
)
def test_the_database_refuses_to_change_an_event(cutcard, history, home, change):
    cutcard("import", history(win()))
    with pytest.raises((sqlite3.IntegrityError, psycopg.IntegrityError), match="append-only"):
        sql(home, change)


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


@pytest.mark.sqlite
def test_commits_are_durable(tmp_path):
    with (
        journal_in(tmp_path) as journal,
        journal.recorder.datastore.transaction(commit=False) as cursor,
    ):
        cursor.execute("PRAGMA synchronous")
        assert cursor.fetchone()[0] == 2


def test_a_journal_from_a_newer_release_is_refused(cutcard, history, home):
    cutcard("import", history(win()))
    sql(home, "UPDATE format SET version = 2" if SERVER else "PRAGMA user_version = 2")
    assert "newer release" in cutcard("verify").err


def test_an_account_resumes_from_its_last_event(tmp_path):
    seat = Seat("KS 8H QD TC", funds=500).deal(100).play("stand")
    with journal_in(tmp_path) as journal:
        journal.append(seat.entries)
        resumed, repository = Seat("").account, journal.snapshot_repository
        resumed.resume(repository.get(resumed.stream, projector_func=project_account))
        journal.save(resumed.withdraw(600, NOON))
    assert resumed.balance == 0


def test_the_library_reads_the_journal_on_either_database(tmp_path):
    seat = Seat("KS 8H QD TC").deal(100)
    stream, count = seat.entries[6].originator_id, len(seat.entries)
    with journal_in(tmp_path) as journal:
        journal.append(seat.entries)
        latest = journal.events.get(stream, gt=1, lte=4, desc=True, limit=2)
        assert [entry.event for entry in latest] == [seat.events[3], seat.events[2]]
        assert [each.id for each in journal.notification_log.select(3, 5, stop=4)] == [3, 4]
        cards = journal.notification_log.select(1, 3, topics=["card-dealt/1"])
        assert [card.topic for card in cards] == ["card-dealt/1"] * 3
        assert journal.recorder.max_notification_id() == count
